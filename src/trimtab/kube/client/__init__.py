"""Reaching the API server: kubeconfigs, credentials, HTTP and its rate. Nothing here knows a kind of object."""

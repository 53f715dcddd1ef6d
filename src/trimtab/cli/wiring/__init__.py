"""Flags made into live parts: the cluster, the cloud, and what reports on a running controller."""

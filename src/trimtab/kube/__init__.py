"""The Kubernetes adapter: a pure codec, and clients for the API server. Kubernetes JSON ends here."""

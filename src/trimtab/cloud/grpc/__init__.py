"""Clients of Cluster Autoscaler's two gRPC services: the external cloud provider, and the expander."""

"""A node autoscaler for Kubernetes. The command line is the public interface; no Python name is."""

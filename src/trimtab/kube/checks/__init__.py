"""What `doctor` asks of the cluster."""

"""The Kubernetes client where no real server is needed, or none would misbehave on demand."""

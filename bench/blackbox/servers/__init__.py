"""What the autoscaler talks to: the real API server or a replay of it, and a stand-in for AWS."""

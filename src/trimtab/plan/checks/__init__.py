"""What `doctor` looks for in a fleet."""

"""What the status ConfigMap holds: the status for people, their controls, and the state for the next process."""

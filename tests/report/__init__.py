"""What people and programs read of a running controller."""

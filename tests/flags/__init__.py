"""What each flag changes: one scenario, run without the flag and with it."""

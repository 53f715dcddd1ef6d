"""Which resources are accelerators, whose they are, and what a machine will advertise."""

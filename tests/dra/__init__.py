"""Dynamic Resource Allocation, without a cluster."""

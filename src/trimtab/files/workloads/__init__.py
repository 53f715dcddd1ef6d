"""Workloads become their pods, as their controllers would make them."""

"""Cluster API: groups are objects in a management cluster, whose controllers make and end the machines."""

"""/metrics: Cluster Autoscaler's series under their own names, and ours."""

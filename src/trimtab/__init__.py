"""A node autoscaler for Kubernetes. Of its Python names, only those of `trimtab.providers` are public."""

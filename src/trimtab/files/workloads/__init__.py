"""What a cluster's controllers would make of manifests: their pods, the pods' claims, and a budget's status."""

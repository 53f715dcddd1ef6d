"""Pods that get all their room or none: PodGroups and ProvisioningRequests."""

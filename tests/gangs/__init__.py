"""All or nothing: PodGroups and ProvisioningRequests."""

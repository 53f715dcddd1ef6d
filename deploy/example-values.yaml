# The least that an install needs. Replace each value.
image:
  repository: my-registry/trimtab
autoDiscovery:
  clusterName: my-cluster
awsRegion: us-east-1

apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: prod, region: us-east-1}
vpc:
  subnets:
    private:
      us-east-1a: {id: subnet-1}
      second: {id: subnet-2, az: us-east-1b}
nodeGroups:
  - name: blend
    minSize: 0
    maxSize: 5
    privateNetworking: true
    subnets: [second]
    amiFamily: Bottlerocket
    volumeSize: 200
    maxPodsPerNode: 20
    instancesDistribution:
      instanceTypes: [m5.xlarge, m5.2xlarge]
      onDemandPercentageAboveBaseCapacity: 0
    labels: {team: web}
    taints: {dedicated: "web:NoSchedule"}
managedNodeGroups:
  - name: fabric
    instanceType: p4d.24xlarge
    efaEnabled: true
    desiredCapacity: 0
    availabilityZones: [us-east-1a]
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
  - name: picked
    spot: true
    minSize: 1
    maxSize: 3
    instanceSelector: {vCPUs: 4, memory: 32GiB, gpus: 1}

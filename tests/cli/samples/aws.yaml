AutoScalingGroups:
  - AutoScalingGroupName: eks-gpu-1234
    LaunchTemplate: {LaunchTemplateName: gpu, Version: $Default}
    MinSize: 0
    MaxSize: 4
    DesiredCapacity: 1
    AvailabilityZones: [us-east-1a]
    Instances:
      - {InstanceId: i-1, AvailabilityZone: us-east-1a, LifecycleState: InService}
    Tags:
      - {Key: "eks:cluster-name", Value: prod}
      - {Key: "eks:nodegroup-name", Value: fabric}
  - AutoScalingGroupName: weighted
    MixedInstancesPolicy:
      LaunchTemplate:
        LaunchTemplateSpecification: {LaunchTemplateId: lt-1, Version: $Latest}
        Overrides:
          - {InstanceType: m5.xlarge, WeightedCapacity: "4"}
          - {InstanceType: m5.2xlarge, WeightedCapacity: "8"}
      InstancesDistribution: {OnDemandPercentageAboveBaseCapacity: 0}
    MinSize: 0
    MaxSize: 40
    DesiredCapacity: 0
    AvailabilityZones: [us-east-1a]
---
LaunchTemplateVersions:
  - LaunchTemplateId: lt-1
    LaunchTemplateName: gpu
    VersionNumber: 10
    LaunchTemplateData:
      BlockDeviceMappings: [{DeviceName: /dev/xvda, Ebs: {VolumeSize: 200}}]
  - LaunchTemplateId: lt-1
    LaunchTemplateName: gpu
    VersionNumber: 9
    DefaultVersion: true
    LaunchTemplateData:
      InstanceType: g99.xlarge
      ImageId: ami-1
      NetworkInterfaces: [{InterfaceType: efa}]
---
InstanceTypes:
  - InstanceType: g99.xlarge
    ProcessorInfo: {SupportedArchitectures: [x86_64]}
    VCpuInfo: {DefaultVCpus: 4}
    MemoryInfo: {SizeInMiB: 16384}
    NetworkInfo: {MaximumNetworkInterfaces: 4, Ipv4AddressesPerInterface: 15}
    GpuInfo:
      Gpus: [{Manufacturer: NVIDIA, Name: X1, Count: 3, MemoryInfo: {SizeInMiB: 8192}}]
---
Images:
  - ImageId: ami-1
    RootDeviceName: /dev/xvda
    BlockDeviceMappings: [{DeviceName: /dev/xvda, Ebs: {VolumeSize: 100}}]
---
nodegroup:
  clusterName: prod
  nodegroupName: fabric
  labels: {team: ml}
  taints: [{key: nvidia.com/gpu, effect: NO_SCHEDULE}]

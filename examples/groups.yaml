# Four empty node groups. None says what hardware it has: trimtab knows from the instance type.
apiVersion: trimtab/v1
kind: NodeGroup
metadata: {name: cpu}
spec: {instanceTypes: [m5.2xlarge], zones: [us-east-1a], maxSize: 20, hourlyPrice: 0.384}
---
apiVersion: trimtab/v1
kind: NodeGroup
metadata: {name: l40s}
spec:
  instanceTypes: [g6e.xlarge]
  zones: [us-east-1a]
  maxSize: 20
  hourlyPrice: 1.861
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
---
apiVersion: trimtab/v1
kind: NodeGroup
metadata: {name: radeon}
spec: {instanceTypes: [g4ad.xlarge], zones: [us-east-1a], maxSize: 4, hourlyPrice: 0.379}
---
apiVersion: trimtab/v1
kind: NodeGroup
metadata: {name: inferentia}
spec: {instanceTypes: [inf2.xlarge], zones: [us-east-1a], maxSize: 4, hourlyPrice: 0.758}

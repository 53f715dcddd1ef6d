# Written by `make manifests`. Replace my-registry/trimtab, my-cluster and us-east-1.
---
# Source: trimtab/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "trimtab"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/name: trimtab
---
# Source: trimtab/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "trimtab"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
automountServiceAccountToken: true
---
# Source: trimtab/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "trimtab"
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes, replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [update]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
---
# Source: trimtab/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "trimtab"
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "trimtab"
subjects:
  - kind: ServiceAccount
    name: "trimtab"
    namespace: "kube-system"
---
# Source: trimtab/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "trimtab"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status", cluster-autoscaler-priority-expander]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status"]
    verbs: [update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["cluster-autoscaler"]
    verbs: [get, update]
  # Kubernetes cannot limit create to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
# Source: trimtab/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "trimtab"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "trimtab"
subjects:
  - kind: ServiceAccount
    name: "trimtab"
    namespace: "kube-system"
---
# Source: trimtab/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: "trimtab"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  ports:
    - name: "http"
      port: 8085
      targetPort: http
---
# Source: trimtab/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "trimtab"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
spec:
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app.kubernetes.io/instance: trimtab
      app.kubernetes.io/name: trimtab
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: trimtab
        app.kubernetes.io/name: trimtab
    spec:
      serviceAccountName: "trimtab"
      dnsPolicy: ClusterFirst
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: "trimtab"
          image: "my-registry/trimtab:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [trimtab, run]
          args:
            - --cloud-provider=aws
            - --namespace=kube-system
            - "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/my-cluster"
          ports:
            - name: http
              containerPort: 8085
          livenessProbe:
            httpGet:
              path: /health-check
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          env:
          - name: AWS_REGION
            value: us-east-1
          resources:
            requests:
              cpu: 100m
              memory: 600Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true

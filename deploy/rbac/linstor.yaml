# linstor prepare. It cannot create pools without grants/linstor-exec.yaml.
apiVersion: v1
kind: ServiceAccount
metadata: { name: kubectl-cozy-linstor, namespace: cozy-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: kubectl-cozy-linstor }
rules:
  # Its UID names the cluster in records.
  - apiGroups: ['']
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [piraeus.io]
    resources: [linstorsatellites]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, create]
  # For --metallb-addresses. They are cluster-wide because cozy-metallb may not exist yet.
  - apiGroups: [metallb.io]
    resources: [ipaddresspools, l2advertisements]
    resourceNames: [cozystack]
    verbs: [get]
  - apiGroups: [metallb.io]
    resources: [ipaddresspools, l2advertisements]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: kubectl-cozy-linstor }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-cozy-linstor }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-linstor, namespace: cozy-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-linstor, namespace: cozy-linstor }
rules:
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    resourceNames: [linstor]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [linstor-controller]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # For the report of a time-out.
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-linstor, namespace: cozy-linstor }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-linstor }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-linstor, namespace: cozy-system }]

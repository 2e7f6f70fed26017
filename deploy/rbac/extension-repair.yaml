# extension repair. It can read and edit EVERY Secret, since Helm keeps its records in Secrets, and change what Flux
# installs: guard it as an administrator's. To adopt an object it needs `get` and `patch` on that one too.
apiVersion: v1
kind: ServiceAccount
metadata: { name: kubectl-cozy-extension-repair, namespace: cozy-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: kubectl-cozy-extension-repair }
rules:
  # Its UID names the cluster in records.
  - apiGroups: ['']
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, patch]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, patch]
  # A chart may render any kind, and a repair says which of its objects are gone. Unlike `get`, this opens no exec or proxy.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [list]
  # The controller that serves the release, and the operator.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  # What a release waits for, and whether the platform has fetched its release.
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, externalartifacts, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [get]
  - apiGroups: [cozystack.io]
    resources: [packagesources]
    verbs: [get]
  # The platform release stays suspended while migrations are pending.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [cozystack-version]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: kubectl-cozy-extension-repair }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-cozy-extension-repair }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-extension-repair, namespace: cozy-system }]

# Lets the reading account list EVERYTHING, every Secret included. Apply it for `snapshot save`, and delete it afterwards.
# A snapshot follows owners to kinds that no role can name beforehand. Secrets are hidden only once they have been read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: kubectl-cozy-snapshot }
rules:
  - apiGroups: ['*']
    resources: ['*']
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: kubectl-cozy-snapshot }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-cozy-snapshot }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-read, namespace: cozy-system }]

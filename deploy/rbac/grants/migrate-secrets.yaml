# Lets the migrating account read every Secret in cozy-system.
# The platform's Helm record, which is a Secret there, names the target of a release that the plugin does not know,
# and the image for delegated slots. A run of native slots to a known release reads no Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-migrate-secrets, namespace: cozy-system }
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-migrate-secrets, namespace: cozy-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-migrate-secrets }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-migrate, namespace: cozy-system }]

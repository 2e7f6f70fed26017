# Lets the migrating account read and delete every Secret in cozy-system.
# The platform's Helm record, which is a Secret there, names the target of a release that the plugin does not know,
# and the image for delegated slots. Migration 58 deletes the Helm record of http-cache-rd, so an upgrade to v1.7
# needs this too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-migrate-secrets, namespace: cozy-system }
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-migrate-secrets, namespace: cozy-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-migrate-secrets }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-migrate, namespace: cozy-system }]

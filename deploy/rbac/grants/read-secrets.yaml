# Lets the reading account read EVERY Secret, tenants' passwords and tokens included.
# Helm keeps its release records in Secrets, and RBAC can narrow neither to a type of Secret nor to metadata.
# For `extension`, for `migrate verify` of slots 43, 50, 53 and 58, for `migrate status` on a release that the plugin does not
# know, for `platform status`, for baselines, and for the checks helm-history, database-passwords, migrations and etcd-adoption.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: kubectl-cozy-read-secrets }
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: kubectl-cozy-read-secrets }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-cozy-read-secrets }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-read, namespace: cozy-system }]

# Lets the reading account run any command in LINSTOR's pods, which is control of all storage and, through the
# privileged satellites, of their nodes. The plugin runs only `linstor ... list` with it: the client in the controller's
# pod is how it asks LINSTOR. For `linstor status` and `wait-ready` without --probe satellites, and for the checks
# linstor and replicas.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-read-exec, namespace: cozy-linstor }
rules:
  - apiGroups: ['']
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-read-exec, namespace: cozy-linstor }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-read-exec }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-read, namespace: cozy-system }]

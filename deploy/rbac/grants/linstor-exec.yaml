# Lets the account of `linstor prepare` run any command in LINSTOR's pods, which is control of all storage and, through
# the privileged satellites, of their nodes. Pools are listed and created by the client in the controller's pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-linstor-exec, namespace: cozy-linstor }
rules:
  - apiGroups: ['']
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-linstor-exec, namespace: cozy-linstor }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-linstor-exec }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-linstor, namespace: cozy-system }]

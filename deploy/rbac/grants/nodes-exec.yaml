# Lets the account for nodes run any command in the pods of LINSTOR and Kube-OVN, which is control of the storage, the
# network and, through their privileged pods, the nodes. The plugin only lists LINSTOR's nodes and replicas with it, and
# runs `ovn-appctl ... cluster/status`. Without it, pass --skip replicas,ovn.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-nodes-exec, namespace: cozy-linstor }
rules:
  - apiGroups: ['']
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-nodes-exec, namespace: cozy-linstor }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-nodes-exec }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-nodes, namespace: cozy-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-nodes-exec, namespace: cozy-kubeovn }
rules:
  - apiGroups: ['']
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-nodes-exec, namespace: cozy-kubeovn }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-nodes-exec }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-nodes, namespace: cozy-system }]

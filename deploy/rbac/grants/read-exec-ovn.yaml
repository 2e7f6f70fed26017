# Lets the reading account run any command in Kube-OVN's pods, which is control of the network and, through its
# privileged pods, of the nodes. The plugin runs only `ovn-appctl ... cluster/status` with it: no Kubernetes object
# names the members of OVN's databases. For the check ovn.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-read-exec, namespace: cozy-kubeovn }
rules:
  - apiGroups: ['']
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-read-exec, namespace: cozy-kubeovn }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-read-exec }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-read, namespace: cozy-system }]

# THIS AMOUNTS TO CLUSTER-ADMIN. Apply it for a run whose plan has delegated slots, and delete it afterwards.
# Upstream's scripts run in Jobs as cluster-admin, as they do in upstream's own hook, so the migrating account must be
# able to hand that role out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: kubectl-cozy-migrate-jobs }
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [cluster-admin]
    verbs: [bind]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [get, create, delete]
  - apiGroups: [cozystack.io]
    resources: [packages]
    resourceNames: [cozystack.cozystack-platform]
    verbs: [get]
  # The checks before and after adopt-etcd. Its Secrets are the snapshots' credentials and each etcd's certificates.
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [etcd-operator-controller-manager]
    verbs: [get]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [get]
  - apiGroups: [etcd.aenix.io]
    resources: [etcdbackups, etcdbackupschedules]
    verbs: [list]
  - apiGroups: [etcd-operator.cozystack.io]
    resources: [etcdclusters]
    verbs: [get]
  - apiGroups: [objectstorage.k8s.io]
    resources: [bucketclaims]
    verbs: [list]
  - apiGroups: [strategy.backups.cozystack.io]
    resources: [etcds]
    resourceNames: [cozy-default-etcd]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: kubectl-cozy-migrate-jobs }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-cozy-migrate-jobs }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-migrate, namespace: cozy-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: kubectl-cozy-migrate-jobs, namespace: cozy-system }
rules:
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [get, create, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete]
  - apiGroups: ['']
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: kubectl-cozy-migrate-jobs, namespace: cozy-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubectl-cozy-migrate-jobs }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-migrate, namespace: cozy-system }]

# Every command that only reads. It has no Secrets and no exec: those are in grants/.
apiVersion: v1
kind: ServiceAccount
metadata: { name: kubectl-cozy-read, namespace: cozy-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: kubectl-cozy-read }
rules:
  # Several commands.
  - apiGroups: ['']
    resources: [nodes, pods, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [cozystack-version, kubectl-cozy-journal, kubectl-cozy-platform-upgrade, kubectl-cozy-upgrade-plan]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [cozystack, cozystack-operator, flux-tenants, linstor-controller, ovn-central]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    resourceNames: [cozystack-migration-hook, kubectl-cozy-migrate-50]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kubectl-cozy-migrate, upgrade-controller]
    verbs: [get]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list]
  - apiGroups: [cozystack.io]
    resources: [packages]
    verbs: [get, list]
  - apiGroups: [cozystack.io]
    resources: [packagesources, workloadmonitors]
    verbs: [list]
  - apiGroups: [objectstorage.k8s.io]
    resources: [bucketclaims]
    verbs: [list]
  # migrate status and verify, which platform check includes.
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      [
        breadcrumbs.dashboard.cozystack.io,
        breadcrumbsinside.dashboard.cozystack.io,
        cfomappings.dashboard.cozystack.io,
        customcolumnsoverrides.dashboard.cozystack.io,
        customformsoverrides.dashboard.cozystack.io,
        customformsprefills.dashboard.cozystack.io,
        factories.dashboard.cozystack.io,
        marketplacepanels.dashboard.cozystack.io,
        navigations.dashboard.cozystack.io,
        sidebars.dashboard.cozystack.io,
        tableurimappings.dashboard.cozystack.io,
      ]
    verbs: [get]
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [kubeadmconfigs, kubeadmconfigtemplates]
    verbs: [list]
  - apiGroups: [cdi.kubevirt.io]
    resources: [datavolumes]
    verbs: [list]
  - apiGroups: [clickhouse-keeper.altinity.com]
    resources: [clickhousekeeperinstallations]
    verbs: [list]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinehealthchecks]
    verbs: [list]
  - apiGroups: [databases.spotahome.com]
    resources: [redisfailovers]
    verbs: [list]
  - apiGroups: [etcd.aenix.io]
    resources: [etcdclusters]
    verbs: [list]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [kubevirtmachinetemplates]
    verbs: [list]
  - apiGroups: [operator.victoriametrics.com]
    resources: [vlclusters, vlogs, vmclusters]
    verbs: [list]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [list]
  - apiGroups: [cozystack.io]
    resources: [applicationdefinitions, packagesources]
    resourceNames: [http-cache, cozystack.http-cache-application]
    verbs: [get]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: ['cozy:tenant:admin:http-cache-frozen']
    verbs: [get]
  - apiGroups: [etcd-operator.cozystack.io]
    resources: [etcdclusters]
    verbs: [get]
  # platform check and node check.
  - apiGroups: ['']
    resources: [persistentvolumes, resourcequotas]
    verbs: [list]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [kubevirts, virtualmachineinstances, virtualmachines]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
  - apiGroups: [strategy.backups.cozystack.io]
    resources: [etcds]
    resourceNames: [cozy-default-etcd]
    verbs: [get]
  # extension.
  - apiGroups: [olm.operatorframework.io]
    resources: [clusterextensionrevisions, clusterextensions, clusterobjectsets]
    verbs: [list]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, externalartifacts, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [get, list]
  # platform status, and the check sources.
  - apiGroups: [source.extensions.fluxcd.io]
    resources: [artifactgenerators]
    verbs: [list]
  # linstor status and wait-ready.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [piraeus.io]
    resources: [linstorsatellites]
    verbs: [list]
  # workloads list.
  - apiGroups: ['']
    resources: [services]
    verbs: [list]
  - apiGroups: [cozystack.io]
    resources: [workloads]
    verbs: [list]
  # upgrade plan and status.
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [get]
  - apiGroups: [kubeupgrade.heathcliff.eu]
    resources: [kubeupgradeplans]
    verbs: [list]
  - apiGroups: [tuppr.home-operations.com]
    resources: [kubernetesupgrades]
    verbs: [list]
  - apiGroups: [upgrade.cattle.io]
    resources: [plans]
    verbs: [list]
  # Only for the executor kube-upgrade. They are cluster-wide because its namespace may not exist before the first apply.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: kubectl-cozy-read }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubectl-cozy-read }
subjects: [{ kind: ServiceAccount, name: kubectl-cozy-read, namespace: cozy-system }]

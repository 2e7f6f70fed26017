// Every value that a rule reads, and so every value that a snapshot holds. CONTRIBUTING.md says how to add one.
//
//   spec.ref.digest     one text or number; a list on the way, or at the end, stands for each of its items
//   spec.{a,b.c}        each of these
//   *   **              any one key; any number of keys
//   [a.b/c]  [a.b/*]    a key with dots; each key that starts so
//   env[NAME]           the item of a list that has this name
//
// Keys, true, false, null and empty texts always stay. Name no place where a user may put a credential.
import { APP_KIND, PLATFORM_PACKAGE } from '../cozystack/platform.ts';
import { hasOnlyRuntimeMessages } from '../health/pod.ts';
import { ROLL_KEY, ROLL_STATE } from '../job/places.ts';
import { type KubeObject, labelOf, placeOf } from '../kube/objects.ts';
import { BOOKKEEPING_LABEL } from '../operation/change.ts';
import { PLAN_LABEL as DAEMON_LABEL } from '../upgrade/executors/kube-upgrade/objects.ts';
import { GROUP_LABEL as SUC_LABEL } from '../upgrade/executors/suc/plans.ts';

export interface DeclaredPaths {
  values?: readonly string[];
  /** Only ever compared with each other, so each is kept as a digest whose key is thrown away. */
  compared?: readonly string[];
  /** Command lines, of which the names of the flags stay, and the values of those that `withValues` matches. */
  flags?: { at: readonly string[]; withValues?: RegExp };
  /** A text that is JSON. Only its `values` stay, even if another path names the whole text. */
  json?: { at: string; values: readonly string[] };
}

export interface DeclaredRead extends DeclaredPaths {
  /** `Kind`, or `Kind.group` where two groups have the name. Every kind, if there are none. */
  kinds?: readonly string[];
  where?: (object: KubeObject) => boolean;
}

/** The plugin wrote the ConfigMaps with these labels, and reads all of them. */
export const OWN_LABELS = [BOOKKEEPING_LABEL, DAEMON_LABEL];

const hasLabel = (key: string) => (object: KubeObject) => labelOf(object, key) !== undefined;
const under = (start: string, paths: readonly string[]) => paths.map((path) => `${start}.${path}`);

function named(kind: string, place: string, values: readonly string[]): DeclaredRead {
  return { kinds: [kind], where: ({ metadata }) => placeOf(metadata) === place, values };
}

/** Migrations also know an app that has lost its labels, by the `prefix` of its name. */
function app(kind: string, values: readonly string[], prefix?: string): DeclaredRead {
  return {
    kinds: ['HelmRelease'],
    where: (release) =>
      labelOf(release, APP_KIND) === kind || (prefix !== undefined && release.metadata.name.startsWith(prefix)),
    values: under('spec.values', values),
  };
}

const TERMS = '{matchExpressions,matchFields}.{key,operator,values}';
const SELECTOR = '{matchLabels.*,matchExpressions.{key,operator,values}}';
const TOLERATIONS = 'tolerations.{key,operator,value,effect,tolerationSeconds}';
const REF = '{apiVersion,apiGroup,kind,namespace,name}';
const CLAIMS = 'volumes.{name,persistentVolumeClaim.claimName,dataVolume.name}';
const CLAIM_SOURCES = `{dataSource,dataSourceRef}.${REF}`;
const DISK_SOURCES = ['source.pvc.{namespace,name}', `{pvc,storage}.${CLAIM_SOURCES}`];
const DISKS = 'domain.devices.disks.{name,serial,cache,io,bootOrder,{disk,lun,cdrom}.bus}';
const POD_TERMS = `{podAffinity,podAntiAffinity}.requiredDuringSchedulingIgnoredDuringExecution`;
const PLACEMENT = [
  `affinity.${POD_TERMS}.{topologyKey,namespaces,matchLabelKeys,mismatchLabelKeys}`,
  `affinity.${POD_TERMS}.{labelSelector,namespaceSelector}.${SELECTOR}`,
  'topologySpreadConstraints.{topologyKey,maxSkew,minDomains,whenUnsatisfiable,matchLabelKeys}',
  `topologySpreadConstraints.{nodeAffinityPolicy,nodeTaintsPolicy,labelSelector.${SELECTOR}}`,
];
const POD_SPEC = [
  '{nodeName,nodeSelector.*}',
  TOLERATIONS,
  `affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.${TERMS}`,
  CLAIMS,
  '{containers,initContainers}.{name,image,resources.{requests,limits}.*}',
];

const EVERY_KIND: DeclaredRead[] = [
  {
    values: [
      '{apiVersion,kind}',
      'metadata.{name,generateName,namespace,uid,resourceVersion,generation,finalizers,labels.*}',
      'metadata.{creationTimestamp,deletionTimestamp,deletionGracePeriodSeconds}',
      'metadata.ownerReferences.{apiVersion,kind,name,uid}',
      'metadata.managedFields.manager',
      'metadata.annotations[kubectl-cozy/*]',
      'metadata.annotations[meta.helm.sh/release-{name,namespace}]',
      'metadata.annotations[helm.sh/{hook,resource-policy}]',
      'metadata.annotations[reconcile.fluxcd.io/{requestedAt,forceAt}]',
      'status.conditions.{type,status,reason,message,observedGeneration,lastTransitionTime}',
      'status.{phase,observedGeneration,lastHandledReconcileAt}',
      'spec.{replicas,instances,suspend,paused}',
    ],
  },
];

const KUBERNETES: DeclaredRead[] = [
  {
    kinds: ['Pod'],
    values: [
      ...under('spec', POD_SPEC),
      ...under('spec', PLACEMENT),
      'spec.{restartPolicy,priority,priorityClassName,activeDeadlineSeconds,overhead.*,resources.{requests,limits}.*}',
      'spec.{containers,initContainers}.{restartPolicy,ports.{hostPort,hostIP,protocol}}',
      'metadata.annotations[{kubernetes.io/config.mirror,kubevirt.io/domain,batch.kubernetes.io/job-index-failure-count}]',
      'status.{reason,message,podIP,podIPs.ip,startTime}',
      'status.{containerStatuses,initContainerStatuses}.{name,image,restartCount}',
      'status.{containerStatuses,initContainerStatuses}.{state,lastState}.{waiting.{reason,message},running.startedAt}',
      'status.{containerStatuses,initContainerStatuses}.{state,lastState}.terminated.{reason,exitCode,startedAt,finishedAt}',
    ],
  },
  {
    kinds: ['Pod'],
    where: hasOnlyRuntimeMessages,
    values: ['status.{containerStatuses,initContainerStatuses}.{state,lastState}.terminated.message'],
  },
  {
    kinds: ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job'],
    values: [
      `spec.selector.${SELECTOR}`,
      'spec.{replicas,template.metadata.labels.*,volumeClaimTemplates.metadata.name,updateStrategy.type}',
      ...under('spec.template.spec', POD_SPEC),
      'status.{replicas,readyReplicas,availableReplicas,updatedReplicas,currentRevision,updateRevision}',
      'status.{desiredNumberScheduled,updatedNumberScheduled,numberReady,numberAvailable}',
      'status.{active,failed,succeeded,startTime,completionTime}',
    ],
  },
  {
    kinds: ['Job'],
    values: ['spec.{backoffLimit,backoffLimitPerIndex,podFailurePolicy.rules.{action,onPodConditions.{type,status}}}'],
  },
  { kinds: ['CronJob'], values: [`spec.jobTemplate.spec.template.spec.${CLAIMS}`] },
  {
    kinds: ['Node'],
    values: [
      'spec.taints.{key,value,effect}',
      'status.allocatable.*',
      'status.{addresses.{type,address},nodeInfo.{bootID,kubeletVersion,osImage}}',
      'metadata.annotations[node.kube-upgrade.heathcliff.eu/{kubernetesVersion,status}]',
    ],
  },
  {
    kinds: ['PersistentVolumeClaim'],
    values: [
      'spec.{storageClassName,volumeName,accessModes,resources.requests.storage}',
      `spec.${CLAIM_SOURCES}`,
      'status.capacity.storage',
      'metadata.annotations[volume.kubernetes.io/selected-node]',
    ],
  },
  { kinds: ['PersistentVolume'], values: [`spec.nodeAffinity.required.nodeSelectorTerms.${TERMS}`] },
  {
    kinds: ['StorageClass'],
    values: [
      '{provisioner,volumeBindingMode}',
      'metadata.annotations[storageclass.{beta.,}kubernetes.io/is-default-class]',
    ],
  },
  {
    kinds: ['VolumeAttachment'],
    values: ['spec.{nodeName,source.persistentVolumeName}', 'status.attachError.message'],
  },
  {
    kinds: ['PodDisruptionBudget'],
    values: [
      `spec.selector.${SELECTOR}`,
      'spec.{unhealthyPodEvictionPolicy,minAvailable,maxUnavailable}',
      'status.{currentHealthy,desiredHealthy,disruptionsAllowed,expectedPods}',
    ],
  },
  {
    kinds: ['ResourceQuota'],
    values: [
      '{spec.hard,status.hard,status.used}.*',
      'spec.{scopes,scopeSelector.matchExpressions.{scopeName,operator,values}}',
    ],
  },
  { kinds: ['Service'], values: ['spec.{type,selector.*}'] },
  { kinds: ['EndpointSlice'], values: ['endpoints.{addresses,targetRef.name}'] },
  { kinds: ['APIService'], values: ['spec.service.{namespace,name}'] },
  {
    kinds: ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
    values: ['webhooks.{name,failurePolicy,clientConfig.{caBundle,service.{namespace,name}}}'],
  },
  {
    kinds: ['Event'],
    values: [
      '{type,reason,message,lastTimestamp,eventTime,series.lastObservedTime}',
      'involvedObject.{kind,name,uid,fieldPath}',
    ],
  },
  { kinds: ['Lease'], values: ['spec.{holderIdentity,acquireTime,renewTime,leaseDurationSeconds}'] },
  { kinds: ['Secret'], values: ['type', 'metadata.annotations[cert-manager.io/alt-names]'] },
];

/** A ConfigMap that none of these selects is left out. */
export const CONFIG_MAPS: readonly DeclaredRead[] = [
  {
    kinds: ['ConfigMap'],
    where: ({ metadata }) => metadata.name === 'cozystack-version',
    values: ['data.version', 'metadata.annotations[cozystack.io/migration-{46-failed-tenants,60-needs-attention}]'],
  },
  {
    kinds: ['ConfigMap'],
    where: ({ metadata }) => metadata.name === 'cozystack-migration-56-unadopted',
    values: ['data.unadopted'],
  },
  named('ConfigMap', 'cozy-system/cozystack', ['data.ipv4-pod-cidr']),
  // It is in every namespace: left out, it would make every list partial.
  { kinds: ['ConfigMap'], where: ({ metadata }) => metadata.name === 'kube-root-ca.crt' },
  {
    kinds: ['ConfigMap'],
    where: (object) =>
      OWN_LABELS.some((label) => hasLabel(label)(object)) || object.metadata.name.startsWith('kubectl-cozy-'),
    values: ['data.*'],
  },
  // Not its command, which may hold a password: the digest would let the reader test a guess.
  {
    ...named('ConfigMap', placeOf(ROLL_STATE), []),
    json: { at: `data[${ROLL_KEY}]`, values: ['{version,selection,nodes,done,turn.{node,bootID},started,finished}'] },
  },
];

const FLUX_AND_OLM: DeclaredRead[] = [
  {
    kinds: ['HelmRelease'],
    values: [
      'spec.{releaseName,targetNamespace,storageNamespace,timeout,{install,upgrade,rollback,uninstall,test}.timeout}',
      `spec.{chartRef,dependsOn,chart.spec.sourceRef}.${REF}`,
      'spec.{chart.spec.chart,valuesFrom.{kind,name,valuesKey,targetPath}}',
      'status.{storageNamespace,helmChart,lastAttemptedReleaseAction,lastAttemptedRevision,lastAttemptedGeneration}',
      'status.inventory.entries.{id,v}',
      'status.{failures,installFailures,upgradeFailures}',
      'status.history.{name,namespace,version,status,chartName,chartVersion,appVersion,lastDeployed,deleted}',
    ],
  },
  {
    kinds: ['OCIRepository', 'GitRepository', 'HelmRepository', 'HelmChart', 'Bucket', 'ExternalArtifact'],
    values: [
      `spec.{type,sourceRef.${REF},ref.{digest,tag,semver,branch,commit,name}}`,
      'status.artifact.{digest,revision,url}',
    ],
  },
  {
    kinds: ['ArtifactGenerator'],
    values: ['spec.sources.alias', 'status.{observedSourcesDigest,inventory.{namespace,name}}'],
  },
  { kinds: ['ClusterExtension'], values: ['spec.namespace', 'status.install.bundle.{name,version}'] },
  {
    kinds: ['ClusterExtensionRevision', 'ClusterObjectSet'],
    values: [
      'spec.{lifecycleState,revision}',
      'metadata.annotations[olm.operatorframework.io/bundle-{name,version,reference}]',
    ],
  },
];

const PLATFORM: DeclaredRead[] = [
  {
    kinds: ['Deployment'],
    where: ({ metadata }) => metadata.name === 'cozystack-operator',
    values: ['spec.template.spec.containers.{env.name,env[COZYSTACK_VERSION].value}'],
    flags: { at: ['spec.template.spec.containers.{command,args}'], withValues: /^platform-source-(ref|url)$/ },
  },
  {
    kinds: ['Job'],
    where: ({ metadata }) => /^(cozystack-migration-hook$|kubectl-cozy-)/.test(metadata.name),
    values: ['spec.template.spec.containers.{env.name,env[{CURRENT,TARGET}_VERSION].value}'],
  },
  { kinds: ['Package'], values: ['spec.{variant,ignoreDependencies}'] },
  named(
    'Package',
    PLATFORM_PACKAGE.name,
    under('spec.components.platform.values', [
      'bundles.{system.variant,enabledPackages,disabledPackages}',
      'migrations.{enabled,etcdAdoptSkipBackup}',
      'networking.{podCIDR,stageCniPlugins,acknowledgeVariantChange,kubeovn.MASTER_NODES}',
      '{authentication.oidc,gateway}.enabled',
      'gpu.permittedHostDevices.*.resourceName',
    ]),
  ),
  {
    kinds: ['PackageSource'],
    values: [
      `spec.sourceRef.${REF}`,
      'spec.variants.{name,dependsOn,components.{name,install.{namespace,releaseName}}}',
    ],
  },
  { kinds: ['ApplicationDefinition'], values: ['spec.release.prefix'] },
  { kinds: ['WorkloadMonitor'], values: ['spec.selector.*'] },
  { kinds: ['Workload'], values: ['status.{kind,type,resources.*}'] },
  { kinds: ['Certificate'], values: ['status.{notBefore,notAfter,renewalTime}'] },
  { kinds: ['Subnet'], values: ['spec.cidrBlock'] },
  { kinds: ['IP'], values: ['spec.{subnet,v4IpAddress}'] },
  { kinds: ['HTTPRoute', 'TLSRoute', 'GRPCRoute'], values: ['spec.hostnames'] },
  { kinds: ['CiliumNetworkPolicy'], values: ['metadata.annotations[sdn.cozystack.io/attachments]'] },
];

const BACKUPS: DeclaredRead[] = [
  { kinds: ['Plan.backups.cozystack.io'], values: ['spec.schedule.cron', `spec.applicationRef.${REF}`] },
  {
    kinds: ['BackupJob'],
    values: ['spec.planRef.name', `spec.applicationRef.${REF}`, 'status.{startedAt,completedAt}'],
  },
  { kinds: ['ScheduledBackup'], values: ['spec.{schedule,cluster.name}'] },
  { kinds: ['Backup.postgresql.cnpg.io'], values: ['spec.cluster.name', 'status.{startedAt,stoppedAt}'] },
  { kinds: ['BucketClaim'], values: ['status.bucketName'] },
  { kinds: ['Etcd.strategy.backups.cozystack.io'], values: ['spec.template.destination.s3.{endpoint,bucket}'] },
  named('Secret', 'cozy-velero/cozy-backups-creds', ['data.{endpoint,bucketName}']),
];

const POOL_FIELDS =
  '{minReplicas,maxReplicas,instanceType,diskSize,ephemeralStorage,storageClass,roles,logSerialConsole,maxUnhealthy,nodeStartupTimeout,podCpuLimit,podCpuRequest}';

const APPS: DeclaredRead[] = [
  { kinds: ['HelmRelease'], where: hasLabel(APP_KIND), values: ['spec.values.**.resourcesPreset'] },
  {
    ...app(
      'Kubernetes',
      [
        `{version,images.*,nodeHealthCheck.maxUnhealthy,nodeGroups.*.${POOL_FIELDS}}`,
        'addons.{fluxcd,ingressNginx}.enabled',
      ],
      'kubernetes-',
    ),
    flags: { at: ['spec.values.controlPlane.apiServer.extraArgs'] },
  },
  app('KubernetesNodes', ['images.*']),
  app('Bucket', ['storagePool']),
  app('Etcd', ['backup.enabled']),
  app('FoundationDB', ['{version,cluster.version}'], 'foundationdb-'),
  app('OpenSearch', ['{version,images.*,external,tls.issuer,dashboards.enabled}'], 'opensearch-'),
  app('Postgres', ['{replicas,external,tls.required,backup.{enabled,schedule}}']),
  ...['Kafka', 'NATS', 'Qdrant', 'Redis'].map((kind) => app(kind, ['{external,tls.enabled}'])),
  app('RabbitMQ', ['{version,resources.memory}']),
  app('SeaweedFS', ['{topology,master.volumeSizeLimitMB}']),
  app('TCPBalancer', ['whitelistHTTP']),
  app('VMInstance', ['{resources.{cpu,sockets,memory},{subnets,networks,disks}.name}']),
];

const OPERATORS: DeclaredRead[] = [
  {
    kinds: ['Cluster.postgresql.cnpg.io'],
    values: [
      'spec.{instances,imageName}',
      'status.{image,readyInstances,phaseReason}',
      'metadata.annotations[cnpg.io/{hibernation,fencedInstances}]',
    ],
  },
  { kinds: ['ClickHouseInstallation', 'ClickHouseKeeperInstallation'], values: ['spec.stop', 'status.{status,error}'] },
  { kinds: ['Database', 'Grant', 'User.k8s.mariadb.com'], values: ['spec.mariaDbRef.name'] },
  { kinds: ['Permission', 'User.rabbitmq.com', 'Vhost'], values: ['spec.rabbitmqClusterReference.name'] },
  { kinds: ['PerconaServerMongoDB'], values: ['status.{state,message}'] },
  { kinds: ['OpenSearchCluster'], values: ['status.health'] },
  {
    kinds: ['VMAgent', 'VMAlert', 'VMAlertmanager', 'VMCluster', 'VLCluster'],
    values: ['status.{updateStatus,reason}'],
  },
  { kinds: ['Grafana'], values: ['status.{stageStatus,lastMessage}'] },
  { kinds: ['KeycloakClient', 'KeycloakClientScope', 'KeycloakRealmGroup'], values: ['status.value'] },
  { kinds: ['BucketAccess'], values: ['spec.bucketClaimName'] },
  { kinds: ['FoundationDBCluster'], values: ['status.runningVersion'] },
  { kinds: ['Kafka'], values: ['status.kafkaMetadataState'] },
  { kinds: ['RabbitmqCluster'], values: ['spec.image'] },
  { kinds: ['RedisFailover'], values: ['spec.{redis,sentinel}.image'] },
  { kinds: ['VMCluster', 'VLCluster'], values: [`spec.managedMetadata.labels[apps.cozystack.io/application.name]`] },
  { kinds: ['MachineDeployment'], values: ['spec.{clusterName,replicas}', 'status.{replicas,readyReplicas}'] },
  { kinds: ['TenantControlPlane'], values: ['spec.dataStore', 'status.kubernetesResources.version.status'] },
  { kinds: ['DataVolume'], values: under('spec', DISK_SOURCES), compared: ['spec.source.**'] },
  {
    kinds: ['KubeVirt'],
    values: ['spec.configuration.{evictionStrategy,permittedHostDevices.*.resourceName}'],
  },
  {
    kinds: ['VirtualMachine'],
    values: [
      `spec.template.{metadata.labels.*,spec.{${CLAIMS},${DISKS}}}`,
      'spec.{runStrategy,dataVolumeTemplates.metadata.name}',
      ...under('spec.dataVolumeTemplates.spec', DISK_SOURCES),
      'status.printableStatus',
    ],
  },
  {
    kinds: ['VirtualMachineInstance'],
    values: [...under('spec', [...POD_SPEC, ...PLACEMENT]), `spec.{evictionStrategy,${DISKS}}`, 'status.nodeName'],
  },
  { kinds: ['VirtualMachineInstanceMigration'], values: ['spec.vmiName', 'status.migrationState.failureReason'] },
];

const NODE_UPGRADES: DeclaredRead[] = [
  { kinds: ['KubeUpgradePlan'], values: ['{spec,status}.**', 'metadata.annotations.*'] },
  // The plugin compares all of these with what it would write.
  {
    kinds: ['DaemonSet'],
    where: hasLabel(DAEMON_LABEL),
    values: [
      'spec.template.spec.containers.{env.{name,valueFrom.fieldRef.*},volumeMounts.{name,mountPath}}',
      'spec.template.spec.volumes.{configMap.name,hostPath.path}',
    ],
  },
  {
    kinds: ['Plan.upgrade.cattle.io'],
    values: [
      'spec.{version,concurrency,serviceAccountName,jobActiveDeadlineSecs,{upgrade,prepare}.image,drain.*}',
      `spec.{nodeSelector.${SELECTOR},${TOLERATIONS}}`,
      'status.{applying,latestHash,latestVersion}',
    ],
  },
  { kinds: ['Plan.upgrade.cattle.io'], where: hasLabel(SUC_LABEL), values: ['spec.prepare.args'] },
  { kinds: ['KubernetesUpgrade'], values: ['spec.kubernetes.version', 'status.{jobName,lastError,message}'] },
  { kinds: ['TalosUpgrade'], values: ['spec.talos.version'] },
  // Those of delegated migrations, to find the ones that are left over.
  { kinds: ['ClusterRoleBinding'], where: hasLabel(BOOKKEEPING_LABEL), values: ['subjects.namespace'] },
];

export const DECLARED_READS: readonly DeclaredRead[] = [
  ...EVERY_KIND,
  ...KUBERNETES,
  ...CONFIG_MAPS,
  ...FLUX_AND_OLM,
  ...PLATFORM,
  ...BACKUPS,
  ...APPS,
  ...OPERATORS,
  ...NODE_UPGRADES,
];

/** Of the release in a Helm record. Of its manifests, the kinds and names stay. */
export const HELM_RECORD: DeclaredPaths = {
  values: [
    '{name,namespace,version,info.{status,description,first_deployed,last_deployed,deleted}}',
    'chart.metadata.{name,version,appVersion}',
    '{chart.values,config}.migrations.{enabled,targetVersion,image}',
    'labels[olm.operatorframework.io/*]',
    'hooks.{name,kind,events,last_run.{started_at,completed_at,phase}}',
  ],
};

/** Of what LINSTOR's client prints. */
export const LINSTOR_REPLY: DeclaredPaths = {
  values: [
    '{,reports.}{ret_code,message,cause,details}',
    '{name,node_name,type,flags,connection_status,storage_pool_name,provider_kind,free_capacity,total_capacity}',
    'layer_object.drbd.connections.*.message',
    'volumes.{layer_data_list.type,state.disk_state}',
    'nodes.*.device',
  ],
};

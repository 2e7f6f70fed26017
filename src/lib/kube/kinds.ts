import type { TypeMeta } from './objects.ts';

/** A kind to read. For a custom kind `apiVersion` is a preference: discovery says what is served. */
export interface Kind extends TypeMeta {
  readonly plural: string;
}

export interface ServedKind extends Kind {
  readonly namespaced: boolean;
}

/** A kind as RBAC and kubectl name it. The core group is empty. */
export interface Resource {
  readonly plural: string;
  readonly group: string;
}

const defined: Kind[] = [];

/** Call it at the top of a module, never in a function: a snapshot takes the kinds that are defined by then. */
export function defineKind(apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): Kind {
  const definition = { apiVersion, kind, plural };
  defined.push(definition);
  return definition;
}

/** By the modules that have run so far. */
export function definedKinds(): readonly Kind[] {
  return defined;
}

export const APIService = defineKind('apiregistration.k8s.io/v1', 'APIService');
export const ClusterRole = defineKind('rbac.authorization.k8s.io/v1', 'ClusterRole');
export const ClusterRoleBinding = defineKind('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding');
export const ConfigMap = defineKind('v1', 'ConfigMap');
export const CronJob = defineKind('batch/v1', 'CronJob');
export const CustomResourceDefinition = defineKind('apiextensions.k8s.io/v1', 'CustomResourceDefinition');
export const DaemonSet = defineKind('apps/v1', 'DaemonSet');
export const Deployment = defineKind('apps/v1', 'Deployment');
export const EndpointSlice = defineKind('discovery.k8s.io/v1', 'EndpointSlice');
const Endpoints = defineKind('v1', 'Endpoints', 'endpoints');
export const Event = defineKind('v1', 'Event');
export const Job = defineKind('batch/v1', 'Job');
export const Lease = defineKind('coordination.k8s.io/v1', 'Lease');
const LimitRange = defineKind('v1', 'LimitRange');
export const MutatingWebhookConfiguration = defineKind(
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration',
);
export const Namespace = defineKind('v1', 'Namespace');
export const Node = defineKind('v1', 'Node');
export const PersistentVolume = defineKind('v1', 'PersistentVolume');
export const PersistentVolumeClaim = defineKind('v1', 'PersistentVolumeClaim');
export const Pod = defineKind('v1', 'Pod');
export const PodDisruptionBudget = defineKind('policy/v1', 'PodDisruptionBudget');
const PodTemplate = defineKind('v1', 'PodTemplate');
export const ReplicaSet = defineKind('apps/v1', 'ReplicaSet');
const ReplicationController = defineKind('v1', 'ReplicationController');
export const ResourceQuota = defineKind('v1', 'ResourceQuota');
export const Secret = defineKind('v1', 'Secret');
export const Service = defineKind('v1', 'Service');
export const ServiceAccount = defineKind('v1', 'ServiceAccount');
export const StatefulSet = defineKind('apps/v1', 'StatefulSet');
export const StorageClass = defineKind('storage.k8s.io/v1', 'StorageClass', 'storageclasses');
export const ValidatingWebhookConfiguration = defineKind(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
);
export const VolumeAttachment = defineKind('storage.k8s.io/v1', 'VolumeAttachment');

/**
 * Every supported API server has these, so they are read without discovery and are never "not served". All the stored
 * kinds of the core group are among them.
 */
export const BUILT_IN_KINDS: readonly Kind[] = [
  APIService,
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  CronJob,
  CustomResourceDefinition,
  DaemonSet,
  Deployment,
  EndpointSlice,
  Endpoints,
  Event,
  Job,
  Lease,
  LimitRange,
  MutatingWebhookConfiguration,
  Namespace,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  PodTemplate,
  ReplicaSet,
  ReplicationController,
  ResourceQuota,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
  StorageClass,
  ValidatingWebhookConfiguration,
  VolumeAttachment,
];

/** Those of the built-in kinds that have no namespace. */
export const CLUSTER_SCOPED_KINDS: readonly Kind[] = [
  APIService,
  ClusterRole,
  ClusterRoleBinding,
  CustomResourceDefinition,
  MutatingWebhookConfiguration,
  Namespace,
  Node,
  PersistentVolume,
  StorageClass,
  ValidatingWebhookConfiguration,
  VolumeAttachment,
];

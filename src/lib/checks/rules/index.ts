import type { PlatformCheck } from '../platform/context.ts';
import { bucketUsers } from './bucket-users.ts';
import { etcdAdoption } from './etcd-adoption.ts';
import { etcdBackup } from './etcd-backup.ts';
import { externalTls } from './external-tls.ts';
import { ferretdb } from './ferretdb.ts';
import { gpuDevices } from './gpu-devices.ts';
import { kubeadmTemplates } from './kubeadm-templates.ts';
import { kubernetesVersion } from './kubernetes-version.ts';
import { postgresParameters } from './postgres-parameters.ts';
import { seaweedfs } from './seaweedfs.ts';
import { tenantVersions } from './tenant-versions.ts';
import { vmRestart } from './vm-restart.ts';
import { workerRollout } from './worker-rollout.ts';

/** In the order of the report: by the first release that each is about. */
export const RELEASE_RULES: readonly PlatformCheck[] = [
  ferretdb,
  tenantVersions,
  bucketUsers,
  postgresParameters,
  vmRestart,
  workerRollout,
  kubernetesVersion,
  gpuDevices,
  externalTls,
  seaweedfs,
  etcdAdoption,
  etcdBackup,
  kubeadmTemplates,
];

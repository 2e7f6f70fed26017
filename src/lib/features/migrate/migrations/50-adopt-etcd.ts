// Hands each legacy etcd cluster to the new operator in place. That takes a program from the release's image, so the
// work is delegated. Its script passes over several failed reads, which the checks here make up for.
import { numberAt, valueAt } from '../../../base/json.ts';
import { type Finding, finding } from '../../../report/finding.ts';
import { findSnapshotObstacle } from '../../../cozystack/etcd-snapshot.ts';
import { LegacyEtcdCluster } from '../../../cozystack/kinds.ts';
import { defineKind, Deployment, Pod, Secret } from '../../../kube/kinds.ts';
import { annotationOf, idFor, idOf, isTrue, type Observed } from '../../../kube/objects.ts';
import { find, list, type Reader } from '../../../kube/reader.ts';
import { isEtcdSnapshotWaived } from '../job/waiver.ts';
import type { Migration } from '../migration.ts';

const AdoptedEtcdCluster = defineKind('etcd-operator.cozystack.io/v1alpha2', 'EtcdCluster');
const Certificate = defineKind('cert-manager.io/v1', 'Certificate');
const LEGACY_BACKUP_KINDS = ['EtcdBackupSchedule', 'EtcdBackup'].map((kind) =>
  defineKind(LegacyEtcdCluster.apiVersion, kind),
);
const OPERATOR = { namespace: 'cozy-etcd-operator', name: 'etcd-operator-controller-manager' };
const CERTIFICATES = ['server', 'peer'];

const fault = (object: Observed | string, message: string) => finding('migration', object, message);

async function clusterBlockers(reader: Reader, cluster: Observed): Promise<Finding[]> {
  const { namespace, name } = cluster.metadata;
  const isMember = ({ metadata }: Observed) => metadata.name.replace(/-\d+$/, '') === name;
  const members = await reader.collect(Pod, { namespace }, (pod) => (isMember(pod) ? isTrue(pod, 'Ready') : undefined));
  const ready = members.filter(Boolean).length;
  const expected = Math.max(numberAt(cluster, 'spec', 'replicas') ?? 1, members.length);
  const blockers = [];
  if (ready < expected)
    blockers.push(fault(cluster, `only ${ready} of its ${expected} pods are Ready, and adoption needs them all`));
  if (valueAt(cluster, 'spec', 'storage', 'emptyDir'))
    blockers.push(fault(cluster, 'it keeps its data in an emptyDir, and adoption needs volumes'));
  for (const role of CERTIFICATES) {
    const certificate = await find(reader, Certificate, { namespace, name: `${name}-${role}` });
    if (!certificate)
      blockers.push(fault(cluster, `it has no Certificate ${name}-${role} to which its new host names could be added`));
  }
  return blockers;
}

async function snapshotFindings(reader: Reader): Promise<{ blockers: Finding[]; warnings: Finding[] }> {
  if (await isEtcdSnapshotWaived(reader)) {
    return {
      blockers: [],
      warnings: [finding('snapshot-waived', null, 'the etcd clusters are adopted without a snapshot')],
    };
  }
  const obstacle = await findSnapshotObstacle(reader);
  const waiver = 'to go without, set ETCD_ADOPT_SKIP_BACKUP=1';
  return {
    blockers: obstacle ? [{ ...obstacle, reason: 'migration', message: `${obstacle.message}; ${waiver}` }] : [],
    warnings: [],
  };
}

async function adoptionFaults(reader: Reader, id: string): Promise<Finding[]> {
  const [namespace = '', name = ''] = id.slice(id.indexOf(' ') + 1).split('/');
  const faults = (await find(reader, AdoptedEtcdCluster, { namespace, name }))
    ? []
    : [fault(id, `it has no ${AdoptedEtcdCluster.apiVersion} object`)];
  const wildcard = `*.${name}.${namespace}.svc`;
  for (const role of CERTIFICATES) {
    const ref = { namespace, name: `${name}-${role}-tls` };
    const secret = await find(reader, Secret, ref);
    const names = secret && annotationOf(secret, 'cert-manager.io/alt-names')?.split(/\s*,\s*/);
    if (!names?.includes(wildcard)) faults.push(fault(idFor(Secret, ref), `its certificate does not list ${wildcard}`));
  }
  return faults;
}

export default {
  plan: () => Promise.resolve([]),
  delegation: {
    subjects: (reader) => reader.collect(LegacyEtcdCluster, { metadataOnly: true }, idOf),

    async checkBefore(reader) {
      const [{ blockers, warnings }, operator, clusters, backups] = await Promise.all([
        snapshotFindings(reader),
        find(reader, Deployment, OPERATOR),
        list(reader, LegacyEtcdCluster),
        Promise.all(LEGACY_BACKUP_KINDS.map((kind) => list(reader, kind, { metadataOnly: true }))),
      ]);
      if (!operator)
        blockers.push(fault(idFor(Deployment, OPERATOR), 'it is absent, and adoption stops and restarts it'));
      const perCluster = await Promise.all(clusters.map((cluster) => clusterBlockers(reader, cluster)));
      const stopped = backups
        .flat()
        .map((backup) => finding('backups-stop', backup, 'the new operator ignores it; move it to a BackupClass'));
      return { blockers: [...blockers, ...perCluster.flat()], warnings: [...warnings, ...stopped] };
    },

    async checkAfter(reader, subjects) {
      const [operator, legacy, perCluster] = await Promise.all([
        find(reader, Deployment, OPERATOR),
        list(reader, LegacyEtcdCluster, { metadataOnly: true }),
        Promise.all(subjects.map((id) => adoptionFaults(reader, id))),
      ]);
      const replicas = numberAt(operator, 'spec', 'replicas') ?? 0;
      return [
        ...legacy.map((cluster) => fault(cluster, 'the legacy object is still there')),
        ...perCluster.flat(),
        // A pod that is killed mid-adoption leaves the operator scaled down.
        ...(replicas === 1 ? [] : [fault(idFor(Deployment, OPERATOR), `it has ${replicas} replicas; scale it to 1`)]),
      ];
    },
  },
} satisfies Migration;

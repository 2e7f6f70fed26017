// Hands each legacy etcd cluster to the new operator in place. That takes a program from the release's image, so the
// work is delegated, with checks of our own before and after it.
import { numberAt, valueAt } from '../../base/json.ts';
import { findSnapshotObstacle } from '../../cozystack/etcd-snapshot.ts';
import { Certificate, LegacyEtcdCluster } from '../../cozystack/kinds.ts';
import { defineKind, Deployment, Pod } from '../../kube/kinds.ts';
import { idFor, idOf, isTrue, type Observed } from '../../kube/objects.ts';
import { find, list, type Reader } from '../../kube/reader.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { isEtcdSnapshotWaived } from '../job/objects.ts';
import { owedBlockers, readOwedCheck } from '../job/owed-check.ts';
import type { Context, Migration } from '../migration.ts';
import { adoptionFaults, CERTIFICATES, fault, legacyClusters } from './etcd-check.ts';

const LEGACY_BACKUP_KINDS = ['EtcdBackupSchedule', 'EtcdBackup'].map((kind) =>
  defineKind(LegacyEtcdCluster.apiVersion, kind),
);
const OPERATOR = { namespace: 'cozy-etcd-operator', name: 'etcd-operator-controller-manager' };

async function clusterBlockers(reader: Reader, cluster: Observed): Promise<Finding[]> {
  const { namespace, name } = cluster.metadata;
  const isMember = ({ metadata }: Observed) => metadata.name.replace(/-\d+$/, '') === name;
  const members = await reader.collect(Pod, { namespace }, (pod) => (isMember(pod) ? isTrue(pod, 'Ready') : undefined));
  const ready = members.filter(Boolean).length;
  const expected = Math.max(numberAt(cluster, 'spec', 'replicas') ?? 1, members.length);
  const blockers = [];
  if (ready < expected)
    blockers.push(fault(idOf(cluster), `only ${ready} of its ${expected} pods are Ready, and adoption needs them all`));
  if (valueAt(cluster, 'spec', 'storage', 'emptyDir'))
    blockers.push(fault(idOf(cluster), 'it keeps its data in an emptyDir, and adoption needs volumes'));
  for (const role of CERTIFICATES) {
    const certificate = await find(reader, Certificate, { namespace, name: `${name}-${role}` });
    if (!certificate)
      blockers.push(
        fault(idOf(cluster), `it has no Certificate ${name}-${role} to which its new host names could be added`),
      );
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

async function checkBeforeAdoption(reader: Reader): Promise<{ blockers: Finding[]; warnings: Finding[] }> {
  const [{ blockers, warnings }, operator, clusters, backups] = await Promise.all([
    snapshotFindings(reader),
    find(reader, Deployment, OPERATOR),
    list(reader, LegacyEtcdCluster),
    Promise.all(LEGACY_BACKUP_KINDS.map((kind) => list(reader, kind, { metadataOnly: true }))),
  ]);
  if (!operator)
    blockers.push(fault(idFor(Deployment, OPERATOR), 'it is absent, and the script fails when it cannot stop it'));
  const perCluster = await Promise.all(clusters.map((cluster) => clusterBlockers(reader, cluster)));
  const stopped = backups
    .flat()
    .map((backup) => finding('backups-stop', backup, 'the new operator ignores it; move it to a BackupClass'));
  return { blockers: [...blockers, ...perCluster.flat()], warnings: [...warnings, ...stopped] };
}

async function lateFaults({ reader, namespace }: Context): Promise<Finding[]> {
  const owed = await readOwedCheck(reader, namespace);
  if (owed) return owedBlockers(owed);
  const message = "it was never adopted, and upstream's script would move the stamp back to 51; adopt it by hand";
  return (await legacyClusters(reader)).map((id) => fault(id, message));
}

export default {
  plan: () => Promise.resolve([]),
  planRepair: async (context) => ({ tasks: [], warnings: [], blockers: await lateFaults(context) }),
  delegation: { subjects: legacyClusters, checkBefore: checkBeforeAdoption, checkAfter: adoptionFaults },
} satisfies Migration;

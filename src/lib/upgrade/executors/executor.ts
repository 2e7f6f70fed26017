// What the plugin asks of a program that upgrades nodes.
import type { NextStep } from '../../base/errors.ts';
import type { Problem } from '../../input/validate.ts';
import type { Kind } from '../../kube/kinds.ts';
import { groupOf, type KubeObject, type Observed } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import type { Change } from '../../operation/change.ts';
import { type Finding, finding } from '../../report/finding.ts';
import type { NodeFacts } from '../node.ts';
import type { UpgradePlan } from '../plan/plan.ts';
import type { PlanSource } from '../plan/source.ts';
import type { Group, NodeStates, RolloutProgress } from '../progress.ts';
import type { ExecutorStep } from '../tasks.ts';
import type { Version } from '../version.ts';

export const PLAN_LABEL = 'kubectl-cozy/plan';
export const VERSION_PATH = ['spec', 'kubernetesVersion'];

/** Flags that shape the executor's objects. Where one is left out, an existing object keeps its value. */
export interface Tuning {
  image?: string;
  'service-account'?: string;
  parallel?: number;
  drain?: boolean;
}

/** Where a plan's objects are, and the two places that may store the plan itself. */
export interface Site {
  namespace: string;
  planObject: Observed | undefined;
  planConfigMap: Observed | undefined;
}

export interface Assignment extends Site {
  plan: UpgradePlan;
  origin: PlanSource['origin'];
  target: Version;
  nodes: readonly NodeFacts[];
  groups: readonly Group[];
  tuning: Tuning;
  /** The reasons of blockers that only warn. */
  allow: readonly string[];
}

export interface ExecutorStatus {
  name: string;
  phase: string | null;
  message: string | null;
}

/** An executor as it was read at one moment. Nothing here sends a request. */
export interface ExecutorState extends NodeStates {
  /** Such a node may well be cordoned or not Ready. */
  isWorkingOn(node: NodeFacts): boolean;
  /** Some depend on what the pass would write, and so on which groups are open. */
  blockers(progress: RolloutProgress): Finding[];
  warnings: readonly Finding[];
  statuses: readonly ExecutorStatus[];
  /** It hands the later waves over by itself. */
  opensWaves?: boolean;
  /** What the operator can do about nodes in error. */
  remedy?: NextStep;
  /** Every group's objects, for someone else to apply. */
  objects(): KubeObject[];
  /** The writes of one pass. They hand over no node of a group that is not open. */
  steps(progress: RolloutProgress): ExecutorStep[];
  /** Writes down how far the plan has come, after the steps. */
  statusChanges?(progress: RolloutProgress): Change[];
}

export interface Removal {
  planName: string;
  namespace: string;
  force: boolean;
}

export interface Teardown {
  /** What is under way, and would be cut short. */
  inFlight: Finding[];
  /** Removes the executor's objects, but not the stored plan. */
  steps: ExecutorStep[];
  /** Someone else would put the objects back for as long as the plan is there. */
  planFirst?: boolean;
}

export interface Executor {
  name: string;
  /** It is the default where this kind is served. */
  detectedBy?: Kind;
  /** The default of `-n`. Without one it has no namespace, and no bookkeeping ConfigMap. */
  namespace?: string;
  /** False if it takes the whole cluster in one run, and so has no use for groups. */
  inWaves: boolean;
  tunedBy: readonly (keyof Tuning)[];
  /** Why it cannot carry out this valid plan. */
  objections(plan: UpgradePlan, target: Version): Problem[];
  /** The plan that its own objects imply, where none is stored. */
  recall?(reader: Reader): Promise<PlanSource | undefined>;
  read(reader: Reader, assignment: Assignment): Promise<ExecutorState>;
  teardown(reader: Reader, removal: Removal): Promise<Teardown>;
}

export function refuseDistribution(executor: string, { text, distribution }: Version): Problem[] {
  const message = `is ${text}, but ${executor} takes no +k3s or +rke2r version; those are for the executor suc`;
  return distribution ? [{ path: VERSION_PATH, message }] : [];
}

/** @blocker retrying A node failed on its way to another version, and may be half upgraded. */
export function retrying({ object }: NodeFacts, version: string | undefined): Finding {
  return finding(
    'retrying',
    object,
    `it failed on its way to ${version ?? 'another version'}, and may be half upgraded`,
  );
}

/** @blocker missing The CRD of SUC or tuppr, or SUC's service account, is missing. */
export function notInstalled(kind: Kind, product: string): Finding {
  return finding(
    'missing',
    `CustomResourceDefinition ${kind.plural}.${groupOf(kind)}`,
    `it is not there; install ${product}`,
  );
}

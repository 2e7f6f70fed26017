// Plans slots one on top of the other, as they would find the cluster.
import { explain } from '../base/errors.ts';
import { HelmRelease } from '../cozystack/kinds.ts';
import { delegatedJobName } from '../job/places.ts';
import { CachingReader } from '../kube/caching-reader.ts';
import type { Observed } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import { Overlay } from '../operation/overlay.ts';
import { changesOf, joinPlans } from '../operation/plan.ts';
import { type Finding, finding } from '../report/finding.ts';
import type { Reporter } from '../report/reporter.ts';
import { type MigrationAgenda, type PlannedStep, stageOf, type SlotStep } from './agenda.ts';
import { judgeOtherImage } from './job/lifecycle.ts';
import { type Context, type Migration, planParts } from './migration.ts';
import { describeSlot, routeOf, type Slot } from './slots.ts';

export interface SlotsOrder extends Omit<Context, 'reader'> {
  slots: readonly Slot[];
  imageFor: (slot: number) => Promise<string | undefined>;
  /** The plugin's Jobs that have not ended, by name. */
  running: ReadonlyMap<string, Observed>;
  /** That of `--image`. */
  givenImage: string | undefined;
}

export function unplannable(slot: Slot): (error: unknown) => never {
  return (error) => {
    throw explain(error, `${describeSlot(slot)} cannot be planned, so nothing was changed`);
  };
}

export async function planNative(
  slot: Slot,
  migration: Migration,
  command: MigrationAgenda['command'],
  context: Context,
): Promise<PlannedStep> {
  const plan = joinPlans(await planParts(migration, command, context));
  const stage = stageOf(slot, context.namespace, migration.undo);
  return {
    step: { slot, mode: 'native', warnings: plan.warnings },
    stage,
    changes: changesOf(plan),
    blockers: plan.blockers,
  };
}

async function planSlot(
  slot: Slot,
  reader: Reader,
  { namespace, skipBlocked, imageFor, running, givenImage }: SlotsOrder,
): Promise<PlannedStep> {
  const delegated = (more: Partial<SlotStep>, blockers: Finding[] = []): PlannedStep => ({
    step: { slot, mode: 'delegated', warnings: [], ...more },
    stage: stageOf(slot, namespace, 'irreversible'),
    changes: [],
    blockers,
  });
  const job = running.get(delegatedJobName(slot.slot));
  if (job) {
    const { warnings = [], blockers = [] } = await judgeOtherImage(reader, job, givenImage);
    return delegated({ followsJob: true, warnings: [...warnings] }, [...blockers]);
  }
  const route = await routeOf(slot, reader);
  if (route.mode === 'native') return planNative(slot, route.migration, 'run', { reader, namespace, skipBlocked });
  if (route.mode === 'hole') return { ...delegated({ mode: 'hole' }), stage: stageOf(slot, namespace) };
  const image = await imageFor(slot.slot);
  if (slot.work?.needsChartFiles) {
    const message = `${describeSlot(slot)} needs chart files that no migrations image has; let Cozystack v0.37's own installer run it`;
    return delegated({ image }, [finding('migration', null, message)]);
  }
  const { warnings = [], blockers } = (await route.migration?.delegation?.checkBefore(reader)) ?? {};
  return delegated({ image, warnings }, blockers);
}

export async function planSlots(
  reader: Reader,
  order: SlotsOrder,
  reporter: Pick<Reporter, 'progress'>,
): Promise<PlannedStep[]> {
  // Most migrations list the HelmReleases, and nothing is written during a preview.
  const overlay = new Overlay(new CachingReader(reader, { holds: ({ kind }) => kind === HelmRelease.kind }));
  // Their list is among the longest, so it is read while the first slots are planned. A slot that needs it meets its failure.
  const listing = Promise.allSettled(order.slots.length > 1 ? [overlay.collect(HelmRelease, {}, () => undefined)] : []);
  const planned: PlannedStep[] = [];
  for (const slot of order.slots) {
    reporter.progress(`Planning ${describeSlot(slot)}`, { done: planned.length, total: order.slots.length });
    const step = await planSlot(slot, overlay, order).catch(unplannable(slot));
    overlay.add(step.changes);
    planned.push(step);
  }
  await listing;
  return planned;
}

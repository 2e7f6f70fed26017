// Raises the freeze, narrows it as tenants get their new charts, and ends it.
import { attempt } from '../../base/errors.ts';
import { PLATFORM_NAMESPACE, readPlatformRelease } from '../../cozystack/platform.ts';
import { changesTo } from '../../job/state.ts';
import { idOf, type KubeObject } from '../../kube/objects.ts';
import { type Reader, reread } from '../../kube/reader.ts';
import type { Writer } from '../../kube/writer.ts';
import { create, remove, update } from '../../operation/change.ts';
import type { Run } from '../../operation/operation.ts';
import { tryOnServer } from '../../operation/trial.ts';
import type { Probe } from '../../operation/until.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { BINDING, type Freeze, FREEZE, policyOf, PROBE, probeOf, readFrozen } from '../freeze.ts';
import type { StoredUpgrade } from './state.ts';

/** Each API server compiles its policies once a second, and only one of them has answered. */
const OTHER_SERVERS_MS = 1000;
const BITES_WITHIN = {
  timeoutMs: 120_000,
  intervalMs: 250,
  remedy: { next: 'See that the admission plugin ValidatingAdmissionPolicy is on, or do without: --skip freeze.' },
};
const WITHOUT = '--skip freeze does without the freeze, but not with waves';

const objectsOf = (to: string) => [policyOf({ to, tenants: 'all', deletesOnly: false }), BINDING];

/** @blocker freeze The tenants cannot be frozen. */
export async function whyNoFreeze(reader: Reader): Promise<Finding[]> {
  if (await reader.serves(BINDING)) return [];
  return [finding(FREEZE, null, `this server has no admission policies, so tenants cannot be frozen; ${WITHOUT}`)];
}

/** Finds a missing right before the first write. That to end the freeze matters most. */
export async function tryFreeze(writer: Writer, to: string): Promise<Finding[]> {
  const writes = objectsOf(to).flatMap((object) => {
    const observed = { ...object, metadata: { ...object.metadata, uid: 'none', resourceVersion: '1' } };
    const edit = { metadata: { annotations: { [PROBE]: '' } } };
    return [create(object, FREEZE), update(observed, edit, FREEZE), remove(observed, FREEZE)];
  });
  const [denial] = (await Promise.all(writes.map((changes) => tryOnServer(writer, changes, true)))).flat();
  return denial ? [{ ...denial.blocker, message: `${denial.blocker.message}. ${WITHOUT}` }] : [];
}

function keep(run: Run, object: KubeObject, wanted: KubeObject | undefined): Promise<void> {
  return run.keep(async (reader) => ({ changes: changesTo(await reread(reader, object), wanted, 'freeze tenants') }));
}

export async function removeFreeze(run: Run): Promise<void> {
  // The policy's absence is what tells that all is gone.
  for (const object of objectsOf('').reverse()) await keep(run, object, undefined);
}

export class Freezer {
  /** As this run has last written it. */
  #current: Freeze | undefined;

  constructor(
    private readonly run: Run,
    private readonly stored: StoredUpgrade,
  ) {}

  get #isSkipped(): boolean {
    return this.stored.current.skip.includes(FREEZE);
  }

  /** Freezes every tenant, and returns once the server refuses accordingly. */
  async raise(deletesOnly: boolean): Promise<void> {
    const { run, stored } = this;
    if (this.#isSkipped) return this.end();
    if (!stored.current.mayBeFrozen) await stored.update(run, { mayBeFrozen: true });
    const freeze: Freeze = { to: stored.current.to, tenants: 'all', deletesOnly };
    if (await this.#write(run, freeze)) await this.#awaitBite(freeze);
  }

  /** Thaws all but `unfinished`, if that is known. A tenant that has been thawed stays so. */
  async narrow(round: Run, unfinished: ReadonlySet<string> | undefined, deletesOnly: boolean): Promise<void> {
    const { to, mayBeFrozen } = this.stored.current;
    if (!mayBeFrozen || this.#isSkipped) return this.end();
    const before = this.#current?.tenants ?? (await readFrozen(round.reader)) ?? 'all';
    const tenants = unfinished
      ? [...(before === 'all' ? unfinished : before)].filter((one) => unfinished.has(one))
      : before;
    if (!tenants.length) return this.end();
    await this.#write(round, { to, tenants: tenants === 'all' ? tenants : tenants.toSorted(), deletesOnly });
  }

  async end(): Promise<void> {
    const { run, stored } = this;
    if (!stored.current.mayBeFrozen) return;
    await removeFreeze(run);
    await stored.update(run, { mayBeFrozen: false });
  }

  /** Gives whether that is news to this run. */
  async #write(run: Run, freeze: Freeze): Promise<boolean> {
    if (this.#current && probeOf(this.#current) === probeOf(freeze)) return false;
    for (const object of [policyOf(freeze), BINDING]) await keep(run, object, object);
    this.#current = freeze;
    return true;
  }

  async #awaitBite(freeze: Freeze): Promise<void> {
    const { run } = this;
    const mark = probeOf(freeze);
    let bitAt = Infinity;
    const probe: Probe = async ({ reader, signal }) => {
      if (bitAt === Infinity) {
        const release = await readPlatformRelease(reader, PLATFORM_NAMESPACE);
        const patch = { metadata: { annotations: { [PROBE]: mark } } };
        const tried = release && (await attempt(run.within(signal).dryRun.patch(release, patch)));
        if (tried?.ok === false && !tried.error.message.includes(mark)) throw tried.error;
        if (tried?.ok === false) bitAt = performance.now();
      }
      const hasSpread = performance.now() - bitAt >= OTHER_SERVERS_MS;
      return hasSpread ? [] : [finding('not-enforced', idOf(BINDING), 'it is not enforced yet')];
    };
    await run.until('the freeze', probe, BITES_WITHIN);
  }
}

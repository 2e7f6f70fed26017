// Carries a plan out: the pools, then the StorageClasses, then MetalLB. Each part needs all of the one before.
import { attempt, explain, Failure, Interrupted } from '../../base/errors.ts';
import { count } from '../../base/words.ts';
import { ApiError } from '../../kube/api-error.ts';
import { OutcomeUnknown } from '../../kube/exec.ts';
import { StorageClass } from '../../kube/kinds.ts';
import { list } from '../../kube/reader.ts';
import type { Run } from '../../operation/operation.ts';
import { planOf, type Task } from '../../operation/plan.ts';
import { finding, Refusal } from '../../report/finding.ts';
import { CLIENT, CONTROLLER, type Linstor, linstorIn, readyPod } from '../controller.ts';
import { type Disk, isLost, readPools } from '../pools.ts';
import { warningsOfWrite } from '../replies.ts';
import { leftoverPoolStep } from './advice.ts';
import { decideClasses, decideMetalLb, waitForMetalLb } from './objects.ts';
import { nodeId, OBJECTS, poolAction, type PoolResult, POOLS, poolsNamed, type PreparePlan, toCreate } from './plan.ts';

// The client gives up after 300 s, and its own message says more than a cut stream.
const CREATE_TIMEOUT_MS = 330_000;
const IN_DOUBT = '; it may have worked';
const RUN_AGAIN = 'Run the command again: it skips the nodes that have the pool.';

function mayHaveWorked(error: Failure): boolean {
  return error instanceof OutcomeUnknown || (error instanceof ApiError && error.replyLost);
}

function settle(entry: PoolResult, error: string | null): void {
  entry.result = error === null ? 'created' : 'failed';
  entry.error = error;
}

/** One run of a plan. It keeps each pool's result in the plan, which is reported however the run ends. */
export class Preparation {
  readonly #linstor: Linstor;
  readonly #pools: PoolResult[];

  constructor(
    private readonly run: Run,
    namespace: string,
    private readonly plan: PreparePlan,
  ) {
    this.#linstor = linstorIn(run, namespace);
    this.#pools = plan.pools;
  }

  async carryOut(timeoutMs: number): Promise<void> {
    const { request, replicas } = this.plan;
    const { pool, metalLbAddresses } = request;
    await this.#createPools().catch((error: unknown) => {
      if (!(error instanceof Interrupted)) throw error;
      for (const entry of toCreate({ pools: this.#pools })) settle(entry, `interrupted${IN_DOUBT}`);
      throw new Interrupted({
        details: ['LINSTOR may still finish the pools that it was asked for.'],
        next: RUN_AGAIN,
      });
    });
    await this.#write(async (reader) => decideClasses(await list(reader, StorageClass), { pool, replicas }));
    if (!metalLbAddresses) return;
    await waitForMetalLb(this.run.cluster, timeoutMs, this.run.reporter);
    await this.#write((reader) => decideMetalLb(reader, metalLbAddresses));
  }

  async #createPools(): Promise<void> {
    const wanted = toCreate({ pools: this.#pools });
    if (!wanted.length) return;
    const { pool } = this.plan.request;
    let done = 0;
    const showProgress = () => this.run.reporter.progress(`Creating pool ${pool}`, { done, total: wanted.length });
    showProgress();
    await Promise.all(
      wanted.map(async (entry) => {
        settle(entry, await this.#createPool(entry));
        done++;
        showProgress();
      }),
    );
    this.#throwIfPoolsFailed();

    const listed = await attempt(readPools(this.#linstor));
    if (!listed.ok) throw explain(listed.error, 'cannot check that the new pools exist', { next: RUN_AGAIN });
    const existing = poolsNamed(pool, listed.value);
    for (const entry of this.#pools) {
      const found = existing.get(entry.node);
      if (!found) settle(entry, `LINSTOR reported no error, but does not list pool ${pool} on this node`);
      else if (isLost(found)) settle(entry, `LINSTOR lists pool ${pool} on this node, but with no capacity`);
    }
    this.#throwIfPoolsFailed();
  }

  /**
   * Gives the error, or null. Sent once, whatever happens: a second try would overwrite the pool that the first made.
   * @warning linstor-warning LINSTOR warns.
   */
  async #createPool({ node, device }: Disk): Promise<string | null> {
    const pod = await attempt(readyPod(this.#linstor));
    if (!pod.ok) return `not started: ${pod.error.message}`;
    const { pool, provider } = this.plan.request;
    const create = ['create-device-pool', provider, node, device, '--pool-name', pool, '--storage-pool', pool];
    const words = [...CLIENT, 'physical-storage', ...create];
    const sent = this.run.act(POOLS, poolAction(this.plan.request, { node, device }), ({ exec }) =>
      exec.run(pod.value, { container: CONTROLLER, words, timeoutMs: CREATE_TIMEOUT_MS }),
    );
    const answer = await attempt(sent.then(warningsOfWrite));
    if (!answer.ok) return `${answer.error.message}${mayHaveWorked(answer.error) ? IN_DOUBT : ''}`;
    for (const message of answer.value) this.run.warn(finding('linstor-warning', nodeId(node), message));
    return null;
  }

  #throwIfPoolsFailed(): void {
    const failed = this.#pools.filter(({ result }) => result === 'failed');
    if (!failed.length) return;
    const where = count(failed.length, 'node');
    const leftover = leftoverPoolStep(
      this.#linstor.namespace,
      this.plan.request,
      failed.map(({ node }) => node),
    );
    throw new Failure(`pool ${this.plan.request.pool} failed on ${where}, so no object was created`, {
      details: failed.map(({ node, device, error }) => `${node} (${device}): ${error ?? ''}`),
      next: `Deal with each cause. ${RUN_AGAIN} ${leftover.next}`,
      commands: leftover.commands,
    });
  }

  /** Decides again first. Pools take minutes, and a class that became the default meanwhile would raise no conflict. */
  async #write(decide: Task['replan']): Promise<void> {
    const plan = planOf(await decide(this.run.reader, false), decide);
    if (plan.blockers.length) throw new Refusal('the cluster changed while the pools were made', plan.blockers);
    await this.run.apply(OBJECTS, plan);
  }
}

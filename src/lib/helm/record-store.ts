// Fetches and decodes the records of chosen revisions.
import { attempt, Failure } from '../base/errors.ts';
import { Secret } from '../kube/kinds.ts';
import { idFor, idOf, type Observed, type Ref } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { decodeChunked } from './chunks.ts';
import { chunkedDetails, type DescribedRevision, type Details, helmDetails } from './details.ts';
import { type RecordFormat, RecordIndex, type ReleaseRef, secretOf } from './record-index.ts';
import { CorruptRecord, decodeHelmSecret } from './record.ts';
import type { Revision } from './revisions.ts';

/** Which of a release's revisions to decode. */
export type Choice = (revisions: readonly Revision[]) => readonly Revision[];

export interface Described {
  revisions: DescribedRevision[];
  /** Requests that failed. A record that was read and found damaged is only its revision's `error`. */
  failedReads: Failure[];
}

class MissingSecret extends Failure {}

export class RecordStore {
  constructor(
    private readonly reader: Reader,
    private readonly format: RecordFormat,
    private readonly maxBytes: number,
  ) {}

  /** Helm prunes records and OLM rewrites chunks, so a Secret that has gone is believed only after a second list. */
  async describe(release: ReleaseRef, listed: readonly Revision[], choose: Choice): Promise<Described> {
    let { revisions, failures } = await this.#decode(release, listed, choose);
    if (failures.some((failure) => failure instanceof MissingSecret)) {
      const again = await attempt(RecordIndex.read(this.reader, this.format, release));
      if (again.ok) ({ revisions, failures } = await this.#decode(release, again.value.revisionsOf(release), choose));
      else failures.push(again.error);
    }
    const isDamage = (failure: Failure) => failure instanceof CorruptRecord || failure instanceof MissingSecret;
    return { revisions, failedReads: failures.filter((failure) => !isDamage(failure)) };
  }

  async #decode(release: ReleaseRef, listed: readonly Revision[], choose: Choice) {
    const chosen = new Set(choose(listed));
    const failures: Failure[] = [];
    const describe = async (entry: Revision): Promise<DescribedRevision> => {
      const { revision, status } = entry;
      if (!chosen.has(entry)) return { revision, status };
      const details = await attempt(this.#details(secretOf(release, revision)));
      if (details.ok) return { revision, status, ...details.value };
      failures.push(details.error);
      return { revision, status, error: details.error.message };
    };
    return { revisions: await Promise.all(listed.map(describe)), failures };
  }

  async #details(ref: Ref): Promise<Details> {
    const secret = await this.#fetch(ref, 'is listed, but cannot be found');
    const id = idOf(secret);
    if (this.format === 'helm') return helmDetails(id, decodeHelmSecret(secret, this.maxBytes));
    const fetchChunk = (name: string) => this.#fetch({ ...ref, name }, `is missing; it is a chunk of ${ref.name}`);
    return chunkedDetails(id, await decodeChunked(secret, fetchChunk, this.maxBytes));
  }

  async #fetch(ref: Ref, ifAbsent: string): Promise<Observed> {
    const secret = await find(this.reader, Secret, ref);
    if (!secret) throw new MissingSecret(`${idFor(Secret, ref)} ${ifAbsent}`);
    return secret;
  }
}

import type { LabelQuery, Observed, Ref, TypeMeta } from './objects.ts';

export type Lookup = { state: 'found'; object: Observed } | { state: 'absent' } | { state: 'not-served' };

export interface ListOptions {
  /** All namespaces unless given. */
  namespace?: string;
  labels?: LabelQuery;
  /** A field selector, such as `{'spec.nodeName': 'w1'}`. */
  fields?: Readonly<Record<string, string>>;
  /** Leaves out all but `metadata`. */
  metadataOnly?: boolean;
}

/** Reads that fail closed: every outcome but found, absent and not served throws. */
export interface Reader {
  serves(kind: TypeMeta): Promise<boolean>;
  lookup(kind: TypeMeta, ref: Ref): Promise<Lookup>;
  /**
   * Every page of a list, each item passed through `pick` as its page arrives, so that a large cluster is never held
   * whole. `pick` must be pure: a list whose token expires starts over. A kind that is not served has no objects.
   */
  collect<T>(kind: TypeMeta, options: ListOptions, pick: (object: Observed) => T | undefined): Promise<T[]>;
}

export function list(reader: Reader, kind: TypeMeta, options: ListOptions = {}): Promise<Observed[]> {
  return reader.collect(kind, options, (object) => object);
}

/** The object, or undefined if it is absent or its kind is not served. */
export async function find(reader: Reader, kind: TypeMeta, ref: Ref): Promise<Observed | undefined> {
  const lookup = await reader.lookup(kind, ref);
  return lookup.state === 'found' ? lookup.object : undefined;
}

export function reread(reader: Reader, object: TypeMeta & { metadata: Ref }): Promise<Observed | undefined> {
  return find(reader, object, object.metadata);
}

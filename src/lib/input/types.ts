export type FieldPath = readonly (string | number)[];

export interface InputDocument {
  file: string;
  value: unknown;
  /** The line of the field at `path`, or of the nearest one above it that is there; 0 if the document has no lines. */
  lineOf(path: FieldPath): number;
}

export interface ReadOptions {
  /** kubectl lets the last of a kubeconfig's repeated keys win. */
  allowRepeatedKeys?: boolean;
}

// What v1.7 asks of some apps' values. Its migrations and its checks must agree on this.

/** The patch that the FoundationDB chart runs, by the value `version`. The first is the default. */
export const FOUNDATIONDB_PINS: ReadonlyMap<string, string> = new Map([
  ['v7.3', '7.3.63'],
  ['v7.4', '7.4.1'],
]);

/** What SeaweedFS ran with while its chart ignored `master.volumeSizeLimitMB`. */
export const FORMER_VOLUME_SIZE_LIMIT = 1000;

export function isVolumeSizeLimit(value: unknown): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= 1 && value <= 30_000;
}

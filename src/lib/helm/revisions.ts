// What a release's revisions say, whichever way they are stored.

export interface Revision {
  revision: number;
  status: string;
}

/** The functions here take revisions by rising number. */
export function newestOf<T extends Revision>(revisions: readonly T[]): T | undefined {
  return revisions.at(-1);
}

/**
 * The newest `deployed` revision, unless an uninstall came after it: Helm 3 leaves revision 1 `deployed` when a failed
 * revision 2 is uninstalled. `superseded` never counts, as a failed rollback leaves one above the deployed revision.
 */
export function installedOf<T extends Revision>(revisions: readonly T[]): T | undefined {
  const decisive = revisions.findLast(({ status }) => status === 'deployed' || status === 'uninstalled');
  return decisive?.status === 'deployed' ? decisive : undefined;
}

export function isUnderWay({ status }: Revision): boolean {
  return status.startsWith('pending-') || status === 'uninstalling' || status === 'rolling-out';
}

export type Action = 'install' | 'upgrade' | 'rollback' | 'uninstall';

const ACTIONS = new Map<string | undefined, Action>([
  ['pending-install', 'install'],
  ['pending-upgrade', 'upgrade'],
  ['pending-rollback', 'rollback'],
  ['uninstalling', 'uninstall'],
]);

/** What Helm is doing while a record has this status. */
export function actionOf(status: string | undefined): Action | undefined {
  return ACTIONS.get(status);
}

/** Failed or under way. */
export function isUnsettled(revision: Revision): boolean {
  return revision.status === 'failed' || isUnderWay(revision);
}

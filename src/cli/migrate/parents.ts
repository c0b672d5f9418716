import { isAutomated, type Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { TRACKING_ID } from '../../sync/tracking.js';
import { PARENT_LABELS } from './manifest.js';
import type { NamespaceListing } from './modes.js';

export interface Parent {
  message: string;
  /** It heals by itself, so it would recreate the old set in the middle of the move. */
  atOnce: boolean;
}

/** Whatever has applied a set, and would apply it again. */
export function parentOf(
  { apiVersion, kind, metadata }: ApplicationSet,
  { applications }: NamespaceListing,
): Parent | undefined {
  const { annotations = {}, labels = {} } = metadata;
  const marks = [annotations[TRACKING_ID]?.split(':')[0], ...PARENT_LABELS.map((key) => labels[key])];
  const declares = ({ status }: Application): boolean =>
    (status?.resources ?? []).some(
      (entry) =>
        entry.kind === kind &&
        entry.name === metadata.name &&
        entry.namespace === metadata.namespace &&
        apiVersion.startsWith(`${entry.group}/`),
    );
  const all = [...applications.argoproj, ...applications.builtin];
  const parent = all.find(declares) ?? all.find((application) => marks.includes(application.metadata.name));
  const name = parent
    ? `application ${parent.metadata.name}`
    : (marks.find(Boolean) ?? annotations['meta.helm.sh/release-name']);
  if (name === undefined) return undefined;
  const atOnce =
    parent !== undefined && isAutomated(parent.spec) && parent.spec.syncPolicy?.automated?.selfHeal === true;
  const remedy = atOnce
    ? 'at once, since it has selfHeal. Turn that off first'
    : "at its next sync. Change the set's apiVersion in its source before then";
  return { atOnce, message: `its parent, ${name}, would recreate the old set ${remedy}` };
}

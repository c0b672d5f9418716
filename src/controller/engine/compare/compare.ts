import { HEALTH_WARNING, type ApplicationCondition } from '../../../api/application-status.js';
import { someOf } from '../../../lib/lists.js';
import type { Comparison, Finding } from '../../../sync/comparison.js';
import { unavailability } from '../../../sync/health/availability.js';
import type { Health } from '../../../sync/health/verdict.js';
import { waveOf } from '../../../sync/hooks.js';
import { idOf, nameOf } from '../../../sync/identity.js';
import { revised, type Entry } from '../../../sync/inventory.js';
import type { SyncObjects } from '../../../sync/objects.js';
import { ignoresExtraneous, unsupportedCompareOptions } from '../../../sync/options.js';
import { keptFor, pruneOf, type Removal } from '../../../sync/removal.js';
import { forbiddenReason } from '../cluster/permissions.js';
import type { ClusterReconcile } from '../context.js';
import { assessHealth } from '../health/health.js';
import { dropStrayNotes } from '../health/notes.js';
import type { HealthSubject } from '../health/release-health.js';
import { findPruneCandidates, type LiveLeftover } from '../prune/candidates.js';
import type { MappedRender } from '../render/render.js';
import { compareDeclared, unknown, type Compared } from './declared.js';

/** The cluster, set against a render. */
export interface ClusterComparison extends Comparison {
  warnings: ApplicationCondition[];
  /** The live objects whose health has been assessed. */
  subjects: HealthSubject[];
}

function removalOf(reconcile: ClusterReconcile, found: LiveLeftover, syncObjects: SyncObjects): Removal {
  const why = forbiddenReason(reconcile, found.ref) ?? reconcile.appState.objections?.get(found.id);
  if (why !== undefined) return { kind: 'keep', why };
  const options = reconcile.store.application.spec.syncPolicy?.syncOptions ?? [];
  return keptFor(found.entry.movingTo) ?? pruneOf(found, options, syncObjects);
}

/** Without a render nothing is known to be left over, but the inventory's objects still have a health. */
function compareLeftover(
  reconcile: ClusterReconcile,
  found: LiveLeftover,
  syncObjects: SyncObjects | undefined,
): Compared {
  const { id, ref, live, entry } = found;
  const leftover = syncObjects && {
    state: 'leftover' as const,
    removal: removalOf(reconcile, found, syncObjects),
    tolerated: ignoresExtraneous(live) || entry.movingTo !== undefined,
  };
  return { finding: { ref, wave: waveOf(live), state: 'unknown', ...leftover }, subject: { id, live } };
}

function withHealth({ finding, subject }: Compared, health: Health | undefined): Finding {
  if (!subject) return finding;
  const unhealthy = health && health.status !== 'Healthy' && finding.state !== 'leftover';
  return { ...finding, health, unavailable: unhealthy ? unavailability(subject.live, finding.ref) : undefined };
}

/** The first three causes are enough. */
function errorsOf(desired: MappedRender | string, compared: Compared[]): string[] {
  const own = typeof desired === 'string' ? [desired] : desired.syncObjects.problems;
  const causes = new Set(compared.flatMap(({ error }) => (error === undefined || own.includes(error) ? [] : error)));
  return [...own, ...causes].slice(0, 3);
}

function warningsOf(
  { store, config }: ClusterReconcile,
  render: MappedRender | undefined,
  compared: Compared[],
): ApplicationCondition[] {
  const options = unsupportedCompareOptions(store.application).map((text) => `Compare option "${text}" has no effect`);
  const unstable = compared.filter((one) => one.unstable).map(({ finding }) => nameOf(finding.ref));
  const message = `The same inputs render ${someOf(unstable)} differently each time, as with a random value, so the live values are kept`;
  return [
    ...[...options, ...config.warnings].map((text) => ({ type: 'UnsupportedWarning', message: text })),
    ...(render ? [...render.warnings, ...render.syncObjects.warnings] : []),
    ...compared.flatMap(({ warning }) => warning ?? []),
    ...(unstable.length > 0 ? [{ type: 'UnstableRenderWarning', message }] : []),
  ];
}

/** Records the objects that were found, and drops the entries of those that have gone. */
function updateInventory(
  reconcile: ClusterReconcile,
  { syncObjects }: MappedRender,
  compared: Compared[],
  dropped: string[],
): void {
  const { store } = reconcile;
  const learnt = compared.flatMap(({ entry }): [string, Entry][] => (entry ? [[idOf(entry.ref), entry]] : []));
  store.inventory = revised(store.inventory, [...learnt, ...dropped.map((id): [string, undefined] => [id, undefined])]);
  dropStrayNotes(reconcile, syncObjects);
}

/**
 * Compares the cluster with a render, or with none if `desired` is the reason why there is none. Undefined while a watch
 * has yet to list.
 */
export async function compareObjects(
  reconcile: ClusterReconcile,
  desired: MappedRender | string,
  revisions: string[],
): Promise<ClusterComparison | undefined> {
  const { appState, timings } = reconcile;
  const render = typeof desired === 'string' ? undefined : desired;
  const declared = render ? await compareDeclared(reconcile, render, revisions) : [];
  const candidates = await findPruneCandidates(reconcile, render?.syncObjects);
  if (candidates.unknown.length > 0) reconcile.requeueAfter(timings.degradedAfter / 6);
  if (!declared || candidates.pending) return undefined;
  const compared = [
    ...declared,
    ...candidates.unknown.map(({ entry, cause }) => unknown(entry.ref, cause)),
    ...candidates.leftovers.map((found) => compareLeftover(reconcile, found, render?.syncObjects)),
  ];

  const subjects = compared.flatMap(({ subject }) => subject ?? []);
  const outcomes = await assessHealth(reconcile, subjects);
  const health = new Map(subjects.map((subject, index) => [subject, outcomes[index]?.health]));
  const healthWarnings = [...new Set(outcomes.flatMap(({ warning }) => warning ?? []))];

  // While a sync runs, entries that it has recorded and not yet applied must stay.
  if (render && !appState.isSyncing) updateInventory(reconcile, render, compared, candidates.dropped);
  appState.compared = true;
  return {
    findings: compared.map((one) => withHealth(one, one.subject && health.get(one.subject))),
    errors: errorsOf(desired, compared),
    warnings: [
      ...warningsOf(reconcile, render, compared),
      ...healthWarnings.map((message) => ({ type: HEALTH_WARNING, message })),
    ],
    subjects,
  };
}

/** What an Application's status says of it, whichever engine wrote that status. */
import { sameJson } from '../lib/json.js';
import { withoutLogins, withoutLoginsIn } from '../lib/mask.js';
import type { Application } from './application.js';
import { HEALTH_WARNING, type HistoryEntry } from './application-status.js';
import { normaliseSpec } from './normal-spec.js';
import { ARGO_GROUP } from './object.js';
import { revisionsOf, sourcesOf, type Source } from './source.js';

export function sameSources({ spec }: Application, other: { source?: Source; sources?: Source[] }): boolean {
  const normal = (sources: Source[]): unknown =>
    normaliseSpec({ ...spec, source: undefined, sources }).sources?.map((one) => ({
      ...one,
      repoURL: withoutLogins(one.repoURL ?? ''),
    }));
  const [mine, theirs] = [sourcesOf(spec), sourcesOf(other)];
  return sameJson(mine, theirs) || sameJson(normal(mine), normal(theirs));
}

/** The status was computed from the present spec. */
export function isComparedToSpec(application: Application): boolean {
  const { spec, status } = application;
  const compared = status?.sync?.comparedTo;
  if (!compared || !sameSources(application, compared)) return false;
  const rest = ({ destination, ignoreDifferences }: typeof compared): unknown =>
    normaliseSpec({ project: spec.project, destination: withoutLoginsIn(destination), ignoreDifferences });
  return sameJson(rest(spec), rest(compared));
}

/** Nothing is OutOfSync but leftovers that may not be pruned. */
export function isInSync({ status }: Application): boolean {
  if (status?.sync?.status !== 'OutOfSync') return status?.sync?.status === 'Synced';
  const differing = (status.resources ?? []).filter((resource) => resource.status === 'OutOfSync');
  return differing.length > 0 && differing.every((entry) => entry.requiresPruning);
}

export function isSettled(application: Application): boolean {
  return application.status?.health?.status === 'Healthy' && isInSync(application);
}

/** How long Argo CD's cache gets to catch up with a sync: a second, and one more since its times are in whole seconds. */
export const HEALTH_LAG = 2000;

/**
 * Argo CD writes an operation's result first, and judges health from a cache that may not show the sync yet. This is
 * the time from its last sync to its last comparison, by its own clock. Infinite where health cannot lag.
 */
export function comparedAfterSync({ apiVersion, status }: Application): number {
  const finishedAt = status?.operationState?.finishedAt;
  if (!apiVersion.startsWith(`${ARGO_GROUP}/`) || finishedAt === undefined) return Infinity;
  return status?.reconciledAt === undefined ? -Infinity : Date.parse(status.reconciledAt) - Date.parse(finishedAt);
}

export const mayHealthLag = (application: Application): boolean => comparedAfterSync(application) < HEALTH_LAG;

/** What keeps an application from being settled, naming the object where the status does. */
export function unhealthyMessage({ status = {} }: Application): string {
  const { health = {}, resources = [], conditions = [] } = status;
  const error = conditions.find(({ type }) => !type.endsWith('Warning'));
  if (error) return error.message;
  if (health.status !== 'Healthy') return health.message ?? `health is ${health.status ?? 'not yet known'}`;
  const differing = resources.find((resource) => resource.status === 'OutOfSync' && !resource.requiresPruning);
  return differing ? `${differing.kind} ${differing.name} is OutOfSync` : 'its status does not yet describe the pin';
}

export function healthWarningsOf(application: Application | undefined): string[] {
  return application?.status?.conditions?.find(({ type }) => type === HEALTH_WARNING)?.message.split('; ') ?? [];
}

/** What the hooks of a sync that reports success show when they are read. */
export type HookReading = { kind: 'finished' } | { kind: 'unfinished' | 'failed'; message: string };

/** Sources at their revisions. */
export type AppliedSync = Pick<HistoryEntry, 'source' | 'sources' | 'revision' | 'revisions'>;

const targetOf = (sync: AppliedSync | undefined): unknown =>
  sync && [revisionsOf(sync), sourcesOf(sync).map(({ targetRevision, ...source }) => source)];

/**
 * The syncs that an application's objects are from: its last full one, and then a later one of another target that
 * failed, is running or was of some objects only.
 */
export function appliedSyncs({ status = {} }: Application): AppliedSync[] {
  const { history, operationState: state, sync } = status;
  const latest =
    state?.operation.sync?.dryRun || !revisionsOf(state?.syncResult).length ? undefined : state?.syncResult;
  const found = sync?.status === 'Synced' && sync.comparedTo ? { ...sync, ...sync.comparedTo } : undefined;
  const full = history?.at(-1) ?? latest ?? found;
  return [full, sameJson(targetOf(full), targetOf(latest)) ? undefined : latest].flatMap((one) =>
    one ? { source: one.source, sources: one.sources, revision: one.revision, revisions: one.revisions } : [],
  );
}

/** The revisions that its objects match, or else those of its last full sync. */
export function runningRevisions(application: Application | undefined): string[] {
  if (!application?.status) return [];
  const { sync, history, operationState: state } = application.status;
  if (isInSync(application)) return revisionsOf(sync);
  const applied = state?.phase === 'Succeeded' && !state.operation.sync?.dryRun ? state.syncResult : undefined;
  return revisionsOf(history?.at(-1) ?? applied);
}

/** Its images and charts, whichever engine runs it. */
export function runningVersions(application: Application): { images: string[]; charts: string[] } {
  const { spec, status } = application;
  const revisions = runningRevisions(application);
  const sources = sourcesOf(status?.history?.at(-1) ?? spec);
  const named = sources.flatMap(({ chart }, index) =>
    chart && revisions[index] ? `${chart} ${revisions[index]}` : [],
  );
  return { images: status?.summary?.images ?? [], charts: status?.summary?.charts ?? named };
}

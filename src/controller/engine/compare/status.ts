import { REFRESH } from '../../../api/annotations.js';
import type { ApplicationCondition, ApplicationStatus, SyncStatus } from '../../../api/application-status.js';
import type { Metadata } from '../../../api/object.js';
import { revisionFields, revisionsOf } from '../../../api/source.js';
import { withoutStatusLogins } from '../../../api/status-logins.js';
import { ApiError } from '../../../kube/api.js';
import { clip, messageOf, sameJson } from '../../../lib/json.js';
import { timestamp } from '../../../lib/time.js';
import type { Resolved } from '../../../source/sources.js';
import { childGateIn, healthStatusOf, resourcesOf, syncStatusOf, unavailableIn } from '../../../sync/comparison.js';
import { COMPARISON_ERROR, conditionsFrom, specWarnings } from '../../../sync/conditions.js';
import { forHooks } from '../../../sync/finalizers.js';
import type { Health } from '../../../sync/health/health.js';
import { isMapped, kindKey } from '../../../sync/objects.js';
import { sourceFieldsOf } from '../../../sync/operation-state.js';
import { enabled } from '../../../sync/options.js';
import { unenforcedFields } from '../../../sync/project.js';
import { unsupportedClusterSettings } from '../../../sync/unsupported-settings.js';
import type { ApplicationChange } from '../application-store.js';
import type { AppReconcile, ClusterReconcile } from '../context.js';
import { currentRevisions, mapRender, renderOf, revisionsIn, type MappedRender } from '../render/render.js';
import { compareObjects, type ClusterComparison } from './compare.js';
import { summaryOf } from './summary.js';

const REFRESH_TIMESTAMP = 'argocd.argoproj.io/refresh-timestamp';

/** What is known of an application, ready to be written. */
export interface StatusReport {
  sync: SyncStatus;
  revisions?: string[];
  ancestors?: string[][];
  health: Health;
  conditions: ApplicationCondition[];
  comparison?: ClusterComparison;
  desired?: MappedRender;
  /** The only fault is an outage of its repository. */
  outage?: boolean;
}

/** Starts to serve a refresh annotation. It is removed by the first write that carries a new comparison. */
export function noteRefresh({ appState, clock, store: { application } }: AppReconcile): void {
  const { annotations = {} } = application.metadata;
  const request =
    annotations[REFRESH] === undefined ? undefined : `${annotations[REFRESH]} ${annotations[REFRESH_TIMESTAMP]}`;
  if (request !== undefined && request !== appState.refreshing) {
    appState.invalidateSources(clock.now());
    if (annotations[REFRESH] === 'hard') appState.clusterCache?.discovery.invalidate();
  }
  appState.refreshing = request;
}

/** Nothing can be compared, for this reason. */
export function unknownStatus(condition: ApplicationCondition): StatusReport {
  return { sync: 'Unknown', health: { status: 'Unknown', message: clip(condition.message) }, conditions: [condition] };
}

/** Whether the managed metadata of the destination namespace differs from what the last sync applied. */
export function namespaceChanged({
  store: {
    application: { spec, status },
  },
}: AppReconcile): boolean {
  const last = status?.operationState?.syncResult;
  if (!last || !enabled('CreateNamespace', spec.syncPolicy?.syncOptions ?? [])) return false;
  return !sameJson(last.managedNamespaceMetadata ?? {}, spec.syncPolicy?.managedNamespaceMetadata ?? {});
}

/** The kinds of its hooks stay watched, so that the next sync need not list them and no stray finalizer is missed. */
function watchHooks({ liveObjects }: ClusterReconcile, { syncObjects, answers }: MappedRender): void {
  for (const hook of syncObjects.hooks.filter(isMapped)) {
    if (answers.get(kindKey(hook.ref))?.kind === 'served') liveObjects.readiness(hook);
  }
}

/** A cluster cache keeps the Secret with which it connected, whose labels may have changed since. */
function clusterWarnings({ context, clusterCache }: ClusterReconcile): string[] {
  const cluster = context.settings.clusters().find({ server: clusterCache.cluster.server });
  return 'problem' in cluster ? [] : unsupportedClusterSettings(cluster);
}

function reportOn(reconcile: ClusterReconcile, comparison: ClusterComparison): StatusReport {
  const conditions = [
    ...comparison.errors.map((message) => ({ type: COMPARISON_ERROR, message })),
    ...comparison.warnings.slice(0, 50),
    ...specWarnings(reconcile.store.application.spec),
    ...[...unenforcedFields(reconcile.project), ...clusterWarnings(reconcile)].map((message) => ({
      type: 'UnsupportedWarning',
      message,
    })),
  ];
  const compared = syncStatusOf(comparison);
  const sync = compared === 'Synced' && namespaceChanged(reconcile) ? 'OutOfSync' : compared;
  return { sync, health: healthStatusOf(comparison), conditions, comparison };
}

/** By them `wait` knows that a later commit has replaced the one that it waits for. */
const ancestorsIn = (resolved: Resolved[]): string[][] | undefined =>
  resolved.some(({ ancestors }) => ancestors?.length) ? resolved.map(({ ancestors = [] }) => ancestors) : undefined;

async function compareNow(reconcile: ClusterReconcile): Promise<StatusReport | undefined> {
  const { clusterCache, key } = reconcile;
  const { application } = reconcile.store;
  const current = currentRevisions(reconcile);
  const revisions = current.kind === 'ready' ? revisionsIn(current.value) : undefined;
  const ancestors = current.kind === 'ready' ? ancestorsIn(current.value) : undefined;
  const render = current.kind === 'ready' ? renderOf(reconcile, application.spec, revisionsIn(current.value)) : current;
  if (render.kind === 'pending') return undefined;
  const mapped = render.kind === 'ready' ? await mapRender(reconcile, render.value) : render.message;
  const desired = typeof mapped === 'string' ? undefined : mapped;
  clusterCache.ownership.update(key, { spec: desired?.syncObjects });
  clusterCache.ownership.markReported(key);
  if (desired) watchHooks(reconcile, desired);
  const comparison = await compareObjects(reconcile, mapped, revisions ?? []);
  if (!comparison) return undefined;
  const outage = render.kind === 'failed' && render.transient;
  return { ...reportOn(reconcile, comparison), revisions, ancestors, desired, outage };
}

/** Compares the spec with the cluster. Undefined while something is on its way, which then wakes the application. */
export async function compare(reconcile: ClusterReconcile): Promise<StatusReport | undefined> {
  const { appState, clock, timings } = reconcile;
  try {
    const report = await compareNow(reconcile);
    appState.unreadableSince = undefined;
    return report;
  } catch (error) {
    if (error instanceof TypeError) throw error;
    const transient = error instanceof ApiError && error.transient;
    const lasted = clock.now() - (appState.unreadableSince ??= clock.now());
    if (transient) reconcile.clusterCache.probe.check();
    reconcile.clusterCache.ownership.markReported(reconcile.key);
    reconcile.requeueAfter(Math.min(Math.max(lasted, 250), timings.degradedAfter));
    if (transient && lasted < timings.grace) return undefined;
    return unknownStatus({ type: COMPARISON_ERROR, message: `Cannot compare: ${messageOf(error)}` });
  }
}

export function withoutRefresh({
  store: {
    application: { metadata },
  },
}: AppReconcile): Metadata['annotations'] {
  const { [REFRESH]: refresh, [REFRESH_TIMESTAMP]: _asked, ...annotations } = metadata.annotations ?? {};
  return refresh === undefined ? metadata.annotations : annotations;
}

function metadataFor(reconcile: AppReconcile, { desired }: StatusReport): Partial<Metadata> {
  const { finalizers, deletionTimestamp } = reconcile.store.application.metadata;
  return {
    annotations: withoutRefresh(reconcile),
    finalizers: desired && !deletionTimestamp ? forHooks(finalizers, desired.syncObjects.hooks) : finalizers,
  };
}

export function comparedTo({
  store: {
    application: { spec },
  },
}: AppReconcile): NonNullable<ApplicationStatus['sync']>['comparedTo'] {
  return { ...sourceFieldsOf(spec), destination: spec.destination, ignoreDifferences: spec.ignoreDifferences };
}

/** A report without revisions leaves those that were last found for the same spec. */
function syncFor(reconcile: AppReconcile, report: StatusReport): ApplicationStatus['sync'] {
  const { spec, status } = reconcile.store.application;
  const known = sameJson(status?.sync?.comparedTo, comparedTo(reconcile)) ? status?.sync : undefined;
  const revisions = report.revisions ?? revisionsOf(known);
  return {
    status: report.sync,
    ...(revisions.length > 0 && revisionFields(spec, revisions)),
    ancestors: report.revisions ? report.ancestors : known?.ancestors,
    comparedTo: comparedTo(reconcile),
  };
}

/** A report as a change to the Application. Times move only with the facts, so the same report changes nothing. */
export function changeFor(
  reconcile: AppReconcile,
  report: StatusReport,
): Required<Pick<ApplicationChange, 'status' | 'metadata'>> {
  const { status: before = {} } = reconcile.store.application;
  const now = reconcile.clock.now();
  const sameHealth = before.health?.status === report.health.status;
  const comparison = report.comparison ?? { findings: [], errors: [] };
  const facts = {
    sync: syncFor(reconcile, report),
    health: {
      status: report.health.status,
      message: report.health.message,
      lastTransitionTime: sameHealth ? before.health?.lastTransitionTime : timestamp(now),
    },
    summary: summaryOf(reconcile.store.application, report),
    unavailable: unavailableIn(comparison),
    childGate: childGateIn(comparison),
    ...(report.desired && { sourceType: report.desired.byPlugin ? 'Plugin' : undefined }),
    ...resourcesOf(comparison),
  };
  const unchanged =
    reconcile.appState.refreshing === undefined &&
    sameJson(withoutStatusLogins({ ...before, ...facts }), withoutStatusLogins(before));
  const conditions = conditionsFrom(report.conditions, before.conditions, now);
  const reconciledAt = unchanged ? before.reconciledAt : timestamp(now);
  return { status: { ...facts, conditions, reconciledAt }, metadata: metadataFor(reconcile, report) };
}

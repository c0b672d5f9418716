import { REFRESH } from '../../../api/annotations.js';
import type { ApplicationCondition, ApplicationStatus, SyncStatus } from '../../../api/application-status.js';
import type { Metadata } from '../../../api/object.js';
import { revisionFields, revisionsOf } from '../../../api/source.js';
import { withoutStatusLogins } from '../../../api/status-logins.js';
import { ApiError } from '../../../kube/api.js';
import { clip, messageOf, sameJson } from '../../../lib/json.js';
import { timestamp } from '../../../lib/time.js';
import { childGateIn, healthStatusOf, resourcesOf, syncStatusOf, unavailableIn } from '../../../sync/comparison.js';
import { COMPARISON_ERROR, conditionsFrom, specWarnings } from '../../../sync/conditions.js';
import { forHooks } from '../../../sync/finalizers.js';
import type { Health } from '../../../sync/health/health.js';
import { kindKey } from '../../../sync/objects.js';
import { sourceFieldsOf } from '../../../sync/operation-state.js';
import { enabled } from '../../../sync/options.js';
import { unenforcedFields } from '../../../sync/project.js';
import { unsupportedClusterSettings } from '../../../sync/unsupported-settings.js';
import type { Change, ClusterPass, Pass } from '../context.js';
import { place, renderOf, tipOf, type Desired } from '../render/render.js';
import { surveyOf, type Survey } from './compare.js';
import { isPlaced } from './drift.js';

const REFRESH_TIMESTAMP = 'argocd.argoproj.io/refresh-timestamp';

/** What is known of an application, ready to be written. */
export interface Report {
  sync: SyncStatus;
  revisions?: string[];
  health: Health;
  conditions: ApplicationCondition[];
  survey?: Survey;
  desired?: Desired;
  /** The only fault is an outage of its repository. */
  outage?: boolean;
}

/** Starts to serve a refresh annotation. It is removed by the first write that carries a new comparison. */
export function noteRefresh({ application, memory, clock }: Pass): void {
  const { annotations = {} } = application.metadata;
  const request =
    annotations[REFRESH] === undefined ? undefined : `${annotations[REFRESH]} ${annotations[REFRESH_TIMESTAMP]}`;
  if (request !== undefined && request !== memory.refreshing) {
    memory.distrustSources(clock.now());
    if (annotations[REFRESH] === 'hard') memory.link?.discovery.invalidate();
  }
  memory.refreshing = request;
}

/** Nothing can be compared, for this reason. */
export function blindReport(condition: ApplicationCondition): Report {
  return { sync: 'Unknown', health: { status: 'Unknown', message: clip(condition.message) }, conditions: [condition] };
}

/** Whether the managed metadata of the destination namespace differs from what the last sync applied. */
export function namespaceChanged({ application: { spec, status } }: Pass): boolean {
  const last = status?.operationState?.syncResult;
  if (!last || !enabled('CreateNamespace', spec.syncPolicy?.syncOptions ?? [])) return false;
  return !sameJson(last.managedNamespaceMetadata ?? {}, spec.syncPolicy?.managedNamespaceMetadata ?? {});
}

/** The kinds of its hooks stay watched, so that the next sync need not list them and no stray finalizer is missed. */
function watchHooks({ objects }: ClusterPass, { targets, answers }: Desired): void {
  for (const hook of targets.hooks.filter(isPlaced)) {
    if (answers.get(kindKey(hook.ref))?.kind === 'served') objects.readiness(hook);
  }
}

/** A link keeps the Secret with which it connected, whose labels may have changed since. */
function clusterWarnings({ context, link }: ClusterPass): string[] {
  const cluster = context.settings.clusters().find({ server: link.cluster.server });
  return 'problem' in cluster ? [] : unsupportedClusterSettings(cluster);
}

function reportOn(pass: ClusterPass, survey: Survey): Report {
  const conditions = [
    ...survey.errors.map((message) => ({ type: COMPARISON_ERROR, message })),
    ...survey.warnings.slice(0, 50),
    ...specWarnings(pass.application.spec),
    ...[...unenforcedFields(pass.project), ...clusterWarnings(pass)].map((message) => ({
      type: 'UnsupportedWarning',
      message,
    })),
  ];
  const compared = syncStatusOf(survey);
  const sync = compared === 'Synced' && namespaceChanged(pass) ? 'OutOfSync' : compared;
  return { sync, health: healthStatusOf(survey), conditions, survey };
}

async function compareNow(pass: ClusterPass): Promise<Report | undefined> {
  const { application, link, key } = pass;
  const tip = tipOf(pass);
  const revisions = tip.kind === 'ready' ? tip.value : undefined;
  const render = tip.kind === 'ready' ? renderOf(pass, application.spec, tip.value) : tip;
  if (render.kind === 'pending') return undefined;
  const placed = render.kind === 'ready' ? await place(pass, render.value) : render.message;
  const desired = typeof placed === 'string' ? undefined : placed;
  link.claims.update(key, { spec: desired?.targets });
  link.claims.heard(key);
  if (desired) watchHooks(pass, desired);
  const survey = await surveyOf(pass, placed, revisions ?? []);
  if (survey.pending) return undefined;
  return { ...reportOn(pass, survey), revisions, desired, outage: render.kind === 'failed' && render.passing };
}

/** Compares the spec with the cluster. Undefined while something is on its way, which then wakes the application. */
export async function compare(pass: ClusterPass): Promise<Report | undefined> {
  const { memory, clock, timings } = pass;
  try {
    const report = await compareNow(pass);
    memory.unreadableSince = undefined;
    return report;
  } catch (error) {
    if (error instanceof TypeError) throw error;
    const passing = error instanceof ApiError && error.passing;
    const lasted = clock.now() - (memory.unreadableSince ??= clock.now());
    if (passing) pass.link.reach.doubt();
    pass.link.claims.heard(pass.key);
    pass.later(Math.min(Math.max(lasted, 250), timings.patience));
    if (passing && lasted < timings.grace) return undefined;
    return blindReport({ type: COMPARISON_ERROR, message: `Cannot compare: ${messageOf(error)}` });
  }
}

export function withoutRefresh({ application: { metadata } }: Pass): Metadata['annotations'] {
  const { [REFRESH]: refresh, [REFRESH_TIMESTAMP]: _asked, ...annotations } = metadata.annotations ?? {};
  return refresh === undefined ? metadata.annotations : annotations;
}

function metadataFor(pass: Pass, { desired }: Report): Partial<Metadata> {
  const { finalizers, deletionTimestamp } = pass.application.metadata;
  return {
    annotations: withoutRefresh(pass),
    finalizers: desired && !deletionTimestamp ? forHooks(finalizers, desired.targets.hooks) : finalizers,
  };
}

export function comparedTo({ application: { spec } }: Pass): NonNullable<ApplicationStatus['sync']>['comparedTo'] {
  return { ...sourceFieldsOf(spec), destination: spec.destination, ignoreDifferences: spec.ignoreDifferences };
}

/** A report as a change to the Application. Times move only with the facts, so the same report changes nothing. */
export function changeFor(pass: Pass, report: Report): Required<Pick<Change, 'status' | 'metadata'>> {
  const { spec, status: before = {} } = pass.application;
  const now = pass.clock.now();
  const sameSpec = sameJson(before.sync?.comparedTo, comparedTo(pass));
  const revisions = report.revisions ?? (sameSpec ? revisionsOf(before.sync) : []);
  const sameHealth = before.health?.status === report.health.status;
  const comparison = report.survey ?? { findings: [], errors: [] };
  const facts = {
    sync: {
      status: report.sync,
      ...(revisions.length > 0 && revisionFields(spec, revisions)),
      comparedTo: comparedTo(pass),
    },
    health: {
      status: report.health.status,
      message: report.health.message,
      lastTransitionTime: sameHealth ? before.health?.lastTransitionTime : timestamp(now),
    },
    unavailable: unavailableIn(comparison),
    childGate: childGateIn(comparison),
    ...(report.desired && { sourceType: report.desired.byPlugin ? 'Plugin' : undefined }),
    ...resourcesOf(comparison),
  };
  const unchanged =
    pass.memory.refreshing === undefined &&
    sameJson(withoutStatusLogins({ ...before, ...facts }), withoutStatusLogins(before));
  const conditions = conditionsFrom(report.conditions, before.conditions, now);
  const reconciledAt = unchanged ? before.reconciledAt : timestamp(now);
  return { status: { ...facts, conditions, reconciledAt }, metadata: metadataFor(pass, report) };
}

import type { Application } from '../../../api/application.js';
import type { Destination } from '../../../api/application-spec.js';
import { CLUSTER_UNREACHABLE, RECONCILE_SKIPPED, type ApplicationCondition } from '../../../api/application-status.js';
import type { KnownClusters } from '../../../api/cluster.js';
import { withStatusLogins } from '../../../api/status-logins.js';
import { COMPARISON_ERROR, INVALID_SPEC, specProblem } from '../../../sync/conditions.js';
import { isRunning } from '../../../sync/operation-state.js';
import { applicationProblem, impersonationFor, projectAccessError } from '../../../sync/project.js';
import { instanceOf, trackingFor } from '../../../sync/tracking.js';
import type { AppReconcile, ClusterReconcile } from '../context.js';
import type { ClusterCache } from './cache.js';
import { LiveObjects } from './live-objects.js';

/** Whether a reconcile can work on its cluster. */
export type ClusterAccess =
  /** With a `problem` it may still clean up, but not sync. */
  | { kind: 'open'; reconcile: ClusterReconcile; problem?: ApplicationCondition }
  | { kind: 'invalid'; problem: ApplicationCondition }
  /** An operation waits this out. */
  | { kind: 'blocked'; problem: ApplicationCondition }
  | { kind: 'pending' };

/** A running operation keeps the destination with which it started. */
export function destinationOf(application: Application): Destination {
  const { spec, status } = withStatusLogins(application);
  const state = status?.operationState;
  return (isRunning(state) ? state.progress?.destination : undefined) ?? spec?.destination ?? {};
}

/** The server of an application's cluster. If there is no such cluster, whatever its destination says. */
export function serverOf(application: Application, clusters: KnownClusters): string {
  const destination = destinationOf(application);
  const cluster = clusters.find(destination);
  return 'problem' in cluster ? destination.server || destination.name || '' : cluster.server;
}

export function invalid(message: string): ClusterAccess & { kind: 'invalid' } {
  return { kind: 'invalid', problem: { type: INVALID_SPEC, message } };
}

function blockageOf(
  { context, config }: AppReconcile,
  { probe: { state }, cluster }: ClusterCache,
): ClusterAccess | undefined {
  const skipped = context.settings.clusters().whySkipped({ server: cluster.server });
  if (skipped !== undefined) return { kind: 'blocked', problem: { type: RECONCILE_SKIPPED, message: skipped } };
  // Syncing without a setting that cannot be read could touch what it protects.
  const [unreadable] = config.problems;
  if (unreadable !== undefined) return { kind: 'blocked', problem: { type: COMPARISON_ERROR, message: unreadable } };
  if (state.kind !== 'down') return state.kind === 'asking' ? { kind: 'pending' } : undefined;
  const message = `Cluster ${cluster.name} (${cluster.server}) does not answer: ${state.cause}`;
  return { kind: 'blocked', problem: { type: CLUSTER_UNREACHABLE, message } };
}

const whyNoCluster = ({ appState }: AppReconcile): string =>
  appState.noCluster?.problem ?? 'the destination is unknown';

export function accessFor(reconcile: AppReconcile): ClusterAccess {
  const { context, appState, config } = reconcile;
  const { application } = reconcile.store;
  const { clusterCache } = appState;
  const malformed = specProblem(application.spec);
  if (!clusterCache) return invalid(malformed ?? whyNoCluster(reconcile));
  const name = application.spec.project || 'default';
  const spec = context.settings.project(name);
  if (!spec) return invalid(`project "${name}" does not exist in namespace ${context.namespace}`);

  const project = { name, spec };
  // Not even a clean-up may borrow another's project: a tenant can write the status that says what to clean up.
  const { namespace = '' } = application.metadata;
  const barred = projectAccessError(project, namespace, clusterCache.cluster, context.namespace);
  if (barred !== undefined) return invalid(barred);
  const destination = destinationOf(application);
  const subject = { ...application, spec: { ...application.spec, destination } };
  const account = impersonationFor(project, subject, clusterCache.cluster, config.requiresImpersonation);
  if (account && 'problem' in account) return invalid(account.problem);
  const problem = malformed ?? applicationProblem(project, subject, clusterCache.cluster, context.namespace);
  const blockage = blockageOf(reconcile, clusterCache);
  if (blockage) return blockage;
  const opened = {
    ...reconcile,
    clusterCache,
    project,
    tracking: trackingFor(instanceOf(application, context.namespace), destination.namespace ?? '', config.data),
    liveObjects: new LiveObjects(reconcile, clusterCache),
    writer: account ? clusterCache.api.impersonating(account.user) : clusterCache.api,
  };
  return { kind: 'open', reconcile: opened, problem: problem === undefined ? undefined : invalid(problem).problem };
}

import type { Logger } from 'pino';
import type { Application } from '../../api/application.js';
import type { IgnoreDifference } from '../../api/application-spec.js';
import type { KubeApi } from '../../kube/api.js';
import type { Clock } from '../../lib/time.js';
import type { Config } from '../../sync/config.js';
import type { UserRules } from '../../sync/health/user-rules.js';
import type { SyncObjects } from '../../sync/objects.js';
import type { Project } from '../../sync/project.js';
import type { Tracking } from '../../sync/tracking.js';
import type { Context } from '../context.js';
import type { ApplicationStore } from './application-store.js';
import type { ClusterCache } from './cluster/cache.js';
import type { LiveObjects } from './cluster/live-objects.js';
import type { EngineMetrics } from './metrics.js';
import type { RenderLimiter } from './render/limiter.js';
import type { AppState } from './state.js';

/** Milliseconds. */
export interface Timings {
  /** How long a fault must persist to count: pods that cannot start, a Degraded object, a kind that is not served. */
  degradedAfter: number;
  /** How long a cluster or a watch may be silent before statuses say so. */
  grace: number;
  /** How long an operation that no rollout supervises may wait without getting anywhere. */
  stall: number;
}

export const TIMINGS: Timings = { degradedAfter: 30_000, grace: 3000, stall: 3_600_000 };

/** What one reconcile of one Application is given. */
export interface AppReconcile {
  context: Context;
  clock: Clock;
  timings: Timings;
  renderLimiter: RenderLimiter;
  metrics: EngineMetrics;
  log: Logger;
  config: Config;
  healthRules: UserRules;
  key: string;
  /** Where its requests and renders wait their turn. */
  flow: string;
  appState: AppState;
  store: ApplicationStore;
  /** The Applications that name it as a dependency. */
  dependants(): Application[];
  /** Asks for another reconcile as soon as can be. */
  requeue(): void;
  requeueAfter(delay: number): void;
}

/** A reconcile whose project is known and whose cluster answers. */
export interface ClusterReconcile extends AppReconcile {
  clusterCache: ClusterCache;
  project: Project;
  tracking: Tracking;
  liveObjects: LiveObjects;
  /** The cluster, as the user that the project says to write as. */
  writer: KubeApi;
}

/** A reconcile that compares the cluster with one render. */
export interface DiffContext extends ClusterReconcile {
  ignoreRules: IgnoreDifference[];
  rulesKey: string;
  /** The cluster was last synced from the very inputs of this render. */
  applied: boolean;
  /** Absent for a deletion that has no hooks to render. */
  syncObjects?: SyncObjects;
}

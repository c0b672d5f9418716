import type { Application } from '../api/application.js';
import type { Retry } from '../api/application-spec.js';
import { CLUSTER_UNREACHABLE, RECONCILE_SKIPPED } from '../api/application-status.js';

/** All that a rollout needs to know of the engine that carries out its operations. */
export interface EngineTraits {
  /** Its health can lag behind a sync, so health counts only after a refresh that follows the sync. */
  healthLags: boolean;
  /** The retry policy of an application that has none. */
  defaultRetry?: Retry;
  /** It can miss a write that lands just after one of its own, and then sees it only with the next. */
  missesWrites?: boolean;
  isUnreachable(application: Application): boolean;
}

export const BUILTIN: EngineTraits = {
  healthLags: false,
  // An operation that skip-reconcile caught midway is, like one that an outage caught, tried again once that ends.
  isUnreachable: ({ status }) =>
    status?.conditions?.some(({ type }) => type === CLUSTER_UNREACHABLE || type === RECONCILE_SKIPPED) ?? false,
};

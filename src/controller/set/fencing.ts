import { FENCE } from '../../api/annotations.js';
import { ApiError, hasStatus } from '../../kube/api.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { setAnnotations } from '../../rollout/application/writes.js';
import type { History } from '../../rollout/history/history.js';
import { holdsClaim } from '../../rollout/step/slots.js';
import type { LaneReconcile, SetReconcile } from './context.js';

async function fence({ context, set, state }: SetReconcile, name: string): Promise<void> {
  const { live, reason } = state.assessmentOf(name) ?? {};
  // Whoever else took it over changed its version by doing so.
  if (reason === 'OwnedByAnother') return;
  if (live) {
    const changed = setAnnotations(live, { [FENCE]: live.metadata.resourceVersion });
    // What the server refuses us, it refuses a ticket too.
    await context.applications.update(changed).catch((error: unknown) => {
      if (!hasStatus(error, 400, 403, 422)) throw error;
    });
  } else if (await context.applications.refresh({ namespace: set.metadata.namespace, name })) {
    throw new ApiError(409, 'Conflict', `Application ${name} has been created since it was last seen`);
  }
  state.fenced.add(name);
}

/**
 * A claim lapses when its application is no longer due: skipped, say, or reverted. But its ticket may have landed
 * unseen, or may still land, from a former leader or after a time-out. So before the slot goes to another, a guarded
 * write makes sure of neither. It throws if the application has changed, and the reconcile is made again. `given` names the
 * steps in which the lane's place may go to another lane.
 */
export async function fenceLapsedClaims(
  reconcile: LaneReconcile,
  { rollouts }: History,
  { cleared, given }: { cleared: ReadonlySet<string>; given: ReadonlySet<string> },
): Promise<void> {
  const { fenced } = reconcile.state;
  const { apps } = reconcile.lane;
  const records = rollouts.flatMap(({ status }) => status?.steps ?? []);
  const lapsed = records.flatMap(({ name: step, claims = [] }) =>
    claims.filter((name) => {
      const app = apps.get(name);
      return (
        !fenced.has(name) && (given.has(step) || !holdsClaim(app, step, cleared)) && !app?.flags.includes('inFlight')
      );
    }),
  );
  await mapLimit([...new Set(lapsed)], 16, (name) => fence(reconcile, name));
}

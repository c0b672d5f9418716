import type { Application } from '../../api/application.js';
import { isSettled } from '../../api/application-state.js';
import { revisionsOf } from '../../api/source.js';
import { ticketOf } from '../../api/ticket.js';
import { sameJson } from '../../lib/json.js';
import { instant } from '../../lib/time.js';
import type { PipelineView } from '../pipeline.js';
import type { AssignedTarget } from './assessment.js';
import { statusDescribes } from './evidence.js';
import { outcomeToStore, send, WAITING } from './machine.js';
import { ticketWrite } from './repair.js';
import {
  applyUpdatePolicy,
  asGenerated,
  differs,
  newTicket,
  pinSpec,
  withAutomated,
  withoutAutomation,
} from './writes.js';

/** The revisions at which an Application without a ticket of this set is proven to run a target already. */
function runningRevisions(
  pipeline: PipelineView,
  live: Application,
  { metadata, target }: AssignedTarget,
): string[] | undefined {
  // A ticket of another UID comes from a backup of this set, and its status may not have been restored.
  const earlier = ticketOf(live);
  if (earlier?.outcome?.state === 'Healthy' && earlier.digest === target.digest) return earlier.revisions;
  const revisions = revisionsOf(live.status?.sync);
  const fresh = pipeline.desired.applications.get(metadata.name)?.target;
  const atTarget = [target, fresh].some(
    (known) => known?.digest === target.digest && sameJson(known.revisions, revisions),
  );
  if (!atTarget || live.status?.sync?.status !== 'Synced' || !isSettled(live)) return undefined;
  const wanted = asGenerated(pipeline.snapshot, live, { metadata, spec: target.spec });
  const bare = ({ spec }: Application): unknown => withAutomated(pinSpec(spec, revisions), undefined);
  return statusDescribes(live, revisions) && sameJson(bare(live), bare(wanted)) ? revisions : undefined;
}

/**
 * Takes over an Application that has no ticket of this set. One that already runs its target is pinned as it is.
 * Any other is kept from syncing by itself, and waits for its turn.
 */
export function adoptApplication(
  pipeline: PipelineView,
  live: Application,
  assigned: AssignedTarget,
  now: number,
): Application | undefined {
  const revisions = live.operation ? undefined : runningRevisions(pipeline, live, assigned);
  if (revisions) {
    const issued = newTicket(pipeline, live, { assigned, kind: 'adopted', catchUp: false }, now);
    const state = outcomeToStore(send(WAITING, { type: 'found at its target' }));
    return ticketWrite(pipeline, live, { ...issued, revisions, outcome: state && { state, at: instant(now) } }, now);
  }
  const owned = applyUpdatePolicy(pipeline.snapshot, live, undefined);
  const wanted = { ...owned, spec: withoutAutomation(owned.spec) };
  return differs(live, wanted) ? wanted : undefined;
}

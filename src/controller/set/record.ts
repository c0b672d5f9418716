/** Puts what people do on a set's record, and then announces it. The stored record is why a restart repeats nothing. */
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { toServer } from '../../api/argo-set.js';
import { controllerOf } from '../../api/object.js';
import type { RecordEntry } from '../../api/record.js';
import { APPLICATION_SETS } from '../../api/resources.js';
import { ApiError, hasStatus } from '../../kube/api.js';
import { withoutLoginsIn } from '../../lib/mask.js';
import { describeEntry } from '../../rollout/record/describe.js';
import { entriesHeldBy, entriesOfApplication } from '../../rollout/record/entries.js';
import { inOrderOfTime, isOnRecord, withEntries } from '../../rollout/record/merge.js';
import { fitSetStatus } from '../../rollout/status/size-limit.js';
import { lanesOf } from '../../rollout/step/strategy.js';
import type { Context } from '../context.js';
import { logAudit, milestoneOf } from '../notify/audit.js';
import type { SetContext } from './context.js';
import type { SetState } from './state.js';

export function noteEntries(state: SetState, entries: RecordEntry[], { found = false } = {}): void {
  for (const entry of entries) if (!state.unannounced.has(entry.id)) state.unannounced.set(entry.id, { entry, found });
}

/** The entries on a set, its Applications and its Rollouts, for a controller that has just started. */
export function findEntries(context: SetContext, set: ApplicationSet): RecordEntry[] {
  const lanesBy = lanesOf(context.resolve(set).set.spec)?.by;
  return entriesHeldBy(set, context.applicationsOf(set), context.rolloutsNamedFor(set), lanesBy);
}

/** Returns the set as it is afterwards. A record that the API server refuses holds no rollout up. */
export async function keepRecord(context: SetContext, set: ApplicationSet): Promise<ApplicationSet> {
  const { unannounced } = context.stateOf(set);
  const stored = set.status?.record;
  for (const [id, { entry, found }] of unannounced) if (found && isOnRecord(stored, entry)) unannounced.delete(id);
  if (unannounced.size === 0) return set;
  const due = [...unannounced.values()];
  // What is older than the set has come with a restore or a migration, and was announced in its time.
  const silent = due.filter(({ entry, found }) => found && entry.at < (set.metadata.creationTimestamp ?? ''));
  const entries = inOrderOfTime(due.map(({ entry }) => entry));
  // If the write lands and its reply is lost, the next reconcile finds these on the record, and must still announce them.
  for (const one of due) one.found &&= silent.includes(one);
  const status = fitSetStatus(set, withoutLoginsIn({ ...set.status, record: withEntries(stored, entries) }));
  const written = await context.sets
    .update(toServer({ ...set, status }), { subresource: 'status' })
    .catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.transient || hasStatus(error, 409)) throw error;
    });
  if (!written) return set;
  for (const entry of entries) {
    if (!unannounced.get(entry.id)?.found) context.setEvents.recorded(set, entry);
    unannounced.delete(entry.id);
  }
  return written;
}

/** An Application of no set has no record to be put on, so its entries are announced as they arrive. */
export function announceLoneEntries(
  context: Context,
  before: Application | undefined,
  after: Application | undefined,
): void {
  if (!before || !after || controllerOf(after)?.kind === APPLICATION_SETS.kind) return;
  for (const entry of entriesOfApplication(before, after, { now: context.clock.now() })) {
    logAudit(context.log, { namespace: after.metadata.namespace, ...entry });
    const reason = milestoneOf(entry);
    if (reason) context.events.record(after, { type: 'Normal', reason, message: describeEntry(entry) });
  }
}

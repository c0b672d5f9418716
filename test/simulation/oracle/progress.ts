import type { Application } from '../../../src/api/application.js';
import type { ApplicationSet } from '../../../src/api/application-set.js';
import { MAX_SKEW } from '../scenario.js';
import { MINUTE, SECOND } from '../scheduler.js';
import { releaseName, releaseOf } from '../world/manifests.js';
import type { Era } from '../world/world.js';
import { isInFlight } from './cap.js';
import { STALE, ticketOn, type Ledger } from './ledger.js';

/* Promise 6. Every wait has a reason in status, and every wait that is not for a person has a deadline. */

const LONGEST_DEADLINE = 10 * MINUTE;

function unexplained({ status }: ApplicationSet) {
  // A set that is stalled says why for all its steps at once.
  if (status?.conditions?.some((condition) => condition.type === 'Stalled' && condition.status === 'True'))
    return undefined;
  const step = status?.steps?.find(({ phase, reason }) => /Waiting|Progressing|Soaking|Failed/.test(phase) && !reason);
  if (step) return `step ${step.name} is ${step.phase}, and status gives no reason`;
  const app = status?.applicationStatus?.find((entry) => entry.status !== 'Healthy' && !entry.reason && !entry.message);
  return app && `application ${app.application} is ${app.status}, and status gives no reason`;
}

/** For each write of the set's status. What the very next reconcile explains is no wait, so it is looked at again. */
export function watchReasons({ world }: Ledger, written: ApplicationSet) {
  const { scheduler, faults } = world;
  const problem = unexplained(written);
  const look = () => {
    if (world.set?.status !== written.status) return;
    const left = faults.calmFrom > 0 ? faults.calmFrom + STALE - scheduler.now() : 0;
    if (left > 0) scheduler.after(left, look);
    else world.violate('Progress', problem!);
  };
  if (problem) scheduler.after(5 * SECOND, look);
}

/** Sees that an application does not stay in flight for longer than its deadline, counted from the last fault. */
export function watchDeadline({ world }: Ledger, started: Application) {
  const { scheduler, faults, features } = world;
  const { name, uid } = started.metadata;
  const allowed = LONGEST_DEADLINE + STALE + (features.skew ? 2 * MAX_SKEW : 0);
  const look = () => {
    const now = world.application(name);
    const ticket = ticketOn(now);
    if (now?.metadata.uid !== uid || ticket?.operationId !== ticketOn(started)!.operationId || !isInFlight(now)) return;
    if (ticket!.set !== world.set?.metadata.uid) return;
    const left = faults.calmFrom + allowed - scheduler.now();
    if (left > 0) scheduler.after(left, look);
    else world.violate('Progress', `${name} is still in flight, long after its deadline and the last fault`);
  };
  scheduler.after(allowed, look);
}

/** For a new ticket: one for a commit that a force-push removed long ago can only fail, where an equal one would not. */
export function lostPinProblem(ledger: Ledger, { metadata, spec }: Application) {
  const { repository, scheduler, faults } = ledger.world;
  const pin = spec.source!.targetRevision!;
  const since = scheduler.now() - STALE;
  const replaced = ({ tip, intent, fleet }: Era) =>
    metadata.name in fleet &&
    !repository.reaches(pin, tip) &&
    releaseName(tip, metadata.name, intent.flavour) === releaseOf(repository, spec);
  return faults.gitDownUntil < since && ledger.erasSince(since).every(replaced)
    ? `${metadata.name} got a ticket for a commit that a force-push has replaced with an equal one`
    : undefined;
}

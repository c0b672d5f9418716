import { HOLD, TICKET } from '../api/annotations.js';
import type { Application } from '../api/application.js';
import type { ApplicationSummary } from '../api/application-set-status.js';
import { unhealthyMessage } from '../api/application-state.js';
import type { ApplicationStatus } from '../api/application-status.js';
import { holdOn } from '../api/hold.js';
import { revisionsOf } from '../api/source.js';
import { ticketOf, type Ticket } from '../api/ticket.js';
import { clip, sameJson } from '../lib/json.js';
import { stateFromStatus } from '../rollout/application/assess-all-at-once.js';
import { heldBy } from '../rollout/application/assess-member.js';
import { resume, send, WAITING, type MachineState } from '../rollout/application/machine.js';
import { describeRelapse } from '../rollout/application/relapse.js';
import type { ApplicationRow, Named } from './protocol.js';
import type { NextTarget } from './target-cache.js';

type Display = Pick<MachineState, 'state'> & Pick<ApplicationRow, 'reason' | 'message' | 'since'>;

function trimStatus({
  sync,
  health,
  conditions,
  operationState,
  resources = [],
}: ApplicationStatus): ApplicationStatus {
  const differing = resources.filter(({ status }) => status === 'OutOfSync');
  const telling = differing.find(({ requiresPruning }) => !requiresPruning) ?? differing[0];
  return {
    sync: sync && { ...sync, comparedTo: undefined },
    health,
    conditions,
    operationState: operationState && { ...operationState, operation: {}, syncResult: undefined, progress: undefined },
    resources: telling && [telling],
  };
}

/** Only what a row is made from: the cache holds 10,000 of these. */
export function trimApplication({ apiVersion, kind, metadata, operation, status }: Application): Application {
  const { name, namespace, uid, resourceVersion, ownerReferences } = metadata;
  const kept = Object.entries(metadata.annotations ?? {}).filter(([key]) => key === TICKET || key === HOLD);
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, resourceVersion, ownerReferences, annotations: Object.fromEntries(kept) },
    spec: { project: '', destination: {} },
    operation: operation && {},
    status: status && trimStatus(status),
  };
}

function ticketDisplay(live: Application, ticket: Ticket): Display {
  const { kind, outcome, issuedAt, relapse, unhealthySince } = ticket;
  const stored = resume({ ...ticket, unavailableSince: undefined });
  if (relapse)
    return { ...stored, reason: relapse.reason, message: describeRelapse(relapse, live).message, since: relapse.since };
  if (unhealthySince)
    return { ...stored, reason: 'AwaitingHealth', message: unhealthyMessage(live), since: unhealthySince };
  if (outcome) return { ...stored, reason: outcome.reason, message: outcome.message ?? '', since: outcome.at };
  const operation = live.status?.operationState;
  if (!operation || kind === 'manual') {
    const reason = kind === 'manual' ? 'AwaitingManualSync' : 'AwaitingEngine';
    return { ...stored, reason, message: 'its sync has not started', since: issuedAt };
  }
  // A trimmed Application has no operation ID, so the operation that came after the ticket is taken for its own.
  const syncing = send(stored, { type: 'sync seen', ownOperationId: true, pinnedRevision: false });
  return operation.phase === 'Succeeded'
    ? { ...syncing, reason: 'AwaitingHealth', message: unhealthyMessage(live), since: issuedAt }
    : { ...syncing, reason: 'Progressing', message: operation.message ?? '', since: issuedAt };
}

export interface Known extends Named {
  set: string;
  live?: Application;
  /** What the controller says of it, if it is among those that its set's status lists. */
  listed?: ApplicationSummary;
  nextTarget?: NextTarget;
}

/** Where an application stands that its set's status has no room for. */
function unlistedDisplay({ live, nextTarget }: Known, now: number): Display {
  const hold = holdOn(live, now);
  if (hold) return { ...send(WAITING, { type: 'set aside' }), ...heldBy(hold) };
  if (nextTarget?.skipped)
    return {
      ...send(WAITING, { type: 'set aside' }),
      reason: 'Skipped',
      message: `skipped in rollout ${nextTarget.rollout}`,
    };
  const ticket = live && ticketOf(live);
  const resting = ticket === undefined || ticket.outcome?.state === 'Healthy';
  if (nextTarget && resting && nextTarget.digest !== ticket?.digest) {
    return { ...WAITING, message: `waiting for its turn in rollout ${nextTarget.rollout}` };
  }
  return live && ticket ? ticketDisplay(live, ticket) : stateFromStatus(live);
}

function displayOf(known: Known, now: number): Pick<ApplicationRow, keyof Display> {
  const { listed } = known;
  if (listed)
    return { state: listed.status, reason: listed.reason, message: listed.message, since: listed.lastTransitionTime };
  const { state, reason, message, since } = unlistedDisplay(known, now);
  return { state, reason, message, since };
}

function pinsOf(
  { live, listed, nextTarget }: Known,
  { state }: Pick<ApplicationRow, 'state'>,
): Pick<ApplicationRow, 'revisions' | 'awaited'> {
  const revisions = (live && ticketOf(live))?.revisions ?? revisionsOf(live?.status?.sync);
  const wanted = listed?.targetRevisions ?? (nextTarget && state === 'Waiting' ? nextTarget.revisions : []);
  return { revisions, awaited: wanted.length > 0 && !sameJson(wanted, revisions) ? wanted : undefined };
}

export function applicationRow(known: Known, now: number): ApplicationRow | undefined {
  const { namespace, name, set, live, listed, nextTarget } = known;
  if (!live && !listed && !nextTarget) return undefined;
  const display = displayOf(known, now);
  const ticket = live && ticketOf(live);
  return {
    namespace,
    name,
    set,
    step: (listed ?? nextTarget ?? ticket)?.step ?? '',
    lane: (listed ?? nextTarget)?.lane,
    ...display,
    message: clip(display.message, 300),
    ...pinsOf(known, display),
    version: live?.metadata.resourceVersion,
  };
}

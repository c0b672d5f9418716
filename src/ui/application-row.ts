import type { ApplicationSummary } from '../api/application-set-status.js';
import { holdOn } from '../api/hold.js';
import { ticketOf } from '../api/ticket.js';
import { clip, sameJson } from '../lib/json.js';
import { stateFromStatus } from '../rollout/application/assess-all-at-once.js';
import { heldBy } from '../rollout/application/assess-member.js';
import { send, WAITING } from '../rollout/application/machine.js';
import { retryEffect } from '../rollout/application/remedy.js';
import { HELD_DELETION } from '../rollout/status/summary.js';
import type { ApplicationRow, Named } from './protocol.js';
import type { Display, SeenApplication } from './seen-application.js';
import type { NextTarget } from './target-cache.js';

export interface Known extends Named {
  set: string;
  live?: SeenApplication;
  /** What the controller says of it, if it is among those that its set's status lists. */
  listed?: ApplicationSummary;
  nextTarget?: NextTarget;
  /** Its set no longer generates it. `held`: the deletion guard holds it. */
  leaving?: 'held' | 'due';
}

const DEPARTURES = {
  held: { reason: 'DeletionsHeld', message: HELD_DELETION },
  due: { reason: 'AwaitingDeletion', message: 'it has left the set, and is to be deleted' },
};

function awaitsItsTurn(live: SeenApplication | undefined, { digest }: NextTarget): boolean {
  const ticket = live && ticketOf(live);
  const resting = ticket === undefined || (ticket.outcome?.state === 'Healthy' && !ticket.relapse);
  return resting && digest !== ticket?.digest;
}

/** Where an application stands that its set's status has no room for. */
function unlistedDisplay({ live, nextTarget, leaving }: Known, now: number): Display {
  const hold = holdOn(live, now);
  if (hold) return { ...send(WAITING, { type: 'set aside' }), ...heldBy(hold) };
  if (live?.display.reason === 'BeingDeleted') return live.display;
  if (leaving) return { ...WAITING, ...DEPARTURES[leaving] };
  if (nextTarget?.skipped)
    return {
      ...send(WAITING, { type: 'set aside' }),
      reason: 'Skipped',
      message: `skipped in rollout ${nextTarget.rollout}`,
    };
  if (nextTarget && awaitsItsTurn(live, nextTarget)) {
    return { ...WAITING, message: `waiting for its turn in rollout ${nextTarget.rollout}` };
  }
  return live?.display ?? stateFromStatus(undefined);
}

function displayOf(known: Known, now: number): Display {
  const { listed } = known;
  if (listed)
    return { state: listed.status, reason: listed.reason, message: listed.message, since: listed.lastTransitionTime };
  const { state, reason, message, since } = unlistedDisplay(known, now);
  return { state, reason, message, since };
}

function awaitedBy({ live, listed, nextTarget }: Known): string[] | undefined {
  const ticket = live && ticketOf(live);
  const planned = nextTarget?.digest === ticket?.digest ? undefined : nextTarget;
  const wanted = listed?.targetRevisions ?? (planned ?? ticket)?.revisions ?? live?.compared ?? [];
  return wanted.length > 0 && !sameJson(wanted, live?.facts.revisions) ? wanted : undefined;
}

function marksOf(
  { live, listed, leaving }: Known,
  { state, reason }: Display,
): Pick<ApplicationRow, 'problem' | 'leaving'> {
  const isLeaving = listed ? listed.leaving : leaving !== undefined;
  return {
    problem: state === 'Waiting' || state === 'Skipped' ? live?.problem : listed?.problem,
    leaving: isLeaving || reason === 'BeingDeleted' || undefined,
  };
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
    ...marksOf(known, display),
    retry: retryEffect(ticket),
    ...(live?.facts ?? { revisions: [], images: [], charts: [] }),
    awaited: awaitedBy(known),
    version: live?.metadata.resourceVersion,
  };
}

import type { AppIndex } from '../app-index.js';
import type { AppAssessment, AppFlag, TicketRequest } from '../application/assessment.js';

/** The most tickets that a step issues in one reconcile, and so the most claims that it stores. */
export const BATCH = 64;

/** The claims of all the steps that only catch up. They share one Rollout, so together they must stay small. */
export const CATCH_UP_CLAIMS = 128;

export interface Start {
  app: AppAssessment;
  request: TicketRequest;
}

export interface Slots {
  starts: Start[];
  deletions: AppAssessment[];
  /** The names that must be on record in the Rollout before these starts are written. Absent if they are already. */
  claims?: string[];
}

export interface SlotRequest {
  step: string;
  cap: number;
  /** The names claimed in any of the set's Rollouts. */
  claimed: string[];
  /** `restore`: the step's Rollout is at a halt, so only what was deleted by hand is brought back. Absent: no tickets. */
  mode?: 'request' | 'restore';
  /** The names of the set's leavers whose deletes need nothing but a slot. */
  cleared: ReadonlySet<string>;
  /** Claim even where the cap is no limit, since a claim also holds the lane's place among those in flight. */
  alwaysClaim?: boolean;
  /** The most names to claim. Default: a batch. */
  maxClaims?: number;
}

/**
 * Chooses the applications to start, and after those the leavers to delete.
 *
 * A ticket and the cap are in different objects, so no one write guards both. Claims close that gap: a name is claimed
 * in the Rollout, guarded by its `resourceVersion`, before its ticket is written, and holds a slot from then on. A write
 * that is lost, or lands late from a former leader, can therefore only fill a slot that is already counted.
 */
export function fillSlots(apps: AppIndex, request: SlotRequest): Slots {
  const { step, cap, claimed, mode, cleared, maxClaims = BATCH } = request;
  // A pending write comes first, and changes the assessment.
  const isReady = (app: AppAssessment): boolean =>
    !app.write && (cleared.has(app.name) || (mode !== undefined && app[mode] !== undefined));
  const slotsFor = (chosen: AppAssessment[]): Slots => ({
    starts: chosen.flatMap((app) => (mode && app[mode] ? [{ app, request: app[mode] }] : [])),
    deletions: chosen.filter(({ name }) => cleared.has(name)),
  });
  const leavers = cleared.size > 0 ? apps.list(step, 'deletable').filter(({ name }) => cleared.has(name)) : [];
  const hasSlot = ({ flags }: AppAssessment): boolean => flags.includes('inFlight');
  const flags: AppFlag[] = mode === 'request' ? ['needsRetryTicket', 'needsTicket'] : ['missing'];
  const replacing = mode === 'request' ? apps.list(step, 'replacesTicket', BATCH) : [];
  const inPlace = [...replacing, ...leavers.filter(hasSlot)].filter(isReady);
  const waiting = flags.flatMap((flag) => apps.list(step, flag, BATCH + claimed.length));
  const queue = [...waiting, ...leavers.filter((leaver) => !hasSlot(leaver))].filter(isReady);
  if (
    !request.alwaysClaim &&
    cap >= apps.count(step, 'member') + apps.count(step, 'leaver') + apps.count(step, 'inFlight')
  ) {
    return slotsFor([...inPlace, ...queue].slice(0, BATCH));
  }
  const free = Math.min(BATCH, maxClaims, Math.max(0, cap - apps.count(step, 'inFlight')));
  const holders = claimed.flatMap((name) => apps.get(name) ?? []).filter((one) => holdsClaim(one, step, cleared));
  const unclaimed = queue.filter(({ name }) => !claimed.includes(name)).slice(0, Math.max(0, free - holders.length));
  return {
    ...slotsFor([...inPlace, ...holders.filter(isReady).slice(0, free), ...unclaimed]),
    claims: unclaimed.length > 0 ? [...holders, ...unclaimed].map(({ name }) => name) : undefined,
  };
}

/** A claim lapses once its application is no longer in need of a ticket. The controller then makes sure that no late write can land. */
export function holdsClaim(app: AppAssessment | undefined, step: string, cleared: ReadonlySet<string>): boolean {
  if (app?.step !== step) return false;
  const { name, flags } = app;
  const awaitsDelete = cleared.has(name) && !flags.includes('inFlight');
  return flags.includes('needsTicket') || flags.includes('needsRetryTicket') || awaitsDelete;
}

/** Writes that make an engine look at an Application again, for one with the traits `healthLags` or `missesWrites`. */
import { REFRESH } from '../../api/annotations.js';
import type { Ticket } from '../../api/ticket.js';
import { instant } from '../../lib/time.js';
import type { HealthInput } from './relapse.js';

/** How long an engine's cache gets to catch up with a sync before the confirming refresh. */
const CONFIRMATION_DELAY = 1000;
/** How long an engine gets to act on a request before it is first reminded. */
const REMINDER_DELAY = 15_000;

/** A ticket to write now, or the time to come back. */
interface Nudge {
  ticket?: Ticket;
  /** The write is to ask for a refresh too. */
  refresh?: boolean;
  wakeAt?: number;
}

/** Any write shows an engine a request that it missed. The waits double, since the engine may only be busy. */
export function reminderOf({ ticket, engine, now }: HealthInput, askedAt: number): Nudge {
  if (!engine.missesWrites) return {};
  const waited = ticket.remindedAt ? Date.parse(ticket.remindedAt) - askedAt : 0;
  const dueAt = askedAt + Math.max(REMINDER_DELAY, 2 * waited);
  return now < dueAt ? { wakeAt: dueAt } : { ticket: { ...ticket, remindedAt: instant(now) } };
}

/** The next move towards a refresh that began after the sync ended. Undefined once there has been one. */
export function confirmationOf(input: HealthInput, sync: string): Nudge | undefined {
  const { application, ticket, now } = input;
  const known = ticket.confirmation;
  if (known?.sync !== sync)
    return { ticket: { ...ticket, confirmation: { sync, seenAt: instant(now), asked: false } } };
  const askAt = Date.parse(known.seenAt) + CONFIRMATION_DELAY;
  if (known.asked)
    return application.metadata.annotations?.[REFRESH] === undefined ? undefined : reminderOf(input, askAt);
  return now < askAt
    ? { wakeAt: askAt }
    : { ticket: { ...ticket, confirmation: { ...known, asked: true } }, refresh: true };
}

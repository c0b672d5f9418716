/** What becomes of an application after its pass: when it counts as a failure again, and when that stops. */
import type { Application } from '../../api/application.js';
import type { ApplicationState } from '../../api/application-set-status.js';
import { unhealthyMessage } from '../../api/application-state.js';
import type { Relapse, Ticket } from '../../api/ticket.js';
import { clip, sameJson } from '../../lib/json.js';
import { formatDuration, instant, timestamp } from '../../lib/time.js';
import type { EngineTraits } from '../engine.js';
import { earliest } from './assessment.js';
import { hasDrifted } from './evidence.js';
import { stateAfter } from './machine.js';

/** How long Degraded must last to count. An autoscaler is often Degraded for a few seconds after a change. */
export const DEGRADED_GRACE = 15_000;
/** How long a workload may have no pod available. The only pod of a drained node is mostly back by then. */
export const UNAVAILABLE_GRACE = 30_000;
/** The unbroken health that ends a relapse. A pod that crash-loops is Ready for a moment at each start. */
export const RECOVERY_TIME = 120_000;

/** Whether each workload that wants pods has one available. */
export type Availability = { kind: 'available' | 'unknown' } | { kind: 'unavailable'; message: string };

/** What the built-in engine says. It watches the workloads anyway. */
export function reportedAvailability({ status }: Application): Availability {
  return status?.unavailable === undefined
    ? { kind: 'available' }
    : { kind: 'unavailable', message: status.unavailable };
}

export interface HealthInput {
  application: Application;
  ticket: Ticket;
  engine: EngineTraits;
  availability: Availability;
  /** The step's `progressDeadline`. */
  deadline: number;
  /** Identifies the last `retry` of its step, if there has been one. */
  retry?: string;
  now: number;
}

interface Fitness {
  state: ApplicationState;
  reason?: Relapse['reason'];
  message: string;
  /** The same object if nothing is to be written. */
  ticket: Ticket;
  wakeAt?: number;
}

type Symptoms = Pick<Ticket, 'degradedSince' | 'unavailableSince' | 'unhealthySince'>;

/** Since when each symptom has lasted, by our own clock. What is not known at this moment stays as it was. */
function symptomsOf({ application, ticket, availability, now }: HealthInput): Symptoms {
  const health = application.status?.health?.status;
  const since = (field: keyof Symptoms, present: boolean | undefined): string | undefined =>
    present === undefined ? ticket[field] : present ? (ticket[field] ?? instant(now)) : undefined;
  const unavailable = availability.kind === 'unknown' ? undefined : availability.kind === 'unavailable';
  return {
    degradedSince: since('degradedSince', health && health === 'Degraded'),
    unavailableSince: since('unavailableSince', unavailable),
    unhealthySince: since(
      'unhealthySince',
      health && health !== 'Healthy' && application.status?.childGate === undefined,
    ),
  };
}

interface Alarm {
  reason: Relapse['reason'];
  message: string;
  since: string;
  countsAt: number;
}

/** The symptoms that are present, gravest first. */
function alarmsOf({ application, availability, engine, deadline }: HealthInput, symptoms: Symptoms): Alarm[] {
  const alarm = (reason: Alarm['reason'], since: string | undefined, grace: number, message: string): Alarm[] =>
    since === undefined ? [] : [{ reason, message, since, countsAt: Date.parse(since) + grace }];
  const cause = unhealthyMessage(application);
  const outage = availability.kind === 'unavailable' ? availability.message : undefined;
  return [
    ...alarm('Degraded', symptoms.degradedSince, DEGRADED_GRACE, cause),
    ...alarm('Unavailable', symptoms.unavailableSince, UNAVAILABLE_GRACE, outage ?? cause),
    ...alarm(
      engine.isUnreachable(application) ? 'ClusterUnreachable' : 'Unhealthy',
      symptoms.unhealthySince,
      deadline,
      `not Healthy for ${formatDuration(deadline)}: ${cause}`,
    ),
  ];
}

/** A relapse keeps its beginning, and stays Degraded once it has been that. A retry that comes now is spent. */
function ongoing({ ticket: { relapse }, retry }: HealthInput, due: Alarm | undefined): Relapse | undefined {
  const graver = due && (!relapse || (due.reason === 'Degraded' && relapse.reason !== 'Degraded'));
  const cause = graver ? { reason: due.reason, message: clip(due.message, 300) } : relapse;
  return cause && { since: (relapse ?? due)?.since ?? '', reason: cause.reason, message: cause.message, retry };
}

/** The relapse of an application that is Healthy at this moment, or undefined once it is over. */
function recovering({ application, retry, now }: HealthInput, relapse: Relapse): Relapse | undefined {
  if (retry !== undefined && retry !== relapse.retry) return undefined;
  if (hasDrifted(application)) return { ...relapse, recovery: undefined };
  // It shows a break in health that came and went unseen.
  const health = application.status?.health?.lastTransitionTime ?? '';
  if (relapse.recovery?.health !== health) return { ...relapse, recovery: { since: instant(now), health } };
  return now < Date.parse(relapse.recovery.since) + RECOVERY_TIME ? relapse : undefined;
}

const isHealthy = ({ status }: Application): boolean => status?.health?.status === 'Healthy';

/** True of nearly every application, nearly always. */
function isUntroubled({ application, availability, ticket }: HealthInput): boolean {
  const noted = ticket.relapse ?? ticket.degradedSince ?? ticket.unavailableSince ?? ticket.unhealthySince;
  return noted === undefined && isHealthy(application) && availability.kind !== 'unavailable';
}

/** How a relapse reads in status, and when it ends if health holds. */
export function describeRelapse(
  { message, recovery }: Relapse,
  live: Application,
): { message: string; endsAt?: number } {
  if (hasDrifted(live)) return { message: `Healthy, but ${unhealthyMessage(live)}, after: ${message}` };
  if (!recovery) return { message };
  const endsAt = Date.parse(recovery.since) + RECOVERY_TIME;
  return { message: `Healthy again, but counts as failed until ${timestamp(endsAt)}, after: ${message}`, endsAt };
}

/** Judges a ticket whose outcome is Healthy. A relapse counts at once, and stops only when that is on record. */
export function evaluatePassed(input: HealthInput): Fitness {
  const { application, ticket, now } = input;
  if (isUntroubled(input)) return { state: 'Healthy', message: '', ticket };
  const symptoms = symptomsOf(input);
  const alarms = alarmsOf(input, symptoms);
  const due = alarms.find(({ countsAt }) => countsAt <= now);
  const well = alarms.length === 0 && isHealthy(application);
  const relapse = well ? ticket.relapse && recovering(input, ticket.relapse) : ongoing(input, due);
  const revised = { ...ticket, ...symptoms, relapse };
  const noted = sameJson(revised, ticket) ? ticket : revised;
  const nextAlarm = earliest(...alarms.map(({ countsAt }) => (countsAt > now ? countsAt : undefined)));
  const counting = relapse ?? ticket.relapse;
  if (!counting) return { state: 'Healthy', message: alarms[0]?.message ?? '', ticket: noted, wakeAt: nextAlarm };
  const { message, endsAt } = describeRelapse(counting, application);
  return {
    state: stateAfter('Healthy', { type: 'relapsed' }),
    reason: counting.reason,
    message: due?.reason === counting.reason ? due.message : message,
    ticket: noted,
    wakeAt: earliest(nextAlarm, relapse && endsAt),
  };
}

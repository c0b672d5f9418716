import type { Application } from '../../../src/api/application.js';
import { APPLICATIONS } from '../../../src/api/resources.js';
import { MINUTE } from '../scheduler.js';
import { operationIdIn, STALE, ticketOn, type Ledger } from './ledger.js';

/* Promise 3. Never more than `maxUpdate` applications of a step are in flight. */

export function isInFlight(application: Application | undefined) {
  const ticket = ticketOn(application);
  if (ticket?.kind !== 'sync') return false;
  return !ticket.outcome || operationIdIn(application!.operation) === ticket.operationId;
}

/** For the write that puts an application in flight: never more than `maxConcurrent` lanes are in flight in a step. */
export function concurrencyProblem(ledger: Ledger, { metadata: { name } }: Application) {
  const { home, scheduler, set } = ledger.world;
  const placeOf = (app: string) => ({
    lane: ledger.homeOf(app)?.spec.lane,
    step: ledger.homeOf(app)?.apps.get(app)?.step,
  });
  const own = placeOf(name);
  const others = home
    .all<Application>(APPLICATIONS)
    .filter((other) => other.metadata.name !== name && isInFlight(other) && ticketOn(other)!.set === set?.metadata.uid)
    .map(({ metadata }) => placeOf(metadata.name));
  const lanes = new Set(others.filter(({ step }) => step !== undefined && step === own.step).map(({ lane }) => lane));
  const most = Math.max(
    ...ledger.erasSince(scheduler.now() - STALE).map(({ intent }) => intent.lanes?.maxConcurrent ?? Infinity),
  );
  return !lanes.has(own.lane) && lanes.size >= most
    ? `${name} started in step ${own.step}, where lanes ${[...lanes]} had every place`
    : undefined;
}

/** For the write that puts an application in flight, and for the delete of a leaver. */
export function capProblem(ledger: Ledger, started: Application) {
  const { home, scheduler, set, features } = ledger.world;
  const own = ledger.homeOf(started.metadata.name);
  if (!own) return undefined;
  const plans = [...ledger.rollouts.values()].filter(({ spec }) => spec.lane === own.spec.lane);
  const { apps, leavers } = own;
  const stepOf = ({ metadata: { name } }: Application) => apps.get(name)?.step ?? leavers.get(name);
  // No deadline is as short as a minute.
  const isLeaving = ({ metadata: { name, deletionTimestamp } }: Application) =>
    deletionTimestamp && leavers.has(name) && !features.skew && ledger.apps[name].deletedAt > scheduler.now() - MINUTE;
  const step = stepOf(started);
  if (step === undefined) return undefined;

  const since = scheduler.now() - STALE;
  const recent = plans.filter((_, index) => (plans[index + 1]?.createdAt ?? Infinity) >= since);
  const size = Math.max(...recent.map(({ apps }) => [...apps.values()].filter((app) => app.step === step).length));
  const caps = ledger
    .stepSince(since, step)
    .map(({ maxUpdate = Infinity }) =>
      typeof maxUpdate === 'number'
        ? maxUpdate || (started.operation ? 0 : Infinity)
        : Math.max(1, Math.floor((size * parseInt(maxUpdate)) / 100)),
    );
  const flying = home
    .all<Application>(APPLICATIONS)
    .filter(
      (other) =>
        (isLeaving(other) || (isInFlight(other) && ticketOn(other)!.set === set?.metadata.uid)) &&
        stepOf(other) === step,
    );
  const cap = Math.max(...caps);
  return flying.length > cap
    ? `${flying.map(({ metadata }) => metadata.name).join(', ')} are in flight in step ${step}, whose cap is ${cap}`
    : undefined;
}

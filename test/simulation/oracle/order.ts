import type { Application } from '../../../src/api/application.js';
import type { Ticket } from '../../../src/api/ticket.js';
import { releaseName, releaseOf, SET } from '../world/manifests.js';
import { serviceOf } from '../world/repository.js';
import { viewOf, type Era } from '../world/world.js';
import { STALE, ticketOn, type Declared, type Ledger } from './ledger.js';
import { PROMPT } from './witness.js';

/* Promise 1. No application receives a commit or a spec change before every earlier step has passed on it. */

/** A newcomer passes no gates, so it must be new, and its step must have had something to release. */
function falseNewcomer(ledger: Ledger, apps: Declared['apps']) {
  for (const [app, { step, joined }] of apps) {
    if (!joined) continue;
    if (![...ledger.rollouts.get(joined.rollout)!.apps.values()].some((member) => member.step === step))
      return `${app} joins rollout ${joined.rollout}, in which step ${step} was empty`;
    const ticket = ticketOn(ledger.world.application(app));
    if (ticket && !ticket.catchUp && ticket.rollout <= joined.rollout && ticket.digest !== joined.digest)
      return `${app} is to change as a newcomer, though it has been there since rollout ${ticket.rollout}`;
  }
}

/** A plan is the one word of the controller's that the oracle uses, so it must be what people once asked for, whole. */
export function planProblem(ledger: Ledger, { spec, apps, complete }: Declared) {
  if (spec.restores !== undefined) {
    const restored = ledger.rollouts.get(spec.restores);
    const foreign = [...apps].find(([app, { release }]) => restored?.apps.get(app)?.release !== release);
    if (!restored || foreign) return `rollout ${spec.number} does not hold the plan of rollout ${spec.restores}`;
    return restored.spec.steps.map((step) => whyNotPassed(ledger, restored, step)).find(Boolean);
  }
  const { eras, features } = ledger.world;
  const fits = ({ intent }: Era, { tip }: Era) => {
    const { fleet: all, wiring } = features.gitGenerator ? tip : intent;
    // One whose row is broken stays in the lane that it had.
    const isInLane = ([app, env]: string[]) =>
      intent.lanes && env.endsWith('~') ? apps.has(app) : (intent.lanes && serviceOf(wiring, app)) === spec.lane;
    const fleet = Object.fromEntries(Object.entries(all).filter(isInLane));
    const stepOf = (app: string) => intent.steps.find(({ name }) => name === fleet[app])?.name;
    return (
      intent.steps.map(({ name }) => name).join() === spec.steps.join() &&
      (!complete || Object.keys(fleet).length === apps.size) &&
      [...apps].every(
        ([app, { frozen, step, release }]) =>
          frozen || (app in fleet && step === stepOf(app) && release === releaseName(tip, app, intent.flavour)),
      )
    );
  };
  const real = eras.findLast((ofSet) => eras.findLast((ofGit) => fits(ofSet, ofGit)));
  return real
    ? falseNewcomer(ledger, apps)
    : `the plan of rollout ${spec.number} matches no one commit and no one version of the set`;
}

function isNewIn(ledger: Ledger, rollout: Declared, app: string) {
  const { release, joined } = rollout.apps.get(app)!;
  const earlier = [...ledger.rollouts.values()].filter(({ spec }) => spec.number < rollout.spec.number);
  return (
    !joined && !earlier.some(({ apps }) => apps.get(app)?.release === release) && !ledger.apps[app].asked.has(release!)
  );
}

/** Judges by the workloads alone whether a step can have passed a Rollout by now. */
function whyNotPassed(ledger: Ledger, rollout: Declared, step: string) {
  const { number, skips = [] } = rollout.spec;
  const since = rollout.createdAt - STALE;
  const eras = ledger.erasSince(since);
  const members = [...rollout.apps].filter(
    ([app, planned]) =>
      planned.step === step &&
      !planned.frozen &&
      eras.every((era) => app in era.fleet && viewOf(era, SET).laneOf(app) === (rollout.spec.lane ?? '')),
  );
  const unproven = members.filter(([app, { release }]) => !ledger.apps[app].proven.has(release!));
  const owing = unproven.filter(
    ([app]) => ledger.apps[app].heldUntil < since && !skips.some(({ application }) => application === app),
  );
  const budget = Math.max(0, ...ledger.stepSince(since, step).map(({ maxFailures = 0 }) => maxFailures));
  const untried = owing.find(([app, { release }]) => !ledger.apps[app].ticketed.has(release!));
  const [app, planned] = untried ?? owing[budget] ?? [];
  if (app) return `step ${step} has not passed rollout ${number}: ${app} was never proven on ${planned!.release}`;

  const all = [...rollout.apps].filter(([, { step: own }]) => own === step);
  const nothing = all.every(([name, { release }]) => !ledger.apps[name].proven.has(release!));
  return nothing && members.some(([name]) => isNewIn(ledger, rollout, name))
    ? `step ${step} has not passed rollout ${number}: none of its applications was proven`
    : undefined;
}

function whyOutOfTurn(ledger: Ledger, application: Application, ticket: Ticket, release: string) {
  const app = application.metadata.name;
  const rollout = ledger.rollouts.get(ticket.rollout);
  if (!rollout) return `rollout ${ticket.rollout} does not exist`;
  const { steps, restores, approvals = [], promotions = [], lane = '' } = rollout.spec;
  const planned = rollout.apps.get(app);
  // A newcomer gets the commit that its step has released.
  const due = planned?.release ?? releaseOf(ledger.world.repository, application.spec, rollout.commit);
  if (release !== due) return `rollout ${ticket.rollout} has ${due} for it`;

  const step = (planned?.release ? planned.step : ticket.step) ?? '';
  if (promotions.some((promotion) => promotion.step === step)) return undefined;
  // An application that changes lanes during a rollback goes on with it alone.
  if (
    restores !== undefined &&
    ledger.erasSince(rollout.createdAt - STALE).some((era) => viewOf(era, SET).laneOf(app) !== lane)
  )
    return undefined;
  const order = restores === undefined ? steps : steps.toReversed();
  const earlier = step === '' ? order : order.slice(0, order.indexOf(step) + (planned?.release ? 0 : 1));
  const unpassed = earlier.map((name) => whyNotPassed(ledger, rollout, name)).find(Boolean);
  if (unpassed || !planned?.release || restores !== undefined || step === '') return unpassed;

  const gated = ledger.stepSince(rollout.createdAt - STALE, step).every(({ approval }) => approval);
  const approved = approvals.some((approval) => approval.step === step);
  return gated && !approved && isNewIn(ledger, rollout, app) ? `nobody has approved step ${step}` : undefined;
}

/** For the controller's write of a new ticket. */
export function ticketOrderProblem(ledger: Ledger, before: Application | undefined, after: Application) {
  const app = after.metadata.name;
  const [old, ticket] = [ticketOn(before), ticketOn(after)!];
  const release = releaseOf(ledger.world.repository, after.spec)!;
  if (after.spec.source!.targetRevision !== ticket.revisions[0])
    return `the spec of ${app} is not pinned to its ticket`;
  if (old?.set === ticket.set && old.rollout > ticket.rollout) {
    return `a ticket of rollout ${ticket.rollout} replaced that of rollout ${old.rollout} on ${app}`;
  }
  const why = ticket.kind === 'adopted' ? undefined : whyOutOfTurn(ledger, after, ticket, release);
  return why && `${app} got ${release} out of turn: ${why}`;
}

/** For a release that the controller puts in an Application's spec, or in a cluster. */
export function deliveryProblem({ apps }: Ledger, app: string, release: string, where: string) {
  const { ticketed, asked } = apps[app];
  return ticketed.has(release) || asked.has(release)
    ? undefined
    : `${where} got ${release}, which no ticket or person asked for`;
}

/** A step that was given a hotfix goes back only if a person asks, or if the hotfix has failed in that very step. */
export function undoneHotfixProblem(
  { rollouts, world }: Ledger,
  { spec: { number, lane, restores, cause = '' } }: Declared,
) {
  if (restores === undefined || cause.startsWith('asked for') || world.faults.blindUntil > -Infinity) return undefined;
  const own = [...rollouts.values()].filter(({ spec }) => spec.lane === lane && spec.number < number);
  const since = Math.max(restores, ...own.flatMap(({ spec }) => (spec.restores === undefined ? [] : spec.number)));
  const undone = own.find(
    ({ spec, promotedAt = Infinity }) =>
      spec.number > since &&
      !spec.abort &&
      promotedAt < world.scheduler.now() - PROMPT &&
      !cause.startsWith(`rollout ${spec.number}: step ${spec.promotions![0].step}`),
  );
  return undone && `rollout ${number} takes back by itself what was promoted in rollout ${undone.spec.number}`;
}

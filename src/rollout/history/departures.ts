/** What a new plan remembers of the applications that have left a step or the set. Without it they would leave its gates. */
import type { Application } from '../../api/application.js';
import type { Dropout, FormerStep, Leaver, Plan, PlannedApplication, StoredPlan } from '../../api/plan.js';
import { hasPassedOn, ticketOf } from '../../api/ticket.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
import { compareText } from '../../lib/json.js';
import { isOwned } from '../application/writes.js';
import type { Desired } from '../desired.js';
import type { Pipeline } from '../pipeline.js';
import { mayDelete } from '../policy.js';
import { stepByItself, stepFor, type NamedStep } from '../step/strategy.js';
import { isRollback, type History } from './history.js';
import { stepsHaveChanged } from './plan.js';

/** What a new plan is made from. */
export interface PlanningInput {
  history: History;
  /** The plan and the steps of the newest generated Rollout. */
  previous: Plan | undefined;
  previousSteps: string[] | undefined;
  steps: NamedStep[];
  desired: Desired;
  /** The lane's own Applications, by name. */
  owned: ReadonlyMap<string, Application>;
}

/** The same step among today's. Unnamed steps are numbered, so once the list has changed a name may mean another. */
function amongSteps(input: PlanningInput, former: FormerStep | undefined): FormerStep | undefined {
  if (!former || !stepsHaveChanged(input.previousSteps, input.steps)) return former;
  const step = stepFor(input.steps, former.labels) ?? input.steps.find(({ name }) => name === former.step);
  return step && { ...former, step: step.name };
}

function lastStepOf(input: PlanningInput, name: string): FormerStep | undefined {
  const { previous } = input;
  const { step, metadata, former } = previous?.applications.get(name) ?? {};
  const held = step === undefined ? undefined : { step, labels: metadata?.labels };
  return amongSteps(input, held ?? former ?? previous?.leavers.get(name)?.former);
}

function unplannedStep({ steps }: PlanningInput, live: Application): FormerStep | undefined {
  const step = stepByItself(steps, live);
  return step && { step: step.name, labels: live.metadata.labels };
}

function leaversOf(input: PlanningInput, plan: StoredPlan, planned: ReadonlySet<string>): Leaver[] {
  const { history, previous, desired, owned } = input;
  const open = new Set([...desired.applications.values()].map(({ pullRequest }) => pullRequest));
  return [...owned].flatMap(([name, live]): Leaver[] => {
    if (planned.has(name)) return [];
    const [known, entry] = [previous?.leavers.get(name), previous?.applications.get(name)];
    if (known) return [{ ...known, former: lastStepOf(input, name) }];
    if (!plan.complete || live.metadata.deletionTimestamp) return [];
    const closed = entry?.pullRequest === undefined ? desired.mayBeEmpty : !open.has(entry.pullRequest);
    const former = entry ? lastStepOf(input, name) : unplannedStep(input, live);
    return [{ name, after: history.newestGenerated?.spec.number ?? 0, former, closed: closed || undefined }];
  });
}

/** Taking a failed application out of its step proves its inputs no more than the failure did. */
async function dropoutsOf(input: PlanningInput, plan: StoredPlan): Promise<Dropout[]> {
  const { history, previous, owned } = input;
  const stepNow = new Map(plan.applications.map(({ metadata, step }) => [metadata.name, step]));
  const fresh = await mapInTurns(
    previous?.applications ?? [],
    ([name, { step, metadata, target, pullRequest }]): Dropout[] => {
      const live = owned.get(name);
      const ticket = live && ticketOf(live);
      if (step === undefined || pullRequest !== undefined || !target || !ticket) return [];
      if (hasPassedOn(ticket, target.digest)) return [];
      return [
        { name, after: history.newestGenerated?.spec.number ?? 0, former: { step, labels: metadata.labels }, target },
      ];
    },
  );
  // A step passes only when no later work reads what its dropouts left unproven, and they matter no more after that.
  const isSettled = ({ after, former }: Dropout): boolean =>
    history.rollouts.some((one) => one.spec.number > after && !isRollback(one) && history.hasPassed(one, former.step));
  return [...(previous?.dropouts ?? []).filter((dropout) => !isSettled(dropout)), ...fresh.flat()].flatMap(
    (dropout) => {
      const former = amongSteps(input, dropout.former);
      return former && former.step !== stepNow.get(dropout.name) ? [{ ...dropout, former }] : [];
    },
  );
}

function sorted<T extends { name: string }>(items: T[]): T[] | undefined {
  return items.length > 0 ? items.sort((a, b) => compareText(a.name, b.name)) : undefined;
}

export async function withDepartures(input: PlanningInput, plan: StoredPlan): Promise<StoredPlan> {
  const withFormer = (entry: PlannedApplication): PlannedApplication =>
    entry.step === undefined ? { ...entry, former: lastStepOf(input, entry.metadata.name) } : entry;
  const planned = new Set(plan.applications.map(({ metadata }) => metadata.name));
  return {
    ...plan,
    applications: await mapInTurns(plan.applications, withFormer),
    leavers: sorted(leaversOf(input, plan, planned)),
    dropouts: sorted(await dropoutsOf(input, plan)),
  };
}

/**
 * Whether the leavers alone call for a new Rollout. A leaver that no plan lists could never be deleted. And a set that
 * may no longer delete has to drop its list, which a pass would otherwise authorise without an approval.
 */
export function leaversHaveChanged({ snapshot, history, plans, apps, observed }: Pipeline): boolean {
  const { newest } = history;
  // After an abort or a rollback, only a change of the sources may bring that plan back.
  if (!newest || history.isHalted) return false;
  const plan = plans.get(newest.spec.number);
  if (mayDelete(snapshot.set.spec)) return apps.total('unlisted') > 0;
  return [...(plan?.leavers.keys() ?? [])].some((name) => {
    const live = observed.applicationNamed(name);
    return live !== undefined && isOwned(snapshot, live);
  });
}

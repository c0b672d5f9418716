import { CONFIRM_DELETION } from '../api/annotations.js';
import { confirmationOn, type ApplicationSet } from '../api/application-set.js';
import type { Rollout } from '../api/rollout.js';
import { someOf } from '../lib/lists.js';
import { isApproved, recordOf, type History } from '../rollout/history/history.js';
import { describeHeld } from '../rollout/record/entries.js';
import { stepsOf, type NamedStep } from '../rollout/step/strategy.js';
import type { CommandClient } from './client.js';
import { chooseLane, inLane, laneNamed, lanesChosen, lanesIn, type LaneChoice, type LaneView } from './lanes.js';
import { verdictOf } from './verdict.js';

/* Each command returns a sentence that says what it did, or throws one that says why it did nothing. */

export interface Rolling {
  /** As it reads with its RolloutStrategy. */
  set: ApplicationSet;
  steps: NamedStep[];
  rollouts: Rollout[];
  lanes: LaneView[];
  /** Why its RolloutStrategy cannot be used. It then has no steps. */
  problem?: string;
}

export async function rollingSet(commands: CommandClient, name: string): Promise<Rolling> {
  const { set, problem } = await commands.resolve((await commands.set(name)).object);
  const steps = stepsOf(set.spec);
  if (!steps) throw new Error(`set ${name} has no RollingSync strategy, so it has no rollouts`);
  const rollouts = await commands.rollouts(set);
  return { set, steps, rollouts, lanes: lanesIn(set, rollouts), problem };
}

const numbers = (rollouts: Rollout[]): string =>
  someOf(
    rollouts.map(({ spec }) => String(spec.number)),
    20,
  );

export function stepNamed({ set, steps, problem }: Rolling, name: string | undefined): NamedStep {
  const step = steps.find((known) => known.name === name);
  if (step) return step;
  throw new Error(
    problem ??
      `set ${set.metadata.name} has no step "${name}"; its steps are ${steps.map((known) => known.name).join(', ')}`,
  );
}

/** The lane and the step that a command names, or else the only ones that wait for the given reasons. */
function chooseStep(rolling: Rolling, choice: StepChoice, reasons: string[]): { lane: LaneView; step: NamedStep } {
  const { step: name } = choice;
  const waitingIn = ({ set }: LaneView): string[] =>
    (set.status?.steps ?? []).filter(({ reason }) => reasons.includes(reason ?? '')).map((step) => step.name);
  if (name !== undefined) stepNamed(rolling, name);
  const lane = chooseLane(rolling, choice, (one) => waitingIn(one).some((step) => step === (name ?? step)));
  const waiting = waitingIn(lane);
  if (name === undefined && waiting.length !== 1) {
    throw new Error(
      waiting.length === 0
        ? 'no step waits for that; name one with --step'
        : `steps ${waiting.join(', ')} all wait; choose one with --step`,
    );
  }
  return { lane, step: stepNamed(rolling, name ?? waiting[0]) };
}

export interface StepChoice extends LaneChoice {
  step?: string;
  reason?: string;
}

/** The Rollouts that an approval for a step may name. */
export function approvable(history: History, step: string): Rollout[] {
  const next = history.next(step);
  const awaiting = next && !isApproved(next, step) && recordOf(next, step).phase === 'Waiting' ? [next] : [];
  return [...new Set([...history.offered(step), ...awaiting])];
}

/** Binds a step to one Rollout that its predecessor has passed. */
export async function approve(commands: CommandClient, name: string, choice: StepChoice): Promise<string> {
  const rolling = await rollingSet(commands, name);
  const { lane, step } = chooseStep(rolling, choice, ['AwaitingApproval']);
  const { history } = lane;
  if (!step.approval) throw new Error(`step ${step.name} needs no approval`);
  const candidates = approvable(history, step.name);
  const chosen = candidates.filter(({ spec }) => choice.rollout === undefined || spec.number === choice.rollout);
  const [rollout] = chosen;
  if (!rollout) {
    const others = candidates.length > 0 ? `it can take ${numbers(candidates)}` : 'no rollout waits for it';
    throw new Error(
      `${choice.rollout === undefined ? 'nothing to approve for' : `rollout ${choice.rollout} is not on offer to`} step ${step.name}: ${others}`,
    );
  }
  if (chosen.length > 1)
    throw new Error(`step ${step.name} can take rollouts ${numbers(chosen)}; choose one with --rollout`);
  const approval = { step: step.name, ...(await commands.signature(choice.reason)) };
  await commands.command(rollout, (current) =>
    isApproved(current, step.name) ? {} : { approvals: [...(current.spec.approvals ?? []), approval] },
  );
  return `step ${step.name} approved for rollout ${rollout.spec.number}${inLane(rolling.set, lane.name)} by ${approval.by}`;
}

/** Shortens a step's soak, or lets it start outside its windows, for one Rollout. */
export async function expedite(
  commands: CommandClient,
  name: string,
  choice: StepChoice & { soak?: string; ignoreWindows?: boolean },
): Promise<string> {
  const { soak, ignoreWindows } = choice;
  if (soak === undefined && !ignoreWindows)
    throw new Error('say what to ease: --soak DURATION, --ignore-windows, or both');
  const rolling = await rollingSet(commands, name);
  const {
    lane,
    step: { name: step },
  } = chooseStep(rolling, choice, ['Soaking', 'WindowClosed']);
  const { history } = lane;
  const rollout =
    choice.rollout === undefined ? (history.next(step) ?? history.newest) : history.numbered(choice.rollout);
  const isAhead = rollout && history.isAlive(rollout) && !history.hasPassed(rollout, step);
  // The deletes that a pass has authorised still wait for the step's windows.
  const deletes = ignoreWindows && rollout?.spec.deletes && rollout === history.released(step);
  if (!rollout || !(isAhead || deletes)) throw new Error(`step ${step} has no such rollout ahead of it`);
  const entry = { step, soak, ignoreWindows, ...(await commands.signature(choice.reason)) };
  await commands.command(rollout, ({ spec }) => ({ expedites: [...(spec.expedites ?? []), entry] }));
  return `step ${step} expedited for rollout ${rollout.spec.number}${inLane(rolling.set, lane.name)} by ${entry.by}`;
}

/** Ends one Rollout, or every unfinished one. */
export async function abort(commands: CommandClient, name: string, choice: Omit<StepChoice, 'step'>): Promise<string> {
  const rollouts = lanesChosen(await rollingSet(commands, name), choice).flatMap(({ history }) =>
    history.rollouts.filter(
      (rollout) => history.isAlive(rollout) && rollout.spec.number === (choice.rollout ?? rollout.spec.number),
    ),
  );
  if (rollouts.length === 0)
    throw new Error(
      choice.rollout === undefined
        ? `set ${name} has no unfinished rollout`
        : `rollout ${choice.rollout} is not under way`,
    );
  const signature = await commands.signature(choice.reason);
  // Oldest first, or a step would turn to an older Rollout in between.
  for (const rollout of rollouts)
    await commands.command(rollout, ({ spec }) => (spec.abort ? {} : { abort: signature }));
  return `aborted rollout ${numbers(rollouts)}; applications stay as they are`;
}

/** Confirms exactly the deletions that are held now, in one lane or in all. */
export async function confirmDeletion(
  commands: CommandClient,
  name: string,
  { lane, reason }: Pick<StepChoice, 'lane' | 'reason'> = {},
): Promise<string> {
  const found = await commands.set(name);
  const held = found.object.status?.heldDeletions;
  if (!held) throw new Error(`set ${name} holds no deletion`);
  const confirm = async (value: string): Promise<void> => {
    const detail = lane === undefined ? describeHeld(held) : undefined;
    const entry = await commands.entryFor({ action: 'confirm-deletion', reason, lane, detail });
    await commands.annotateSigned(found, entry, () => ({ [CONFIRM_DELETION]: value }));
  };
  if (lane !== undefined) {
    const { set } = laneNamed(found.object, lanesIn(found.object, await commands.rollouts(found.object)), lane);
    if (verdictOf(set).reason !== 'DeletionsHeld')
      throw new Error(`set ${name} holds no deletion${inLane(found.object, lane)}`);
    const { token, lanes } = confirmationOn(found.object);
    if (token !== held.token || lanes) {
      const all = new Set([...(token === held.token ? (lanes ?? []) : []), lane]);
      await confirm(`${held.token}:${[...all].join(',')}`);
    }
    return `confirmed the held deletions${inLane(found.object, lane)}, and those of no other lane`;
  }
  await confirm(held.token);
  const more = held.count > held.applications.length ? ` and ${held.count - held.applications.length} more` : '';
  return `confirmed the deletion of ${held.count} applications: ${held.applications.join(', ')}${more}`;
}

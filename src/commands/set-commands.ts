import { CONFIRM_DELETION, PAUSED } from '../api/annotations.js';
import type { ApplicationSet } from '../api/application-set.js';
import type { Rollout } from '../api/rollout.js';
import { isApproved, recordOf, type History } from '../rollout/history/history.js';
import { stepsOf, type NamedStep } from '../rollout/step/strategy.js';
import type { CommandClient } from './client.js';

/* Each command returns a sentence that says what it did, or throws one that says why it did nothing. */

export interface Rolling {
  set: ApplicationSet;
  steps: NamedStep[];
  history: History;
}

export async function rollingSet(commands: CommandClient, name: string): Promise<Rolling> {
  const { object: set } = await commands.set(name);
  const steps = stepsOf(set.spec);
  if (!steps) throw new Error(`set ${name} has no RollingSync strategy, so it has no rollouts`);
  return { set, steps, history: await commands.history(set) };
}

const numbers = (rollouts: Rollout[]): string => rollouts.map(({ spec }) => spec.number).join(', ');

export async function pause(commands: CommandClient, name: string, reason?: string): Promise<string> {
  await rollingSet(commands, name);
  const { by } = await commands.signature();
  await commands.annotate(await commands.set(name), PAUSED, `by ${by}${reason ? `, ${reason}` : ''}`);
  return `set ${name} paused: running operations finish, and no new one starts`;
}

export async function resume(commands: CommandClient, name: string): Promise<string> {
  const found = await commands.set(name);
  if (found.object.metadata.annotations?.[PAUSED] === undefined) return `set ${name} is not paused`;
  await commands.annotate(found, PAUSED, null);
  return `set ${name} resumed`;
}

/** The step that a command names, or else the only one that waits for the given reasons. */
function chooseStep({ set, steps }: Rolling, name: string | undefined, reasons: string[]): NamedStep {
  const waiting = (set.status?.steps ?? [])
    .filter(({ reason }) => reasons.includes(reason ?? ''))
    .map((step) => step.name);
  if (name === undefined && waiting.length !== 1) {
    throw new Error(
      waiting.length === 0
        ? 'no step waits for that; name one with --step'
        : `steps ${waiting.join(', ')} all wait; choose one with --step`,
    );
  }
  const step = steps.find((known) => known.name === (name ?? waiting[0]));
  if (!step)
    throw new Error(
      `set ${set.metadata.name} has no step "${name}"; its steps are ${steps.map((known) => known.name).join(', ')}`,
    );
  return step;
}

export interface StepChoice {
  step?: string;
  rollout?: number;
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
  const { history } = rolling;
  const step = chooseStep(rolling, choice.step, ['AwaitingApproval']);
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
  return `step ${step.name} approved for rollout ${rollout.spec.number} by ${approval.by}`;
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
  const { history } = rolling;
  const step = chooseStep(rolling, choice.step, ['Soaking', 'WindowClosed']).name;
  const rollout =
    choice.rollout === undefined ? (history.next(step) ?? history.newest) : history.numbered(choice.rollout);
  const isAhead = rollout && history.isAlive(rollout) && !history.hasPassed(rollout, step);
  // The deletes that a pass has authorised still wait for the step's windows.
  const deletes = ignoreWindows && rollout?.spec.deletes && rollout === history.released(step);
  if (!rollout || !(isAhead || deletes)) throw new Error(`step ${step} has no such rollout ahead of it`);
  const entry = { step, soak, ignoreWindows, ...(await commands.signature(choice.reason)) };
  await commands.command(rollout, ({ spec }) => ({ expedites: [...(spec.expedites ?? []), entry] }));
  return `step ${step} expedited for rollout ${rollout.spec.number} by ${entry.by}`;
}

/** Raises the attempt of what has failed, in the Rollout that each step with failures stands on. */
export async function retry(commands: CommandClient, name: string): Promise<string> {
  const { set, history } = await rollingSet(commands, name);
  const failing = (set.status?.steps ?? []).filter(
    ({ phase, failed, unreachable }) => phase === 'Failed' || failed + unreachable > 0,
  );
  const rollouts = new Set(
    failing.flatMap((step) => {
      const taken = history.taken(step.name);
      return taken && (taken === history.next(step.name) || taken === history.released(step.name)) ? [taken] : [];
    }),
  );
  if (rollouts.size === 0) throw new Error(`set ${name} has no failure in a rollout that can go on`);
  for (const rollout of rollouts) await commands.command(rollout, ({ spec }) => ({ retries: (spec.retries ?? 0) + 1 }));
  return `retrying what failed in rollout ${numbers([...rollouts])}`;
}

/** Ends one Rollout, or every unfinished one. */
export async function abort(commands: CommandClient, name: string, choice: Omit<StepChoice, 'step'>): Promise<string> {
  const { history } = await rollingSet(commands, name);
  const rollouts = history.rollouts.filter(
    (rollout) => history.isAlive(rollout) && rollout.spec.number === (choice.rollout ?? rollout.spec.number),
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

/** Confirms exactly the deletions that are held now. */
export async function confirmDeletion(commands: CommandClient, name: string): Promise<string> {
  const found = await commands.set(name);
  const held = found.object.status?.heldDeletions;
  if (!held) throw new Error(`set ${name} holds no deletion`);
  await commands.annotate(found, CONFIRM_DELETION, held.token);
  const more = held.count > held.applications.length ? ` and ${held.count - held.applications.length} more` : '';
  return `confirmed the deletion of ${held.count} applications: ${held.applications.join(', ')}${more}`;
}

/** Gives a step a Rollout that earlier steps have not passed. */
import type { Rollout } from '../api/rollout.js';
import { refKey } from '../rollout/desired.js';
import { History, isRollback, recordOf, stepsBefore } from '../rollout/history/history.js';
import { revivable } from '../rollout/history/revival.js';
import { describeLane } from '../rollout/pipeline.js';
import type { NamedStep } from '../rollout/step/strategy.js';
import { changesOf, type StepChanges } from './changes.js';
import type { CommandClient } from './client.js';
import { chooseLane, inLane, type LaneChoice, type LaneView } from './lanes.js';
import { rollingSet, stepNamed } from './set-commands.js';

export interface PromotionPreview {
  rollout: Rollout;
  step: NamedStep;
  /** Present if it was aborted or rolled back: the number of the lane's newest Rollout. */
  after?: number;
  /** The earlier steps that have not passed it, or have degraded since, and how each stands. */
  bypassed: { step: string; state: string }[];
  /** What the step last passed. */
  released?: Rollout;
  /** The Rollouts in between, whose changes the step gets with this one. Oldest first. */
  carried: Rollout[];
  /** What the pins tell without a controller: abbreviated commits in between, newest first, and whether there are `more`. */
  commits: { known: string[]; more: boolean };
  /** Only the applications, if the controller has not worked out the rest. */
  changes: StepChanges;
}

/** Why a step cannot be given a Rollout. */
function objectionTo(history: History, rollout: Rollout, step: string): string | undefined {
  const { number, steps } = rollout.spec;
  const taken = history.taken(step)?.spec.number ?? 0;
  if (isRollback(rollout)) return `rollout ${number} is a rollback, which waits for no approval`;
  if (rollout === revivable(history)) return steps.includes(step) ? undefined : `rollout ${number} has no step ${step}`;
  if (history.isAborted(rollout)) return `rollout ${number} was aborted or rolled back; promote a newer one`;
  if (history.hasPassed(rollout, step)) return `step ${step} has passed rollout ${number} already`;
  if (taken > number)
    return `step ${step} has taken rollout ${taken}, and never goes back to an older one; use fleetstep rollback`;
  return history.isAlive(rollout) && steps.includes(step)
    ? undefined
    : `rollout ${number} has been superseded; promote a newer one`;
}

function bypassedBy(history: History, rollout: Rollout, step: string): PromotionPreview['bypassed'] {
  return stepsBefore(rollout, step).flatMap((name) => {
    const { phase, message, relapse, startedAt } = recordOf(rollout, name);
    if (history.hasPassed(rollout, name))
      return relapse ? { step: name, state: `degraded since it passed: ${relapse}` } : [];
    return { step: name, state: startedAt ? `${phase}${message ? `: ${message}` : ''}` : 'not started' };
  });
}

function commitsBetween(released: Rollout | undefined, { spec }: Rollout): PromotionPreview['commits'] {
  const spans = (spec.pins ?? []).flatMap(({ ancestors = [], ...pin }) => {
    const from = released?.spec.pins?.find((one) => refKey(one) === refKey(pin))?.revision;
    if (from === undefined || from === pin.revision || ancestors.length === 0) return [];
    const end = ancestors.findIndex((ancestor) => from.startsWith(ancestor));
    return { known: end < 0 ? ancestors : ancestors.slice(0, end), more: end < 0 };
  });
  return { known: spans.flatMap(({ known }) => known), more: spans.some(({ more }) => more) };
}

const latestIn = (history: History): Rollout | undefined => revivable(history) ?? history.newest;

/** What a promotion would do. It reads the cluster alone. */
export async function previewPromotion(
  commands: CommandClient,
  name: string,
  choice: LaneChoice & { step: string },
): Promise<PromotionPreview> {
  const rolling = await rollingSet(commands, name);
  const { set } = rolling;
  const step = stepNamed(rolling, choice.step);
  const isAhead = ({ history }: LaneView): boolean => {
    const latest = latestIn(history);
    return latest !== undefined && !objectionTo(history, latest, step.name);
  };
  const { history, name: lane } = chooseLane(rolling, choice, isAhead);
  const rollout = choice.rollout === undefined ? latestIn(history) : history.numbered(choice.rollout);
  if (!rollout) throw new Error(`set ${name} has no rollout ${choice.rollout ?? 'yet'}${inLane(set, lane)}`);
  const objection = objectionTo(history, rollout, step.name);
  if (objection) throw new Error(`cannot promote: ${objection}`);
  const released = history.released(step.name);
  const from = released?.spec.restores ?? released?.spec.number ?? 0;
  const isBetween = ({ spec }: Rollout): boolean => spec.number > from && spec.number < rollout.spec.number;
  return {
    rollout,
    step,
    after: history.isAborted(rollout) ? history.newest?.spec.number : undefined,
    bypassed: bypassedBy(history, rollout, step.name),
    released,
    carried: history.rollouts.filter((one) => isBetween(one) && !isRollback(one)),
    commits: commitsBetween(released, rollout),
    changes: await changesOf(commands, set, { history, rollout, step: step.name }),
  };
}

/** Promotes the Rollout that was previewed, so that what happens is what was shown. */
export async function requestPromotion(
  commands: CommandClient,
  { rollout, step, after }: PromotionPreview,
  reason: string,
): Promise<string> {
  if (reason.trim() === '') throw new Error('a promotion needs a reason, for the record');
  const promotion = { step: step.name, ...(await commands.signature()), reason, after };
  await commands.command(rollout, (current) => {
    const history = new History([current]);
    const objection =
      after === undefined && history.isAborted(current)
        ? `rollout ${current.spec.number} has just been aborted or rolled back; run the command again`
        : objectionTo(history, current, step.name);
    if (objection) throw new Error(`cannot promote: ${objection}`);
    const { promotions = [] } = current.spec;
    const repeated = promotions.some((one) => one.step === step.name && one.after === after);
    return repeated ? {} : { promotions: [...promotions, promotion] };
  });
  const { number, lane } = rollout.spec;
  return `rollout ${number} promoted to step ${step.name}${lane ? ` in ${describeLane(lane)}` : ''} by ${promotion.by}`;
}

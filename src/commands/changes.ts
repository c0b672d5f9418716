/** Reads what a step would receive. It needs no source, and no right beyond those of the chart's viewer. */
import type { Application } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import type { Changes } from '../api/changes.js';
import { holdOn } from '../api/hold.js';
import { laneOfRollout } from '../api/rollout.js';
import { ticketOf } from '../api/ticket.js';
import { readChanges } from '../controller/changes/store.js';
import { someOf } from '../lib/lists.js';
import { hasDrifted } from '../rollout/application/evidence.js';
import {
  defaultOffer,
  isTaken,
  MAX_DESCRIBED,
  predecessorsOf,
  receivable,
  type Offer,
} from '../rollout/changes/offers.js';
import { cutChanges } from '../rollout/changes/size.js';
import {
  basisOf,
  isRecordOf,
  namesIn,
  outlineChanges,
  subjectsAhead,
  type AffectedApplication,
} from '../rollout/changes/subjects.js';
import { isComplete } from '../rollout/changes/summary.js';
import { UNPINNED } from '../rollout/desired.js';
import { isSkipped, stepsGuarding } from '../rollout/history/history.js';
import type { CommandClient } from './client.js';
import { chooseLane, hasLanes, lanesChosen, type LaneChoice } from './lanes.js';
import { rollingSet, stepNamed } from './set-commands.js';

/** In characters, for the list of applications that stands in for an answer. */
const OUTLINE_ROOM = 256 * 1024;

export interface StepChanges {
  set: string;
  /** Present in a set with lanes. */
  lane?: string;
  step: string;
  rollout: number;
  /** The Rollout that the step had passed before. */
  released?: number;
  /** The step has started the Rollout, so this is what it was given, and not what is left to do. */
  taken: boolean;
  /** False while the controller has no answer for the present state. `changes` then names only the applications. */
  described: boolean;
  /** Whether the controller is going to have one. */
  expected: boolean;
  /** Nothing is cut, and every application was compared. */
  complete: boolean;
  /** What else bears on it at this moment. */
  remarks: string[];
  changes: Changes;
}

function offerRemarks(offer: Offer): string[] {
  const { history, rollout, step } = offer;
  const { number } = rollout.spec;
  if (isTaken(offer)) return [];
  const ahead = stepsGuarding(rollout, step).find((earlier) => !history.hasPassed(rollout, earlier));
  const newer = history.offered(step).at(-1)?.spec.number ?? 0;
  return [
    ...(history.isAborted(rollout)
      ? [`rollout ${number} was aborted or rolled back, so only a promotion brings it`]
      : []),
    ...(ahead && !history.isAborted(rollout) ? [`it is not on offer yet: step ${ahead} has not passed it`] : []),
    ...(newer > number ? [`rollout ${newer} is newer, and on offer too`] : []),
  ];
}

/** These change too often to be stored. */
function subjectRemarks({ rollout }: Offer, subjects: AffectedApplication[], now: number): string[] {
  const about = (remark: string, test: (subject: AffectedApplication) => unknown): string[] => {
    const names = subjects.filter(test).map(({ metadata }) => metadata.name);
    return names.length > 0 ? [`${remark}: ${someOf(names, 10)}`] : [];
  };
  const isEdited = ({ live, target, before }: AffectedApplication): unknown =>
    target && live && before.length === 1 && ticketOf(live)?.outcome?.state === 'Healthy' && hasDrifted(live);
  return [
    ...about('held, and changed only once the hold ends', ({ live }) => holdOn(live, now)),
    ...about('skipped in this rollout', ({ metadata }) => isSkipped(rollout, metadata.name)),
    ...about('left between two revisions by a sync, and so compared with both', ({ before }) => before.length > 1),
    ...about('changed in the cluster, which the sync also undoes', isEdited),
  ];
}

type Described = Pick<StepChanges, 'described' | 'remarks' | 'changes'>;

async function changesAhead(commands: CommandClient, set: ApplicationSet, offer: Offer): Promise<Described> {
  const [stored, plan] = await Promise.all([readChanges(commands.api, offer), commands.plan(set, offer.rollout)]);
  const applications = await commands.applicationsBeside(set);
  const named = (name: string): Application | undefined => applications.get(name);
  const current = stored?.basis === (await basisOf(set, offer, namesIn(offer, plan), named)) ? stored : undefined;
  const subjects = await subjectsAhead(offer, plan, named);
  const unpinned = subjects.length > 0 ? (set.status?.warnings ?? []).filter((one) => one.startsWith(UNPINNED)) : [];
  return {
    described: current !== undefined,
    remarks: [...offerRemarks(offer), ...subjectRemarks(offer, subjects, commands.clock.now()), ...unpinned],
    changes: current?.changes ?? cutChanges(outlineChanges(subjects), OUTLINE_ROOM),
  };
}

async function changesBehind(commands: CommandClient, offer: Offer): Promise<Described> {
  const stored = await readChanges(commands.api, offer);
  const record = stored && isRecordOf(stored, offer) ? stored : undefined;
  return { described: record !== undefined, remarks: [], changes: record?.changes ?? outlineChanges([]) };
}

export async function changesOf(commands: CommandClient, set: ApplicationSet, offer: Offer): Promise<StepChanges> {
  const { history, rollout, step } = offer;
  const taken = isTaken(offer);
  const { taken: predecessor, released } = predecessorsOf(offer);
  const found = await (taken ? changesBehind(commands, offer) : changesAhead(commands, set, offer));
  const isNext = rollout === history.next(step) && (!taken || predecessor !== undefined);
  return {
    set: set.metadata.name,
    lane: hasLanes(set) ? laneOfRollout(rollout) : undefined,
    step,
    rollout: rollout.spec.number,
    released: released?.spec.number,
    taken,
    expected: isNext || receivable(history, step).slice(0, MAX_DESCRIBED).includes(rollout),
    complete: found.described && isComplete(found.changes),
    ...found,
  };
}

/** Undefined if no Rollout is named, and none is on its way to the step. */
export async function stepChanges(
  commands: CommandClient,
  name: string,
  choice: LaneChoice & { step: string },
): Promise<StepChanges | undefined> {
  const rolling = await rollingSet(commands, name);
  const { set } = rolling;
  const { name: step } = stepNamed(rolling, choice.step);
  const fitting = lanesChosen(rolling, choice).filter(({ history }) => defaultOffer(history, step));
  if (fitting.length === 0 && choice.rollout === undefined) return undefined;
  const missing = new Error(
    `set ${name} has no rollout ${choice.rollout}${choice.lane ? ` in lane ${choice.lane}` : ''}`,
  );
  if (choice.rollout !== undefined && !rolling.rollouts.some(({ spec }) => spec.number === choice.rollout))
    throw missing;
  const { history } = chooseLane(rolling, choice, (lane) => fitting.includes(lane));
  const rollout = choice.rollout === undefined ? defaultOffer(history, step) : history.numbered(choice.rollout);
  if (!rollout) throw missing;
  const offer = { history, rollout, step };
  if (!isTaken(offer) && !receivable(history, step).includes(rollout))
    throw new Error(
      `step ${step} has not taken rollout ${rollout.spec.number}, and no longer can: it was superseded or aborted`,
    );
  return changesOf(commands, set, offer);
}

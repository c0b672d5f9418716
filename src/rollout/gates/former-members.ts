/** A change of lanes passes no gate: the applications that stood before a step still do, until they have had their turn. */
import type { FormerMember, Target } from '../../api/plan.js';
import { hasPassedOn, type Ticket } from '../../api/ticket.js';
import type { AssignedTarget } from '../application/assessment.js';
import { targetCandidatesFor } from '../application/targets.js';
import { isRollback, stepsGuarding } from '../history/history.js';
import { InputEvidence, type Reader } from '../history/input-evidence.js';
import { commandFor, describeLane, type LaneStep, type Pipeline } from '../pipeline.js';
import { unlessNothingChanges } from './consent.js';
import { cycleMessage } from './dependency-cycle.js';
import type { Gate, StepInput, Wait } from './gate.js';
import { changeOf } from './inputs.js';

type Standing =
  /** Its step, in the lane that it is in now, has yet to pass the change that it was parted with. */
  | ({ kind: 'awaited'; name: string } & LaneStep)
  /** That step has passed, perhaps within its budget, or the application has left it. */
  | { kind: 'reader'; reader: Reader };

/** Whether its own lane has released to it the change that it was parted with, or else what has come since. */
function hasHadItsTurn(
  theirs: Pipeline,
  released: AssignedTarget,
  { name, after, target }: FormerMember,
  isNewest: boolean,
): boolean {
  const rollout = theirs.history.numbered(released.rollout);
  if (!rollout || released.target.digest === target?.digest) return rollout !== undefined;
  // A fix or a revert speaks only for the Rollout that has it too.
  if (!isNewest || isRollback(rollout)) return false;
  if (released.target.digest === theirs.desired.applications.get(name)?.target?.digest) return true;
  return released.rollout > after && !theirs.plans.get(released.rollout)?.applications.get(name)?.frozen;
}

function asReader(name: string, target: Target, ticket: Ticket | undefined, left: boolean): Standing {
  const [verdict, fate] = left
    ? (['left', 'has left the step without passing'] as const)
    : (['unproven', 'has not passed'] as const);
  return {
    kind: 'reader',
    reader: { name, target, verdict: hasPassedOn(ticket, target.digest) ? 'passed' : verdict, fate },
  };
}

function standingOf({ pipeline, rollout, step }: StepInput, member: FormerMember): Standing[] {
  const { name, target } = member;
  const earlier = stepsGuarding(rollout, step.name);
  const theirs = pipeline.observed.pipelineOf(name);
  const app = theirs?.apps.get(name);
  if (!theirs || !app?.flags.includes('member') || !earlier.includes(app.step))
    return target && earlier.includes(member.step) && app?.step !== step.name
      ? [asReader(name, target, app?.ticket, true)]
      : [];
  const released = targetCandidatesFor(theirs, name, app.ticket)?.released;
  const isNewest = rollout.spec.number === pipeline.history.newest?.spec.number;
  return released && hasHadItsTurn(theirs, released, member, isNewest)
    ? [asReader(name, released.target, app.ticket, false)]
    : [{ kind: 'awaited', name, lane: theirs.lane, step: app.step }];
}

const promotion = ({ pipeline, step }: StepInput): string =>
  `${commandFor(pipeline, 'promote')} --step ${step.name} --reason TEXT`;

function turnWait(input: StepInput, awaited: ({ name: string } & LaneStep)[]): Wait | undefined {
  const { pipeline, step } = input;
  const tangled = awaited.find((one) => pipeline.observed.stepAwaits(one, { lane: pipeline.lane, step: step.name }));
  const first = tangled ?? awaited[0];
  if (!first) return undefined;
  const [own, theirs] = [
    `step ${step.name} of ${describeLane(pipeline.lane)}`,
    `step ${first.step} of ${describeLane(first.lane)}`,
  ];
  const who = `${first.name}, which came before it until the lanes changed`;
  if (!tangled) return { reason: 'AwaitingFormerLane', message: `${who}, has not passed in ${theirs}` };
  // To go on would pass a gate, and to wait would be to wait for ever, so a person decides.
  return {
    reason: 'DependencyCycle',
    message: cycleMessage(`${own} → ${who} → ${theirs} → its dependencies → ${own}`),
    action: promotion(input),
  };
}

/** A pass within the budget proves nothing about what this step would get, and neither does leaving. */
function proofWait(input: StepInput, readers: Reader[]): Wait | undefined {
  const { pipeline, step } = input;
  const evidence = new InputEvidence(readers);
  for (const { name, ticket } of pipeline.apps.list(step.name, 'work')) {
    const { next, released } = targetCandidatesFor(pipeline, name, ticket) ?? {};
    const found = next && evidence.objectionTo(changeOf(pipeline, name, next.target, released?.target), () => true);
    if (!found) continue;
    const message = `${found.input} is unproven: ${found.reader.name} came before this step until the lanes changed, reads it and ${found.reader.fate}`;
    return { reason: 'InputUnproven', message, action: promotion(input) };
  }
  return undefined;
}

export function formerMembersOf({ plans, history }: Pipeline): FormerMember[] | undefined {
  return plans.get(history.newestGenerated?.spec.number ?? 0)?.formerMembers;
}

export const formerMembersGate: Gate = {
  guards: ['start', 'update'],
  check(input) {
    const members = formerMembersOf(input.pipeline);
    if (!members || isRollback(input.rollout)) return undefined;
    const standings = members.flatMap((member) => standingOf(input, member));
    const awaited = standings.flatMap((one) => (one.kind === 'awaited' ? one : []));
    const readers = standings.flatMap((one) => (one.kind === 'reader' ? one.reader : []));
    return unlessNothingChanges(input, turnWait(input, awaited) ?? proofWait(input, readers));
  },
};

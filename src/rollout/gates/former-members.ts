/** A change of lanes passes no gate: the applications that stood before a step still do, until they have had their turn. */
import type { FormerMember } from '../../api/plan.js';
import { hasPassedOn } from '../../api/ticket.js';
import type { AssignedTarget } from '../application/assessment.js';
import { targetCandidatesFor } from '../application/targets.js';
import { isRollback, stepsGuarding } from '../history/history.js';
import { InputEvidence, type Reader } from '../history/input-evidence.js';
import { commandFor, describeLane, type Pipeline } from '../pipeline.js';
import { unlessNothingChanges } from './consent.js';
import { cycleMessage } from './dependency-cycle.js';
import type { Gate, StepInput, Wait } from './gate.js';

interface Standing {
  name: string;
  lane: string;
  step: string;
  /** Absent until its step, in the lane that it is in now, has passed the change that it was parted with. */
  reader?: Reader;
}

/** Whether its own lane has released to it the change that it was parted with, or else what has come since. */
function hasHadItsTurn(
  theirs: Pipeline,
  released: AssignedTarget,
  { name, after, digest }: FormerMember,
  isNewest: boolean,
): boolean {
  const rollout = theirs.history.numbered(released.rollout);
  if (!rollout || released.target.digest === digest) return rollout !== undefined;
  // A fix or a revert speaks only for the Rollout that has it too.
  if (!isNewest || isRollback(rollout)) return false;
  if (released.target.digest === theirs.desired.applications.get(name)?.target?.digest) return true;
  return released.rollout > after && !theirs.plans.get(released.rollout)?.applications.get(name)?.frozen;
}

function standingOf({ pipeline: { observed, history }, rollout }: StepInput, member: FormerMember): Standing[] {
  const { name } = member;
  const theirs = observed.pipelineOf(name);
  const app = theirs?.apps.get(name);
  const candidates =
    theirs && app?.flags.includes('member') ? targetCandidatesFor(theirs, name, app.ticket) : undefined;
  if (!theirs || !app || !candidates) return [];
  const place = { name, lane: theirs.lane, step: app.step };
  const { released } = candidates;
  if (!released || !hasHadItsTurn(theirs, released, member, rollout.spec.number === history.newest?.spec.number))
    return [place];
  const passed = hasPassedOn(app.ticket, released.target.digest) || (app.ticket?.rollout ?? 0) > released.rollout;
  return [{ ...place, reader: { name, target: released.target, verdict: passed ? 'passed' : 'unproven', fate: '' } }];
}

/** Its step may have passed within its budget, which proves nothing about what this step would get. */
function unprovenAmong({ pipeline, step }: StepInput, standings: Standing[]): Standing | undefined {
  const evidence = new InputEvidence(standings.flatMap(({ reader }) => reader ?? []));
  for (const { name, ticket } of pipeline.apps.list(step.name, 'work')) {
    const { next, released } = targetCandidatesFor(pipeline, name, ticket) ?? {};
    const found =
      next && evidence.objectionTo({ target: next.target, known: released ? [released.target] : [] }, () => true);
    if (found) return standings.find(({ reader }) => reader === found.reader);
  }
  return undefined;
}

/** To go on would pass a gate, and to wait would be to wait for ever, so a person decides. */
function cycleWith({ pipeline, step }: StepInput, { name, lane, step: theirs }: Standing): Wait {
  const own = `step ${step.name} of ${describeLane(pipeline.lane)}`;
  const path = `${own} → ${name}, which came before it until the lanes changed → step ${theirs} of ${describeLane(lane)} → its dependencies → ${own}`;
  return {
    reason: 'DependencyCycle',
    message: cycleMessage(path),
    action: `${commandFor(pipeline, 'promote')} --step ${step.name} --reason TEXT`,
  };
}

export const formerMembersGate: Gate = {
  guards: ['start', 'update'],
  check(input) {
    const { pipeline, step, rollout } = input;
    const { formerMembers } = pipeline.plans.get(pipeline.history.newestGenerated?.spec.number ?? 0) ?? {};
    if (!formerMembers || isRollback(rollout)) return undefined;
    const earlier = stepsGuarding(rollout, step.name);
    const standings = formerMembers
      .flatMap((member) => standingOf(input, member))
      .filter((one) => one.lane !== pipeline.lane && earlier.includes(one.step));
    const own = { lane: pipeline.lane, step: step.name };
    const tangled = standings.find((one) => !one.reader && pipeline.observed.stepAwaits(one, own));
    if (tangled) return unlessNothingChanges(input, cycleWith(input, tangled));
    const awaited = standings.find(({ reader }) => !reader) ?? unprovenAmong(input, standings);
    if (!awaited) return undefined;
    const message = `${awaited.name} of step ${awaited.step} came before it until the lanes changed, and has not passed in ${describeLane(awaited.lane)}`;
    return unlessNothingChanges(input, { reason: 'AwaitingFormerLane', message });
  },
};

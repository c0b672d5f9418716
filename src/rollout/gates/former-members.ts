/** A change of lanes passes no gate: the applications that stood before a step still do, until they have had their turn. */
import type { FormerMember } from '../../api/plan.js';
import { hasPassedOn } from '../../api/ticket.js';
import { targetCandidatesFor } from '../application/targets.js';
import { isRollback, stepsGuarding } from '../history/history.js';
import { InputEvidence, type Reader } from '../history/input-evidence.js';
import { describeLane, type Pipeline } from '../pipeline.js';
import { unlessNothingChanges } from './consent.js';
import type { Gate, StepInput } from './gate.js';

interface Standing {
  name: string;
  lane: string;
  step: string;
  /** Absent until its step, in the lane that it is in now, has passed the change that it was parted with. */
  reader?: Reader;
}

function standingOf({ observed }: Pipeline, { name, after, digest }: FormerMember): Standing[] {
  const theirs = observed.pipelineOf(name);
  const app = theirs?.apps.get(name);
  const candidates =
    theirs && app?.flags.includes('member') ? targetCandidatesFor(theirs, name, app.ticket) : undefined;
  if (!theirs || !app || !candidates) return [];
  const place = { name, lane: theirs.lane, step: app.step };
  const { released } = candidates;
  const rollout = released && theirs.history.numbered(released.rollout);
  if (
    !released ||
    !rollout ||
    (released.target.digest !== digest && (released.rollout <= after || isRollback(rollout)))
  )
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

export const formerMembersGate: Gate = {
  guards: ['start', 'update'],
  check(input) {
    const { pipeline, step, rollout } = input;
    const { formerMembers } = pipeline.plans.get(pipeline.history.newestGenerated?.spec.number ?? 0) ?? {};
    if (!formerMembers || isRollback(rollout)) return undefined;
    const earlier = stepsGuarding(rollout, step.name);
    const standings = formerMembers
      .flatMap((member) => standingOf(pipeline, member))
      .filter((one) => one.lane !== pipeline.lane && earlier.includes(one.step));
    const awaited = standings.find(({ reader }) => !reader) ?? unprovenAmong(input, standings);
    if (!awaited) return undefined;
    const message = `${awaited.name} of step ${awaited.step} came before it until the lanes changed, and has not passed in ${describeLane(awaited.lane)}`;
    return unlessNothingChanges(input, { reason: 'AwaitingFormerLane', message });
  },
};

import type { Plan, PlannedApplication } from '../../api/plan.js';
import type { Rollout } from '../../api/rollout.js';
import { hasPassedOn } from '../../api/ticket.js';
import type { Board } from '../app-index.js';
import type { Standing } from '../application/assessment.js';
import { joinedTogether } from '../application/newcomers.js';
import { releasedFor } from '../application/targets.js';
import { isRollback } from '../history/history.js';
import { Evidence, type Change, type Reader } from '../history/input-evidence.js';
import { membersOf } from '../history/plan.js';
import type { Situation } from '../snapshot.js';
import type { Wait } from './gate.js';

interface Scene {
  situation: Situation;
  board: Board;
  step: { name: string };
  rollout: Rollout;
}

function fateOf(standing: Standing | undefined): string {
  if (!standing?.marks.includes('member')) return 'has left the set';
  if (standing.state === 'Skipped') return standing.reason === 'Held' ? 'is held' : 'was skipped';
  return standing.state === 'Failed' ? 'has failed' : 'has not passed';
}

function remedyFor(standing: Standing | undefined, { spec }: Rollout): string | undefined {
  if (!standing?.marks.includes('member')) return undefined;
  if (standing.reason === 'Held') return `fleetstep unhold ${standing.name}`;
  return standing.state === 'Failed' ? `fleetstep retry ${spec.set}` : undefined;
}

function readerOf({ situation, board, step, rollout }: Scene, { metadata, target }: PlannedApplication): Reader[] {
  const { name } = metadata;
  const standing = board.get(name);
  if (!target) return [];
  if (standing?.marks.includes('frozen')) return [{ name, target, verdict: 'frozen', fate: 'is frozen' }];
  const { ticket, marks = [] } = standing ?? {};
  const passed =
    ticket?.digest === target.digest
      ? hasPassedOn(ticket, target.digest) && !marks.includes('relapsed')
      : // It has gone on to a newer target, after the pass that has judged this one.
        situation.history.hasPassed(rollout, step.name) && (ticket?.rollout ?? 0) > rollout.spec.number;
  const unreachable = marks.includes('Unreachable');
  return [{ name, target, verdict: passed ? 'passed' : 'unproven', unreachable, fate: fateOf(standing) }];
}

/** The applications of later steps to which a plan is new, in the order of their steps. */
export function* laterWork({ situation, board, step, rollout }: Scene): Generator<[PlannedApplication, Change]> {
  const plan = situation.plans.get(rollout.spec.number);
  const { steps } = rollout.spec;
  for (const later of plan ? steps.slice(steps.indexOf(step.name) + 1) : []) {
    for (const entry of membersOf(plan as Plan, later)) {
      const { target, metadata } = entry;
      const ticket = board.get(metadata.name)?.ticket;
      if (!target || (ticket?.kind === 'adopted' && ticket.digest === target.digest)) continue;
      const released = releasedFor(situation, entry, ticket)?.target;
      if (released?.digest !== target.digest) yield [entry, { target, known: released ? [released] : [] }];
    }
  }
}

/**
 * A failure within the budget proves nothing. A step keeps a Rollout from the later steps while their work reads a
 * changed input that some of its own applications read, and none has passed on. `suspect` narrows who may object.
 */
export function inputGate(scene: Scene, suspect: (name: string) => boolean = () => true): Wait | undefined {
  const { situation, board, step, rollout } = scene;
  const plan = situation.plans.get(rollout.spec.number);
  if (!plan || isRollback(rollout) || rollout.spec.steps.at(-1) === step.name) return undefined;
  const dropouts = (plan.dropouts ?? []).filter(({ former }) => former.step === step.name);
  const readers = [
    ...membersOf(plan, step.name).flatMap((entry) => readerOf(scene, entry)),
    ...dropouts.map(({ name, target }): Reader => {
      const verdict = hasPassedOn(board.get(name)?.ticket, target.digest) ? 'passed' : 'left';
      return { name, target, verdict, fate: 'has left the step without passing' };
    }),
  ];
  if (!readers.some(({ name, verdict }) => verdict !== 'passed' && suspect(name))) return undefined;
  const evidence = new Evidence(readers);
  for (const [entry, change] of laterWork(scene)) {
    // A newcomer waits for those that joined with it by itself, so a dead new cluster holds up no other.
    // One that a person has moved to a later step answers to that step's gates, and is no witness against itself.
    const counts = ({ name }: Reader): boolean =>
      suspect(name) && name !== entry.metadata.name && !joinedTogether(situation, entry, plan.applications.get(name));
    const unproven = evidence.objectionTo(change, counts);
    if (!unproven) continue;
    const { input, reader } = unproven;
    return {
      reason: reader.verdict === 'frozen' ? 'Frozen' : 'InputUnproven',
      message: `${input} is unproven: ${reader.name} reads it and ${reader.fate}, and ${entry.metadata.name} of step ${entry.step} would get it`,
      action: remedyFor(board.get(reader.name), rollout),
    };
  }
  return undefined;
}

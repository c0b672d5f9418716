import type { Plan, PlannedApplication, Target } from '../../api/plan.js';
import { hasPassedOn } from '../../api/ticket.js';
import type { AppAssessment } from '../application/assessment.js';
import { joinedTogether } from '../application/newcomers.js';
import { remedyFor } from '../application/remedy.js';
import { releasedTargetOf } from '../application/targets.js';
import { isRollback } from '../history/history.js';
import { InputEvidence, type Reader, type TargetChange } from '../history/input-evidence.js';
import { membersOf } from '../history/plan.js';
import type { Pipeline } from '../pipeline.js';
import type { Gate, StepInput, Wait } from './gate.js';

type InputScope = Pick<StepInput, 'pipeline' | 'step' | 'rollout'>;

function fateOf(app: AppAssessment | undefined): string {
  if (!app?.flags.includes('member')) return 'has left the set';
  if (app.state === 'Skipped') return app.reason === 'Held' ? 'is held' : 'was skipped';
  return app.state === 'Failed' ? 'has failed' : 'has not passed';
}

function readerOf({ pipeline, step, rollout }: InputScope, { metadata, target }: PlannedApplication): Reader[] {
  const { name } = metadata;
  const app = pipeline.apps.get(name);
  if (!target) return [];
  if (app?.flags.includes('frozen')) return [{ name, target, verdict: 'frozen', fate: 'is frozen' }];
  const { ticket, flags = [] } = app ?? {};
  const passed =
    ticket?.digest === target.digest
      ? hasPassedOn(ticket, target.digest) && !flags.includes('relapsed')
      : // It has a newer ticket by now, so the step's pass of this Rollout speaks for it.
        pipeline.history.hasPassed(rollout, step.name) && (ticket?.rollout ?? 0) > rollout.spec.number;
  const unreachable = flags.includes('Unreachable');
  return [{ name, target, verdict: passed ? 'passed' : 'unproven', unreachable, fate: fateOf(app) }];
}

/** A target as a change: from what has been released to an application, or else from what it has a ticket for. */
export function changeOf({ plans, apps }: Pipeline, name: string, target: Target, released?: Target): TargetChange {
  if (released) return { target, known: [released] };
  const ticket = apps.get(name)?.ticket;
  const planned = ticket && [...plans.values()].map(({ applications }) => applications.get(name)?.target);
  return { target, known: [], runs: planned?.find((one) => one?.digest === ticket?.digest) };
}

/** The applications of later steps to which a plan is new, in the order of their steps. */
export function* laterWork({ pipeline, step, rollout }: InputScope): Generator<[PlannedApplication, TargetChange]> {
  const plan = pipeline.plans.get(rollout.spec.number);
  const { steps } = rollout.spec;
  for (const later of plan ? steps.slice(steps.indexOf(step.name) + 1) : []) {
    for (const entry of membersOf(plan as Plan, later)) {
      const { target, metadata } = entry;
      const ticket = pipeline.apps.get(metadata.name)?.ticket;
      if (!target || (ticket?.kind === 'adopted' && ticket.digest === target.digest)) continue;
      const released = releasedTargetOf(pipeline, entry, ticket)?.target;
      if (released?.digest !== target.digest) yield [entry, changeOf(pipeline, metadata.name, target, released)];
    }
  }
}

/**
 * A failure within the budget proves nothing. A step keeps a Rollout from the later steps while their work reads a
 * changed input that some of its own applications read, and none has passed on. `suspect` narrows who may object.
 */
export function unprovenInput(input: InputScope, suspect: (name: string) => boolean = () => true): Wait | undefined {
  const { pipeline, step, rollout } = input;
  const plan = pipeline.plans.get(rollout.spec.number);
  if (!plan || isRollback(rollout) || rollout.spec.steps.at(-1) === step.name) return undefined;
  const dropouts = (plan.dropouts ?? []).filter(({ former }) => former.step === step.name);
  const readers = [
    ...membersOf(plan, step.name).flatMap((entry) => readerOf(input, entry)),
    ...dropouts.map(({ name, target }): Reader => {
      const verdict = hasPassedOn(pipeline.apps.get(name)?.ticket, target.digest) ? 'passed' : 'left';
      return { name, target, verdict, fate: 'has left the step without passing' };
    }),
  ];
  if (!readers.some(({ name, verdict }) => verdict !== 'passed' && suspect(name))) return undefined;
  const evidence = new InputEvidence(readers);
  for (const [entry, change] of laterWork(input)) {
    // A newcomer waits for those that joined with it by itself, so a dead new cluster holds up no other.
    // An application that was moved to a later step goes through that step's gates, and cannot block itself.
    const counts = ({ name }: Reader): boolean =>
      suspect(name) &&
      name !== entry.metadata.name &&
      !joinedTogether(pipeline.clusters, entry, plan.applications.get(name));
    const unproven = evidence.objectionTo(change, counts);
    if (!unproven) continue;
    const { reader } = unproven;
    const app = pipeline.apps.get(reader.name);
    return {
      reason: reader.verdict === 'frozen' ? 'Frozen' : 'InputUnproven',
      message: `${unproven.input} is unproven: ${reader.name} reads it and ${reader.fate}, and ${entry.metadata.name} of step ${entry.step} would get it`,
      action: remedyFor(pipeline, app?.flags.includes('member') ? [app] : []),
    };
  }
  return undefined;
}

export const inputGate: Gate = { guards: ['pass'], check: (input) => ({ wait: unprovenInput(input) }) };

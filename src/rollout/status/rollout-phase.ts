import type { Rollout, RolloutPhase, RolloutStatus, StepRecord } from '../../api/rollout.js';
import { timestamp } from '../../lib/time.js';
import { isPromoted, stepsGuarding, type History } from '../history/history.js';

function endIfSuperseded(history: History, rollout: Rollout, record: StepRecord): StepRecord {
  if (record.phase === 'Passed') return record;
  const ended = (phase: 'Aborted' | 'Superseded'): StepRecord => ({ ...record, phase, yielding: undefined });
  if (history.isAborted(rollout)) return ended('Aborted');
  const overtaken = [...stepsGuarding(rollout, record.name), record.name].some(
    (step) => !history.hasPassed(rollout, step) && (history.taken(step)?.spec.number ?? 0) > rollout.spec.number,
  );
  if (overtaken || !history.isAlive(rollout)) return ended('Superseded');
  // An earlier step has moved on, but a promotion has come since.
  return record.phase === 'Superseded' && isPromoted(rollout, record.name) ? { ...record, phase: 'Waiting' } : record;
}

function phaseOf(steps: StepRecord[]): RolloutPhase {
  const phases = new Set(steps.map(({ phase }) => phase));
  if (phases.has('Aborted')) return 'Aborted';
  if (phases.has('Failed')) return 'Failed';
  if (phases.has('Waiting') || phases.has('Progressing') || phases.has('Soaking')) return 'Progressing';
  return phases.has('Superseded') ? 'Superseded' : 'Completed';
}

/** A Rollout's status once its steps have these records: steps that moved on are Superseded, and its phase follows. */
export function statusWith(history: History, rollout: Rollout, records: StepRecord[], now: number): RolloutStatus {
  if (rollout.status?.finishedAt) return { ...rollout.status, steps: records };
  const steps = records.map((record) => endIfSuperseded(history, rollout, record));
  const phase = phaseOf(steps);
  return { phase, steps, finishedAt: phase === 'Progressing' || phase === 'Failed' ? undefined : timestamp(now) };
}

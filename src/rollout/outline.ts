/**
 * Assessing a whole fleet takes too long to do at every event. So assessments see only an outline of their pipeline,
 * without what changes all the time, and are all made again exactly when that outline differs. To let an assessment
 * read something more, add it here: it is then compared too.
 */
import { SET_UID } from '../api/annotations.js';
import type { Plan } from '../api/plan.js';
import type { Rollout, StepRecord } from '../api/rollout.js';
import { hasEnded, History } from './history/history.js';
import { progressOf, type PipelineView } from './pipeline.js';
import { stepsOf } from './step/strategy.js';

export interface Outline extends Pick<PipelineView, 'snapshot' | 'lane' | 'projects' | 'clusters' | 'desired'> {
  rollouts: Rollout[];
  /** By step name: the number of its next Rollout. */
  next: Record<string, number | undefined>;
  plans: [number, Plan][];
}

/** Its spec, whether it has ended, and which steps have started or passed it. */
function outlineRollout({ apiVersion, kind, metadata, spec, status }: Rollout): Rollout {
  const steps = (status?.steps ?? []).flatMap(({ name, phase, startedAt }): StepRecord[] =>
    phase === 'Passed' || startedAt ? [{ name, startedAt, phase: phase === 'Passed' ? phase : 'Progressing' }] : [],
  );
  return {
    apiVersion,
    kind,
    metadata: { name: metadata.name, annotations: { [SET_UID]: metadata.annotations?.[SET_UID] ?? '' } },
    spec,
    status: { phase: hasEnded(status?.phase) ? status.phase : 'Progressing', steps },
  };
}

export function outlineOf({
  snapshot,
  lane,
  projects,
  clusters,
  desired,
  history,
  steps,
  plans,
}: PipelineView): Outline {
  const { apiVersion, kind, metadata, spec } = snapshot.set;
  const { name, namespace, uid } = metadata;
  return {
    snapshot: { ...snapshot, set: { apiVersion, kind, metadata: { name, namespace, uid }, spec } },
    lane,
    projects,
    clusters,
    desired,
    rollouts: history.rollouts.map(outlineRollout),
    next: Object.fromEntries([...steps].map(([step, { next }]) => [step, next?.spec.number])),
    plans: [...plans],
  };
}

export function viewOf({ rollouts, next, plans, ...rest }: Outline): Omit<PipelineView, 'observed'> {
  const history = new History(rollouts);
  const steps = stepsOf(rest.snapshot.set.spec) ?? [];
  return { ...rest, ...progressOf(history, steps, (step) => history.numbered(next[step] ?? 0)), plans: new Map(plans) };
}

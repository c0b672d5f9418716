import { kindKey, type KindAnswers, type Target, type Targets } from '../../../sync/objects.js';
import type { Judging } from '../compare/drift.js';
import type { ClusterPass } from '../context.js';
import { PENDING, type Advance, type Run } from './attempt.js';

/** A pass that carries a run forward. */
export interface Work extends ClusterPass {
  run: Run;
  judging: Judging;
  /** Absent for a deletion that has no hooks to render. */
  targets?: Targets;
  answers: KindAnswers;
  /** Stores the run's progress and the inventory. Nothing that must not be repeated or forgotten precedes it. */
  checkpoint(): Promise<void>;
}

/** Why an object cannot be read or written yet, if it cannot. */
export function obstacleTo(work: Work, target: Target): Advance | undefined {
  const { run, clock, timings, objects } = work;
  const name = kindKey(target.ref);
  const answer = work.answers.get(name);
  if (answer?.kind === 'served') {
    const readiness = objects.readiness({ ...target, resource: answer.resource });
    if (readiness.kind === 'unknown') return { kind: 'wait', message: `Waiting: ${readiness.cause}` };
    return readiness.kind === 'pending' ? PENDING : undefined;
  }
  const since = run.work.unserved.get(name) ?? clock.now();
  if (answer?.kind === 'absent') run.work.unserved.set(name, since);
  const waited = clock.now() - since;
  work.later(answer?.kind === 'absent' && waited < 5000 ? 250 : 2000);
  if (answer?.kind === 'unknown') return { kind: 'wait', message: `Waiting: kind ${name} is unknown: ${answer.cause}` };
  // A kind that the application has used before is more likely missing from discovery than from the cluster.
  const used = [...work.inventory.values()].some(({ ref, uid }) => uid !== undefined && kindKey(ref) === name);
  const message = `kind ${name} is unknown: the cluster does not serve it`;
  if (used || waited < timings.patience) return { kind: 'wait', message: `Waiting: ${message}` };
  return { kind: 'fail', message: `${target.ref.kind} ${target.ref.name} cannot be applied: ${message}` };
}

/** Starts every watch that the objects need, and gives the gravest obstacle. */
export function obstacleAmong(work: Work, targets: readonly Target[]): Advance | undefined {
  const samples = new Map(targets.map((target) => [`${kindKey(target.ref)} ${target.ref.namespace}`, target]));
  const obstacles = [...samples.values()].flatMap((target) => obstacleTo(work, target) ?? []);
  return obstacles.find(({ kind }) => kind === 'fail') ?? obstacles.find(({ kind }) => kind === 'wait') ?? obstacles[0];
}

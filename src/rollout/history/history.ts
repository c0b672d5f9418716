import { SET_UID } from '../../api/annotations.js';
import { laneOfRollout, type Rollout, type RolloutPhase, type StepRecord } from '../../api/rollout.js';
import { sameJson } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';

export const isRollback = (rollout: Rollout): boolean => rollout.spec.restores !== undefined;

export function recordOf(rollout: Rollout, step: string): StepRecord {
  return rollout.status?.steps.find(({ name }) => name === step) ?? { name: step, phase: 'Waiting' };
}

/** The steps that must pass a Rollout before this one may take it, nearest last. A rollback runs backwards. */
export function stepsBefore(rollout: Rollout, step: string): string[] {
  const order = isRollback(rollout) ? rollout.spec.steps.toReversed() : rollout.spec.steps;
  return order.slice(0, Math.max(0, order.indexOf(step)));
}

export function isPromoted(rollout: Rollout, step: string): boolean {
  return rollout.spec.promotions?.some((promotion) => promotion.step === step) ?? false;
}

/** The steps that have a say in whether this one gets a Rollout. After a promotion there are none. */
export function stepsGuarding(rollout: Rollout, step: string): string[] {
  return isPromoted(rollout, step) ? [] : stepsBefore(rollout, step);
}

/** The record of an earlier step that has gone over its budget since it passed this Rollout. */
export function degradedEarlierStep(rollout: Rollout, step: string): StepRecord | undefined {
  const earlier = stepsGuarding(rollout, step).map((name) => recordOf(rollout, name));
  return earlier.find(({ relapse }) => relapse !== undefined);
}

/** A promotion stands for the step's approval. */
export function isApproved(rollout: Rollout, step: string): boolean {
  return isPromoted(rollout, step) || (rollout.spec.approvals?.some((approval) => approval.step === step) ?? false);
}

export function isSkipped(rollout: Rollout | undefined, name: string): boolean {
  return rollout?.spec.skips?.some(({ application }) => application === name) ?? false;
}

/** How many applications were failed, held or skipped when their steps passed. */
export function leftBehind({ status }: Rollout): number {
  const counts = (status?.steps ?? []).flatMap((record) => record.counts ?? []);
  return counts.reduce((sum, { failed, unreachable, skipped }) => sum + failed + unreachable + skipped, 0);
}

export const hasEnded = (phase: RolloutPhase | undefined): phase is 'Completed' | 'Superseded' | 'Aborted' =>
  phase === 'Completed' || phase === 'Superseded' || phase === 'Aborted';

/** The Rollouts of one lane, and what follows from their numbers and records alone. */
export class History {
  /** Oldest first. */
  readonly rollouts: readonly Rollout[];
  readonly #lastRollback: number;
  readonly #lastRestart: number;

  constructor(rollouts: readonly Rollout[]) {
    this.rollouts = rollouts.toSorted((a, b) => a.spec.number - b.spec.number);
    this.#lastRollback = this.rollouts.findLast(isRollback)?.spec.number ?? 0;
    this.#lastRestart = this.rollouts.findLast(({ spec }) => spec.supersedes)?.spec.number ?? 0;
  }

  get newest(): Rollout | undefined {
    return this.rollouts.at(-1);
  }

  get newestGenerated(): Rollout | undefined {
    return this.rollouts.findLast((rollout) => !isRollback(rollout));
  }

  get completed(): Rollout[] {
    return this.rollouts.filter(({ status }) => status?.phase === 'Completed');
  }

  /** It was aborted or rolled back, and stays as it is until its sources change. */
  get isHalted(): boolean {
    const { newest } = this;
    return newest !== undefined && (isRollback(newest) || this.isAborted(newest));
  }

  /** A person's request for a rollback that no Rollout has answered yet. */
  get rollbackRequest(): Rollout | undefined {
    return this.rollouts.findLast(({ spec }) => spec.rollback && spec.number >= this.#lastRollback);
  }

  numbered(number: number): Rollout | undefined {
    return this.rollouts.find(({ spec }) => spec.number === number);
  }

  /** Whether the set had this UID when it made one of these Rollouts. */
  wasMadeBy(uid: string): boolean {
    return this.rollouts.some(({ metadata }) => metadata.annotations?.[SET_UID] === uid);
  }

  /** A rollback aborts all that is unfinished just by existing, so no crash can come between the two. */
  isAborted({ spec, status }: Rollout): boolean {
    if (hasEnded(status?.phase)) return status?.phase === 'Aborted';
    return spec.abort !== undefined || spec.number < this.#lastRollback;
  }

  /** Some step may still work on it. */
  isAlive(rollout: Rollout): boolean {
    return !hasEnded(rollout.status?.phase) && !this.isAborted(rollout) && rollout.spec.number >= this.#lastRestart;
  }

  /** An abort voids a Rollout's passes. */
  hasPassed(rollout: Rollout, step: string): boolean {
    return recordOf(rollout, step).phase === 'Passed' && !this.isAborted(rollout);
  }

  released(step: string): Rollout | undefined {
    return this.rollouts.findLast((rollout) => this.hasPassed(rollout, step));
  }

  /** The newest Rollout that a step has started. It never goes back to an older one. */
  taken(step: string): Rollout | undefined {
    return this.rollouts.findLast((rollout) => recordOf(rollout, step).startedAt !== undefined);
  }

  /** The Rollouts that a step has not started, and that every step before it has passed or a person has promoted. Oldest first. */
  offered(step: string): Rollout[] {
    const taken = this.taken(step)?.spec.number ?? 0;
    return this.rollouts.filter(
      (rollout) =>
        rollout.spec.number > taken &&
        rollout.spec.steps.includes(step) &&
        this.isAlive(rollout) &&
        stepsGuarding(rollout, step).every((earlier) => this.hasPassed(rollout, earlier)),
    );
  }

  /**
   * The Rollout that a step works on or waits to start. It keeps the one that it has started unless it is yielding,
   * or a newer one is promoted; otherwise it takes the newest on offer, or the newest that a person has approved for it.
   */
  next(step: string): Rollout | undefined {
    const taken = this.taken(step);
    const held = taken && this.isAlive(taken) && recordOf(taken, step).phase !== 'Passed' ? taken : undefined;
    const offered = this.offered(step);
    if (held && !recordOf(held, step).yielding && !offered.some((rollout) => isPromoted(rollout, step))) return held;
    // An approval must not bind a step to a Rollout that it may not start, or the fix would never reach it.
    const mayStart = (rollout: Rollout): boolean =>
      isPromoted(rollout, step) || !(degradedEarlierStep(rollout, step) ?? recordOf(rollout, step).yielding);
    const approved = offered.findLast((rollout) => isApproved(rollout, step) && mayStart(rollout));
    return approved ?? offered.at(-1) ?? held;
  }

  /** The Rollouts that hold some application's released target, newest first. Steps that are gone count too. */
  releases(): Rollout[] {
    const since = this.completed.at(-1)?.spec.number ?? 0;
    const steps = new Set(this.rollouts.flatMap(({ spec }) => (spec.number >= since ? spec.steps : [])));
    const released = new Set([...steps].map((step) => this.released(step)));
    return this.rollouts.filter((rollout) => released.has(rollout)).reverse();
  }

  /** The same history with some statuses replaced. Unchanged Rollouts keep their identity. */
  with(statusOf: (rollout: Rollout) => Rollout['status']): History {
    const rollouts = this.rollouts.map((rollout) => {
      const status = statusOf(rollout);
      return sameJson(status, rollout.status) ? rollout : { ...rollout, status };
    });
    return rollouts.some((rollout, index) => rollout !== this.rollouts[index]) ? new History(rollouts) : this;
  }
}

/** The history of each lane that has a Rollout. */
export function historiesOf(rollouts: readonly Rollout[]): Map<string, History> {
  return new Map([...groupBy(rollouts, laneOfRollout)].map(([lane, own]) => [lane, new History(own)]));
}

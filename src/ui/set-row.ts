import type { ApplicationSet } from '../api/application-set.js';
import type { StepSummary } from '../api/application-set-status.js';
import { STALLS } from '../api/reasons.js';
import type { Rollout } from '../api/rollout.js';
import { recordOfSet } from '../commands/history.js';
import { hasLanes, NO_COUNTS, type LaneView } from '../commands/lanes.js';
import { approvable } from '../commands/set-commands.js';
import { shownVerdict } from '../commands/verdict.js';
import { withoutLogins } from '../lib/mask.js';
import { missingApproval } from '../rollout/gates/approval.js';
import { pauseOf } from '../rollout/gates/pause.js';
import { History } from '../rollout/history/history.js';
import { withAncestors } from '../rollout/history/rollback.js';
import { healthyIn } from '../rollout/status/summary.js';
import { stepsOf, type NamedStep } from '../rollout/step/strategy.js';
import type { RolloutRow, SetRow, Standing, StepRow } from './protocol.js';

function stepRow(step: NamedStep, summary: StepSummary | undefined, history: History): StepRow {
  const { name, matchExpressions, checks = [], ...gates } = step;
  const unapproved = approvable(history, name).filter((rollout) => missingApproval(step, rollout));
  return {
    ...(summary ?? { name, phase: 'Waiting', ...NO_COUNTS }),
    stalled: STALLS.has(summary?.reason),
    gates: { ...gates, checks: checks.map((check) => check.name) },
    approvable: unapproved.map(({ spec }) => spec.number).sort((a, b) => b - a),
  };
}

function standingOf(
  { set, history, name: lane }: Pick<LaneView, 'set' | 'history'> & { name?: string },
  rollouts: readonly Rollout[],
  now: number,
): Standing {
  const { status = {} } = set;
  const verdict = shownVerdict(set);
  const summaries = new Map(status.steps?.map((summary) => [summary.name, summary]));
  const { completed } = withAncestors(history, rollouts);
  return {
    verdict,
    since:
      status.conditions?.find((one) => one.type === verdict.state && one.status === 'True')?.lastTransitionTime ||
      undefined,
    paused: pauseOf(set, lane, now)?.message,
    steps: stepsOf(set.spec)?.map((step) => stepRow(step, summaries.get(step.name), history)),
    rollout: status.rollout,
    applications: status.applications ?? 0,
    healthy: healthyIn(status),
    failing: status.failing ?? 0,
    restorable: completed.filter((one) => one !== history.newest).map(({ spec }) => spec.number),
  };
}

/** `set` is as it reads with its RolloutStrategy. What is done to a set with lanes is done to one of them. */
export function setRow(set: ApplicationSet, lanes: LaneView[], rollouts: readonly Rollout[], now: number): SetRow {
  const { metadata, status = {} } = set;
  const laned = hasLanes(set);
  const history = (laned ? undefined : lanes[0]?.history) ?? new History([]);
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    ...standingOf({ set, history }, rollouts, now),
    lanes: laned ? lanes.map((lane) => ({ lane: lane.name, ...standingOf(lane, rollouts, now) })) : undefined,
    heldDeletions: status.heldDeletions?.applications ?? [],
    warnings: status.warnings ?? [],
    record: recordOfSet(set, rollouts),
  };
}

export function rolloutRow({ metadata, spec, status }: Rollout): RolloutRow {
  const { format, plan, pins = [], ...rest } = spec;
  return {
    ...rest,
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    createdAt: metadata.creationTimestamp,
    pins: pins.map(({ ancestors, ...pin }) => ({ ...pin, repoURL: withoutLogins(pin.repoURL) })),
    status,
  };
}

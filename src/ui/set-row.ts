import type { ApplicationSet } from '../api/application-set.js';
import type { StepSummary } from '../api/application-set-status.js';
import type { Rollout } from '../api/rollout.js';
import { approvable } from '../commands/set-commands.js';
import { verdictOf } from '../commands/wait.js';
import { withoutLogins } from '../lib/mask.js';
import { missingApproval } from '../rollout/gates/approval.js';
import { pauseOf } from '../rollout/gates/pause.js';
import type { History } from '../rollout/history/history.js';
import { STALLS } from '../rollout/status/readiness.js';
import { stepsOf, type NamedStep } from '../rollout/step/strategy.js';
import type { RolloutRow, SetRow, StepRow } from './protocol.js';

const NO_COUNTS = {
  total: 0,
  waiting: 0,
  pending: 0,
  progressing: 0,
  healthy: 0,
  failed: 0,
  unreachable: 0,
  skipped: 0,
};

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

export function setRow(set: ApplicationSet, history: History): SetRow {
  const { metadata, status = {} } = set;
  const verdict = verdictOf(set);
  const summaries = new Map(status.steps?.map((summary) => [summary.name, summary]));
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    verdict,
    since: status.conditions?.find((one) => one.type === verdict.state && one.status === 'True')?.lastTransitionTime,
    paused: pauseOf(set)?.message,
    steps: stepsOf(set.spec)?.map((step) => stepRow(step, summaries.get(step.name), history)),
    rollout: status.rollout,
    applications: status.applications ?? 0,
    healthy: status.healthy ?? 0,
    restorable: history.completed.filter((one) => one !== history.newest).map(({ spec }) => spec.number),
    heldDeletions: status.heldDeletions?.applications ?? [],
    warnings: status.warnings ?? [],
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

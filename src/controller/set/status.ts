import type { ApplicationSet } from '../../api/application-set.js';
import type { ApplicationSetStatus } from '../../api/application-set-status.js';
import { healthWarningsOf } from '../../api/application-state.js';
import { toServer } from '../../api/argo-set.js';
import type { Reason } from '../../api/reasons.js';
import { clip, sameJson } from '../../lib/json.js';
import { withoutLoginsIn } from '../../lib/mask.js';
import { timestamp } from '../../lib/time.js';
import type { AppIndex } from '../../rollout/app-index.js';
import type { Wait } from '../../rollout/gates/gate.js';
import type { Pipeline } from '../../rollout/pipeline.js';
import { conditionsOf, type ConditionInput } from '../../rollout/status/conditions.js';
import { readinessOf, type Readiness } from '../../rollout/status/readiness.js';
import { fitSetStatus, listedPins } from '../../rollout/status/size-limit.js';
import { applicationSummaries, stepSummaries } from '../../rollout/status/summary.js';
import { argoResources } from '../argocd/status-resources.js';
import type { SetContext, SetReconcile } from './context.js';
import type { Clearance } from './deletions.js';

/** Counts and messages are written at most this often. A change of phase or condition is written at once. */
const STATUS_INTERVAL = 1000;
const MAX_WARNINGS = 20;

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

const significantFields = ({
  observedGeneration,
  rollout,
  conditions,
  steps,
  heldDeletions,
  sources,
}: ApplicationSetStatus = {}): unknown => [
  observedGeneration,
  rollout,
  heldDeletions?.token,
  sources,
  conditions?.map(({ status, reason }) => [status, reason]),
  steps?.map((step) => [step.rollout, step.phase, step.reason]),
];

/** Writes a status that differs. Returns when to come back, if the write has been put off. */
export async function writeStatus(
  context: SetContext,
  set: ApplicationSet,
  found: ApplicationSetStatus,
  { always = false } = {},
): Promise<number | undefined> {
  const whole = withoutLoginsIn(found);
  if (!always && sameJson(set.status, whole)) return undefined;
  const status = fitSetStatus(set, whole);
  if (!always && status !== whole && sameJson(set.status, status)) return undefined;
  const state = context.stateOf(set);
  const dueAt = state.statusWrittenAt + STATUS_INTERVAL;
  if (!always && context.clock.now() < dueAt && sameJson(significantFields(set.status), significantFields(status)))
    return dueAt;
  const after = await context.sets.update(toServer({ ...set, status }), { subresource: 'status' });
  state.statusWrittenAt = context.clock.now();
  context.setEvents.statusChanged(set, after);
  return undefined;
}

export interface Stall {
  reason: Reason;
  message: string;
  inStrategy?: boolean;
}

/** Says why nothing can be done for a set, and leaves the rest of its status as it was. */
export async function reportStall(context: SetContext, set: ApplicationSet, stall: Stall): Promise<number | undefined> {
  const { reason, message, inStrategy } = stall;
  const { generation } = set.metadata;
  const input: ConditionInput = {
    readiness: { state: 'Stalled', reason, message },
    error: {
      reason: inStrategy || reason !== 'InvalidSpec' ? 'ApplicationSetRolloutError' : 'ApplicationValidationError',
      message,
    },
    invalidRollout: inStrategy ? message : undefined,
    rolling: false,
  };
  const conditions = conditionsOf(input, set.status?.conditions ?? [], generation, context.clock.now());
  return writeStatus(context, set, { ...set.status, observedGeneration: generation, conditions });
}

function errorOf({ state, generated }: SetReconcile, { reason, message }: Readiness): ConditionInput['error'] {
  const [problem] = generated.desired.problems;
  if (problem) return { reason: problem.reason, message };
  if (reason !== 'OwnedByAnother' && reason !== 'WriteRefused') return undefined;
  const [obstructed] = state.pipeline.apps.all('obstructed', 1);
  return { reason: obstructed?.live ? 'UpdateApplicationError' : 'CreateApplicationError', message };
}

/** An incomplete generation says how old the last complete one is. A restart takes that from status, to write nothing. */
function lastComplete({ set, generated }: SetReconcile): string | undefined {
  if (generated.desired.problems.length === 0) return undefined;
  const completeAt = generated.completeAt === undefined ? undefined : timestamp(generated.completeAt);
  return set.status?.lastCompleteGeneration ?? completeAt;
}

/** Each once, with the first application that has it. */
function healthWarnings(apps: AppIndex): string[] {
  const first = new Map<string, string>();
  for (const { name, live } of apps.all('healthWarning')) {
    for (const warning of healthWarningsOf(live)) if (!first.has(warning)) first.set(warning, name);
  }
  return [...first].map(([warning, name]) => `${name}: ${warning}`);
}

export interface Outcomes {
  waits: ReadonlyMap<string, Wait>;
  deletions: Clearance;
  warning?: string;
}

/** The one status write of a reconcile. */
export function reportStatus(
  reconcile: SetReconcile,
  pipeline: Pipeline,
  { waits, deletions, warning }: Outcomes,
): Promise<number | undefined> {
  const { context, set, generated } = reconcile;
  const { history, apps } = pipeline;
  const { generation } = set.metadata;
  const now = context.clock.now();
  const steps = stepSummaries({ pipeline, waits, before: set.status?.steps ?? [], now });
  const { record, objection } = deletions;
  const held = record && objection ? { ...record, objection } : undefined;
  const found = readinessOf({ pipeline, steps, held, now });
  const lastCompleteGeneration = lastComplete(reconcile);
  const readiness = lastCompleteGeneration
    ? { ...found, message: `${found.message}. The last complete answer is from ${lastCompleteGeneration}` }
    : found;
  const rolling = history.rollouts.some((rollout) => history.isAlive(rollout));
  const input = { readiness, error: errorOf(reconcile, readiness), rolling };
  const applicationStatus = applicationSummaries(pipeline);
  const unmatched = pipeline.steps.size > 0 ? apps.count('', 'member') : 0;
  return writeStatus(context, set, {
    observedGeneration: generation,
    conditions: conditionsOf(input, set.status?.conditions ?? [], generation, now),
    rollout: history.newest?.spec.number ?? set.status?.rollout,
    applications: apps.total('member'),
    healthy: apps.total('Healthy'),
    sources: unlessEmpty(listedPins(generated.desired.pins)),
    steps: unlessEmpty(steps),
    applicationStatus,
    resources: argoResources(reconcile, applicationStatus),
    unmatched: unmatched || undefined,
    heldDeletions: record,
    lastCompleteGeneration,
    warnings: unlessEmpty(
      [warning ?? [], generated.desired.warnings, healthWarnings(apps)]
        .flat()
        .slice(0, MAX_WARNINGS)
        .map((text) => clip(text, 400)),
    ),
  });
}

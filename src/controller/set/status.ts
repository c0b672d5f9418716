import type { ApplicationSet } from '../../api/application-set.js';
import type { ApplicationSetStatus } from '../../api/application-set-status.js';
import { healthWarningsOf } from '../../api/application-state.js';
import { toServer } from '../../api/argo-set.js';
import type { Reason } from '../../api/reasons.js';
import { clip, sameJson } from '../../lib/json.js';
import { withoutLoginsIn } from '../../lib/mask.js';
import { timestamp } from '../../lib/time.js';
import type { Board } from '../../rollout/app-index.js';
import type { Wait } from '../../rollout/gates/gate.js';
import type { Situation } from '../../rollout/snapshot.js';
import { conditionsOf, type Findings } from '../../rollout/status/conditions.js';
import { overviewOf, type Overview } from '../../rollout/status/readiness.js';
import { fitSetStatus, listedPins } from '../../rollout/status/size-limit.js';
import { applicationSummaries, stepSummaries } from '../../rollout/status/summary.js';
import { argoResources } from '../argocd/status-resources.js';
import type { Clearance } from './deletions.js';
import type { Pass, SetContext } from './state.js';

/** Counts and messages are written at most this often. A change of phase or condition is written at once. */
const STATUS_INTERVAL = 1000;
const MAX_WARNINGS = 20;

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

const headline = ({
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
export async function publish(
  context: SetContext,
  set: ApplicationSet,
  found: ApplicationSetStatus,
  { always = false } = {},
): Promise<number | undefined> {
  const whole = withoutLoginsIn(found);
  if (!always && sameJson(set.status, whole)) return undefined;
  const status = fitSetStatus(set, whole);
  if (!always && status !== whole && sameJson(set.status, status)) return undefined;
  const fleet = context.fleetOf(set);
  const dueAt = fleet.statusWrittenAt + STATUS_INTERVAL;
  if (!always && context.clock.now() < dueAt && sameJson(headline(set.status), headline(status))) return dueAt;
  const after = await context.sets.update(toServer({ ...set, status }), { subresource: 'status' });
  fleet.statusWrittenAt = context.clock.now();
  context.announcer.statusChanged(set, after);
  return undefined;
}

/** Says why nothing can be done for a set, and leaves the rest of its status as it was. */
export async function reportStall(
  context: SetContext,
  set: ApplicationSet,
  stall: { reason: Reason; message: string; inStrategy?: boolean },
): Promise<number | undefined> {
  const { reason, message, inStrategy } = stall;
  const { generation } = set.metadata;
  const findings: Findings = {
    overview: { state: 'Stalled', reason, message },
    error: {
      reason: inStrategy || reason !== 'InvalidSpec' ? 'ApplicationSetRolloutError' : 'ApplicationValidationError',
      message,
    },
    invalidRollout: inStrategy ? message : undefined,
    rolling: false,
  };
  const conditions = conditionsOf(findings, set.status?.conditions ?? [], generation, context.clock.now());
  return publish(context, set, { ...set.status, observedGeneration: generation, conditions });
}

function errorOf({ fleet, look }: Pass, { reason, message }: Overview): Findings['error'] {
  const [problem] = look.desired.problems;
  if (problem) return { reason: problem.reason, message };
  if (reason !== 'OwnedByAnother' && reason !== 'WriteRefused') return undefined;
  const [obstructed] = fleet.board.all('obstructed', 1);
  return { reason: obstructed?.live ? 'UpdateApplicationError' : 'CreateApplicationError', message };
}

/** An incomplete generation says how old the last complete one is. A restart takes that from status, to write nothing. */
function lastComplete({ set, look }: Pass): string | undefined {
  if (look.desired.problems.length === 0) return undefined;
  return set.status?.lastCompleteGeneration ?? (look.completeAt === undefined ? undefined : timestamp(look.completeAt));
}

/** Each once, with the first application that has it. */
function healthWarnings(board: Board): string[] {
  const first = new Map<string, string>();
  for (const { name, live } of board.all('healthWarning')) {
    for (const warning of healthWarningsOf(live)) if (!first.has(warning)) first.set(warning, name);
  }
  return [...first].map(([warning, name]) => `${name}: ${warning}`);
}

export interface Outcomes {
  waits: ReadonlyMap<string, Wait>;
  deletions: Clearance;
  warning?: string;
}

/** The one status write of a pass. */
export function report(
  pass: Pass,
  situation: Situation,
  { waits, deletions, warning }: Outcomes,
): Promise<number | undefined> {
  const { context, set, fleet, look } = pass;
  const { board } = fleet;
  const { history, stages } = situation;
  const { generation } = set.metadata;
  const now = context.clock.now();
  const steps = stepSummaries({ situation, board, waits, before: set.status?.steps ?? [], now });
  const { record, objection } = deletions;
  const found = overviewOf({
    situation,
    board,
    steps,
    held: record && objection ? { ...record, objection } : undefined,
    now,
  });
  const lastCompleteGeneration = lastComplete(pass);
  const overview = lastCompleteGeneration
    ? { ...found, message: `${found.message}. The last complete answer is from ${lastCompleteGeneration}` }
    : found;
  const findings = {
    overview,
    error: errorOf(pass, overview),
    rolling: history.rollouts.some((rollout) => history.isAlive(rollout)),
  };
  const applicationStatus = applicationSummaries(situation, board);
  const unmatched = stages.size > 0 ? board.count('', 'member') : 0;
  return publish(context, set, {
    observedGeneration: generation,
    conditions: conditionsOf(findings, set.status?.conditions ?? [], generation, now),
    rollout: history.newest?.spec.number ?? set.status?.rollout,
    applications: board.total('member'),
    healthy: board.total('Healthy'),
    sources: unlessEmpty(listedPins(look.desired.pins)),
    steps: unlessEmpty(steps),
    applicationStatus,
    resources: argoResources(pass, applicationStatus),
    unmatched: unmatched || undefined,
    heldDeletions: record,
    lastCompleteGeneration,
    warnings: unlessEmpty(
      [warning ?? [], look.desired.warnings, healthWarnings(board)]
        .flat()
        .slice(0, MAX_WARNINGS)
        .map((text) => clip(text, 400)),
    ),
  });
}

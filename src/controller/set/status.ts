import type { ApplicationSetStatus, LaneSummary } from '../../api/application-set-status.js';
import { healthWarningsOf } from '../../api/application-state.js';
import { DEFAULT_LANE } from '../../api/rollout.js';
import { clip, sameJson } from '../../lib/json.js';
import { earliest, timestamp } from '../../lib/time.js';
import { problemsIn, sourcesRead } from '../../rollout/desired.js';
import { UNPLANNED_EDIT } from '../../rollout/gates/unplanned-edit.js';
import type { Pipeline } from '../../rollout/pipeline.js';
import { conditionsOf, type ConditionInput } from '../../rollout/status/conditions.js';
import {
  laneCountsOf,
  listedLanes,
  readinessOfLanes,
  stepsAcrossLanes,
  troubledFirst,
  type LaneReport,
} from '../../rollout/status/lanes.js';
import { describeProblems, readinessOf, type Readiness } from '../../rollout/status/readiness.js';
import { listedPins } from '../../rollout/status/size-limit.js';
import { applicationSummaries, stepSummaries } from '../../rollout/status/summary.js';
import { lanesOf } from '../../rollout/step/strategy.js';
import { argoResources } from '../argocd/status-resources.js';
import type { LaneReconcile, SetReconcile, SetScope } from './context.js';
import type { Clearance } from './deletions.js';
import type { LaneState, SetState } from './state.js';
import type { LaneSteps } from './steps.js';
import { stallReasonOf } from './stored-plan.js';
import { writeStatus } from './write-status.js';

const MAX_WARNINGS = 20;

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

/** A set whose sources keep it waiting is not Ready. One that is not Ready anyway says so too. */
function withSourceNotes({ state, generated }: SetReconcile, readiness: Readiness, completeAt?: string): Readiness {
  const wait = state.reads.silence ?? (generated.desired.unread === 'edited' ? UNPLANNED_EDIT : undefined);
  const age = completeAt ? `. The last complete answer is from ${completeAt}` : '';
  if (wait === undefined || readiness.reason === 'GenerationFailed')
    return { ...readiness, message: readiness.message + age };
  return readiness.state === 'Ready'
    ? { state: 'Reconciling', reason: 'AwaitingSources', message: wait + age }
    : { ...readiness, message: `${readiness.message}. Meanwhile, ${wait}${age}` };
}

const progressIn = ({ rollout, steps, lanes, failing }: ApplicationSetStatus = {}): unknown => [
  rollout,
  steps,
  lanes,
  failing,
];

/** What only a generation can tell stays as it was. With nothing new to say, so does the rest: a restart writes nothing. */
function withoutGeneration({ set, state }: SetScope, found: ApplicationSetStatus): ApplicationSetStatus {
  const { status: before = {} } = set;
  if (state.reads.silence === undefined && sameJson(progressIn(before), progressIn(found))) return before;
  const { sources, warnings, lastCompleteGeneration, conditions } = before;
  return {
    ...found,
    sources,
    warnings,
    lastCompleteGeneration,
    ...(stallReasonOf(set) === 'GenerationFailed' && { conditions }),
  };
}

function errorOf({ state, generated }: SetReconcile, { reason, message }: Readiness): ConditionInput['error'] {
  const [problem] = problemsIn(generated.desired);
  if (problem) return { reason: problem.reason, message };
  if (reason === 'DependencyCycle') return { reason: 'ApplicationSetRolloutError', message };
  if (reason !== 'OwnedByAnother' && reason !== 'WriteRefused') return undefined;
  const [obstructed] = state.all('obstructed', 1);
  return { reason: obstructed?.live ? 'UpdateApplicationError' : 'CreateApplicationError', message };
}

/** An incomplete generation says how old the last complete one is. A restart takes that from status, to write nothing. */
function lastComplete({ set, generated }: SetReconcile): string | undefined {
  if (problemsIn(generated.desired).length === 0) return undefined;
  const completeAt = generated.completeAt === undefined ? undefined : timestamp(generated.completeAt);
  return set.status?.lastCompleteGeneration ?? completeAt;
}

/** Each once, with the first application that has it. */
function healthWarnings(state: SetState): string[] {
  const first = new Map<string, string>();
  for (const { name, live } of state.all('healthWarning')) {
    for (const warning of healthWarningsOf(live)) if (!first.has(warning)) first.set(warning, name);
  }
  return [...first].map(([warning, name]) => `${name}: ${warning}`);
}

/** A lane that has no applications any more, and nothing left to do. A set without lanes always has its one. */
export function isRetired({ set, share, lane: { name, apps, pipeline } }: LaneReconcile): boolean {
  if (!pipeline || (name === DEFAULT_LANE && !lanesOf(set.spec))) return false;
  const { history } = pipeline;
  const empty =
    apps.total('member') + apps.total('leaver') + share.desired.applications.size + share.desired.problems.length === 0;
  return empty && !history.rollouts.some((rollout) => history.isAlive(rollout));
}

/** What status last said of a lane, for a controller that has just started. */
function storedSummary({ set, lane }: LaneReconcile): Pick<LaneSummary, 'steps'> | undefined {
  return lanesOf(set.spec) ? set.status?.lanes?.find(({ name }) => name === lane.name) : set.status;
}

function countsOf({
  history,
  apps,
}: Pipeline): Pick<LaneReport, 'rollout' | 'applications' | 'healthy' | 'waitingHealthy'> {
  return {
    rollout: history.newest?.spec.number,
    applications: apps.total('member'),
    healthy: apps.total('Healthy'),
    waitingHealthy: apps.total('waitingHealthy') || undefined,
  };
}

/** Notes where a lane stands, and when it needs its next reconcile. */
export function concludeLane(
  reconcile: LaneReconcile,
  pipeline: Pipeline,
  stepped: LaneSteps | undefined,
  { record, objection }: Clearance,
): void {
  const { context, set, state, lane } = reconcile;
  const { apps } = pipeline;
  const now = context.clock.now();
  const before = (lane.report ?? storedSummary(reconcile))?.steps ?? [];
  const steps = stepSummaries({ pipeline, waits: stepped?.waits ?? new Map(), before, now });
  const held = record && objection && apps.total('unwanted') > 0 ? { ...record, objection } : undefined;
  const readiness = readinessOf({ pipeline, steps, held, now });
  const counts = countsOf(pipeline);
  lane.report = { name: lane.name, ...readiness, message: clip(readiness.message, 2048), ...counts, steps };
  state.stall = undefined;
  lane.wakeAt = earliest(
    apps.total('write') > 0 || (stepped && lane.undecided) ? now : undefined,
    stepped?.wakeAt,
    apps.wakeAt,
  );
  if (context.dependencies.isWatching(set.metadata.namespace))
    context.dependencies.review(set.metadata.namespace, apps.names());
}

function readinessOfSet(reconcile: SetReconcile, reports: LaneReport[]): Readiness {
  const { set, generated } = reconcile;
  const problems = problemsIn(generated.desired);
  const [first] = reports;
  const unowned = problems.length > 0 && !reports.some(({ reason }) => reason === 'GenerationFailed');
  if (unowned) return { state: 'Stalled', reason: 'GenerationFailed', message: describeProblems(problems) };
  return first && !lanesOf(set.spec)
    ? { state: first.state, reason: first.reason, message: first.message }
    : readinessOfLanes(reports);
}

function stepsAndLanes(
  { set }: SetReconcile,
  reports: LaneReport[],
): Pick<ApplicationSetStatus, 'steps' | 'lanes' | 'laneCounts'> {
  if (!lanesOf(set.spec)) return { steps: unlessEmpty(reports[0]?.steps ?? []) };
  const steps = unlessEmpty(stepsAcrossLanes(reports, set.status?.steps ?? []));
  return { steps, lanes: unlessEmpty(listedLanes(reports)), laneCounts: laneCountsOf(reports) };
}

/** The one status write of a reconcile. */
export async function reportStatus(
  reconcile: SetReconcile,
  lanes: LaneReconcile[],
  { record }: Clearance,
): Promise<number | undefined> {
  const { context, set, state, generated } = reconcile;
  const { unread } = generated.desired;
  const generation = unread ? set.status?.observedGeneration : set.metadata.generation;
  const isShown = (one: LaneReconcile): boolean =>
    lanesOf(set.spec) ? !isRetired(one) : one.lane.name === DEFAULT_LANE;
  const shown = troubledFirst(
    lanes
      .filter(isShown)
      .flatMap(({ lane }) =>
        lane.report && lane.pipeline ? { lane, report: lane.report, pipeline: lane.pipeline } : [],
      ),
  );
  const [reports, pipelines] = [shown.map(({ report }) => report), shown.map(({ pipeline }) => pipeline)];
  const lastCompleteGeneration = lastComplete(reconcile);
  const readiness = withSourceNotes(reconcile, readinessOfSet(reconcile, reports), lastCompleteGeneration);
  const rolling = pipelines.some(({ history }) => history.rollouts.some((rollout) => history.isAlive(rollout)));
  const invalidRollout = reports.find(({ reason }) => reason === 'DependencyCycle')?.message;
  const input = { readiness, error: errorOf(reconcile, readiness), rolling, invalidRollout };
  const applicationStatus = applicationSummaries(
    pipelines,
    (lane) => state.lanes.get(lane)?.report?.reason === 'DeletionsHeld',
  );
  const unmatched = pipelines.reduce(
    (sum, { steps, apps }) => sum + (steps.size > 0 ? apps.count('', 'member') : 0),
    0,
  );
  const warnings = [shown.flatMap(({ lane }) => lane.warning ?? []), generated.desired.warnings, healthWarnings(state)];
  const status: ApplicationSetStatus = {
    observedGeneration: generation,
    conditions: conditionsOf(input, set.status?.conditions ?? [], generation, context.clock.now()),
    rollout: state.newestRollout ?? set.status?.rollout,
    applications: state.total('member'),
    healthy: state.total('Healthy'),
    waitingHealthy: state.total('waitingHealthy') || undefined,
    failing: state.total('Failed') + state.total('Unreachable') + state.total('problem') || undefined,
    sources: unlessEmpty(listedPins(sourcesRead(generated.desired))),
    ...stepsAndLanes(reconcile, reports),
    applicationStatus,
    resources: argoResources(reconcile, applicationStatus),
    unmatched: unmatched || undefined,
    heldDeletions: record,
    lastCompleteGeneration,
    record: set.status?.record,
    warnings: unlessEmpty(
      warnings
        .flat()
        .slice(0, MAX_WARNINGS)
        .map((text) => clip(text, 400)),
    ),
  };
  const putOff = await writeStatus(context, set, unread ? withoutGeneration(reconcile, status) : status);
  if (lanesOf(set.spec)) announceLanes(reconcile, shown);
  return putOff;
}

/** Of a lane that status had no room for, a new controller cannot tell what has been announced, unless its Rollout is new. */
function announceLanes({ context, set }: SetReconcile, lanes: { lane: LaneState; report: LaneReport }[]): void {
  const changes = lanes.flatMap(({ lane, report }) => {
    if (lane.announced === report) return [];
    const stored = lane.announced ?? set.status?.lanes?.find(({ name }) => name === lane.name);
    const isNew = (report.rollout ?? Infinity) > (set.status?.rollout ?? 0);
    lane.announced = report;
    return { before: isNew ? stored : { ...report, ...stored }, after: report };
  });
  context.setEvents.lanesChanged(set, changes);
}

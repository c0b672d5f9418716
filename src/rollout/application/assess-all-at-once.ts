import { TICKET } from '../../api/annotations.js';
import { isAutomated, type Application } from '../../api/application.js';
import { isComparedToSpec, isSettled, unhealthyMessage } from '../../api/application-state.js';
import { dependenciesOf } from '../../api/dependencies.js';
import { normaliseSpec } from '../../api/normal-spec.js';
import { revisionsOf } from '../../api/source.js';
import { sameJson } from '../../lib/json.js';
import { obstacleOf } from '../dependencies/obstacle.js';
import type { DesiredApplication } from '../desired.js';
import type { PipelineView } from '../pipeline.js';
import type { SetSnapshot } from '../snapshot.js';
import { deadlineOf } from '../step/strategy.js';
import { progressBehind, type DependantProgress } from './assess-dependant.js';
import { assessDeparture } from './assess-leaver.js';
import { flagsOf, type AppAssessment } from './assessment.js';
import { send, WAITING, type MachineState } from './machine.js';
import { applyUpdatePolicy, asGenerated, differs, isOwned, setAnnotations } from './writes.js';

type Display = MachineState & Pick<AppAssessment, 'reason' | 'message'>;

const CHANGING = send(WAITING, { type: 'AllAtOnce: changing' });
const SETTLED = send(WAITING, { type: 'AllAtOnce: settled' });
const BROKEN = send(WAITING, { type: 'AllAtOnce: broken' });

/** Without a ticket there is nothing to prove, so the state only repeats the Application's status. */
export function stateFromStatus(live: Application | undefined): Display {
  if (!live?.status) return { ...WAITING, reason: 'AwaitingEngine', message: 'it has no status yet' };
  const { operationState, health, sync, childGate } = live.status;
  if (live.operation) return { ...CHANGING, reason: 'Progressing', message: 'syncing' };
  if (!isComparedToSpec(live))
    return { ...CHANGING, reason: 'AwaitingEngine', message: 'its status does not yet describe its spec' };
  if (childGate !== undefined) return { ...CHANGING, reason: 'AwaitingChild', message: childGate };
  if (isSettled(live)) return { ...SETTLED, message: '' };
  const { phase, message: failure = '' } = operationState ?? {};
  if (phase === 'Failed' || phase === 'Error') return { ...BROKEN, reason: 'SyncFailed', message: failure };
  const message = unhealthyMessage(live);
  if (health?.status === 'Degraded') return { ...BROKEN, reason: 'Degraded', message };
  return sync?.status === 'Synced'
    ? { ...CHANGING, reason: 'AwaitingHealth', message }
    : { ...WAITING, reason: 'AwaitingManualSync', message };
}

function writeFor(
  snapshot: SetSnapshot,
  live: Application | undefined,
  wanted: DesiredApplication,
): Application | undefined {
  if (!live) return { ...asGenerated(snapshot, undefined, wanted), operation: wanted.operation };
  if (live.metadata.deletionTimestamp) return undefined;
  const revised = setAnnotations(applyUpdatePolicy(snapshot, live, wanted), { [TICKET]: undefined });
  return differs(live, revised) ? { ...revised, operation: live.operation ?? wanted.operation } : undefined;
}

/** A write that makes the engine sync waits for the application's dependencies.  */
function behindDependencies(
  pipeline: PipelineView,
  live: Application | undefined,
  write: Application,
  now: number,
): DependantProgress | undefined {
  const { metadata, spec, operation } = write;
  const syncs =
    operation !== live?.operation ||
    (isAutomated(spec) && !sameJson(normaliseSpec(spec), live && normaliseSpec(live.spec)));
  const { name } = metadata;
  const dependant = { pipeline, step: '', outdated: false };
  const obstacles = (syncs ? dependenciesOf(metadata) : []).flatMap(
    (one) => obstacleOf(pipeline.observed.dependencyNamed(one, name), dependant) ?? [],
  );
  return progressBehind(
    pipeline,
    obstacles,
    { name, waiting: WAITING, deadline: deadlineOf(undefined), attempt: '' },
    now,
  );
}

/** A set without RollingSync has no Rollouts and no tickets: it keeps its Applications as generated. */
export function assessAllAtOnce(
  pipeline: PipelineView,
  name: string,
  live: Application | undefined,
  now: number,
): AppAssessment | undefined {
  const wanted = pipeline.desired.applications.get(name);
  const app = { name, step: '', live, revisions: revisionsOf(live?.status?.sync), ...stateFromStatus(live) };
  if (wanted) {
    const write = writeFor(pipeline.snapshot, live, wanted);
    const held = write && behindDependencies(pipeline, live, write, now);
    if (held) return { ...app, ...held, flags: [held.state, 'member', ...held.flags] };
    return { ...app, write, flags: [app.state, ...flagsOf({ member: true, write })] };
  }
  if (!live || !isOwned(pipeline.snapshot, live)) return undefined;
  if (pipeline.desired.problems.length === 0)
    return { ...app, flags: [], ...assessDeparture(pipeline, live, app, now) };
  const message = 'the generation is incomplete and lacks it, so it is left as it is';
  return { ...app, ...send(app, { type: 'must wait' }), reason: 'Frozen', message, flags: ['member', 'Waiting'] };
}

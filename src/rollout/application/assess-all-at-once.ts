import { TICKET } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import { isComparedToSpec, isSettled, unhealthyMessage } from '../../api/application-state.js';
import { revisionsOf } from '../../api/source.js';
import type { DesiredApplication } from '../desired.js';
import type { Pipeline } from '../snapshot.js';
import { assessDeparture } from './assess-leaver.js';
import { flagsOf, type AppAssessment } from './assessment.js';
import { applyUpdatePolicy, asGenerated, differs, isOwned, setAnnotations } from './writes.js';

export function stateFromStatus(live: Application | undefined): Pick<AppAssessment, 'state' | 'reason' | 'message'> {
  if (!live?.status) return { state: 'Waiting', reason: 'AwaitingEngine', message: 'it has no status yet' };
  const { operationState, health, sync, childGate } = live.status;
  if (live.operation) return { state: 'Progressing', reason: 'Progressing', message: 'syncing' };
  if (!isComparedToSpec(live))
    return { state: 'Progressing', reason: 'AwaitingEngine', message: 'its status does not yet describe its spec' };
  if (childGate !== undefined) return { state: 'Progressing', reason: 'AwaitingChild', message: childGate };
  if (isSettled(live)) return { state: 'Healthy', message: '' };
  const { phase, message: failure = '' } = operationState ?? {};
  if (phase === 'Failed' || phase === 'Error') return { state: 'Failed', reason: 'SyncFailed', message: failure };
  const message = unhealthyMessage(live);
  if (health?.status === 'Degraded') return { state: 'Failed', reason: 'Degraded', message };
  return sync?.status === 'Synced'
    ? { state: 'Progressing', reason: 'AwaitingHealth', message }
    : { state: 'Waiting', reason: 'AwaitingManualSync', message };
}

function writeFor(
  pipeline: Pipeline,
  live: Application | undefined,
  wanted: DesiredApplication,
): Application | undefined {
  if (!live) return { ...asGenerated(pipeline, undefined, wanted), operation: wanted.operation };
  if (live.metadata.deletionTimestamp) return undefined;
  const revised = setAnnotations(applyUpdatePolicy(pipeline, live, wanted), { [TICKET]: undefined });
  return differs(live, revised) ? { ...revised, operation: live.operation ?? wanted.operation } : undefined;
}

/** A set without RollingSync has no Rollouts and no tickets: it keeps its Applications as generated. */
export function assessAllAtOnce(
  pipeline: Pipeline,
  name: string,
  live: Application | undefined,
  now: number,
): AppAssessment | undefined {
  const wanted = pipeline.desired.applications.get(name);
  const app = { name, step: '', live, revisions: revisionsOf(live?.status?.sync), ...stateFromStatus(live) };
  if (wanted) {
    const write = writeFor(pipeline, live, wanted);
    return { ...app, write, flags: [app.state, ...flagsOf({ member: true, write })] };
  }
  if (!live || !isOwned(pipeline, live)) return undefined;
  if (pipeline.desired.problems.length === 0) return { ...app, flags: [], ...assessDeparture(pipeline, live, now) };
  const message = 'the generation is incomplete and lacks it, so it is left as it is';
  return { ...app, state: 'Waiting', reason: 'Frozen', message, flags: ['member', 'Waiting'] };
}

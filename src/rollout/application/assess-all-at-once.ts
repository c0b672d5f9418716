import { TICKET } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import { ailment, isComparedToSpec, isSettled } from '../../api/application-state.js';
import { revisionsOf } from '../../api/source.js';
import type { DesiredApplication } from '../desired.js';
import type { Situation } from '../snapshot.js';
import { leavingOf } from './assess-leaver.js';
import { marksOf, type Standing } from './assessment.js';
import { annotated, asGenerated, asPermitted, differs, isOwned } from './writes.js';

export function plainDisplay(live: Application | undefined): Pick<Standing, 'state' | 'reason' | 'message'> {
  if (!live?.status) return { state: 'Waiting', reason: 'AwaitingEngine', message: 'it has no status yet' };
  const { operationState, health, sync, childGate } = live.status;
  if (live.operation) return { state: 'Progressing', reason: 'Progressing', message: 'syncing' };
  if (!isComparedToSpec(live))
    return { state: 'Progressing', reason: 'AwaitingEngine', message: 'its status does not yet describe its spec' };
  if (childGate !== undefined) return { state: 'Progressing', reason: 'AwaitingChild', message: childGate };
  if (isSettled(live)) return { state: 'Healthy', message: '' };
  const { phase, message: failure = '' } = operationState ?? {};
  if (phase === 'Failed' || phase === 'Error') return { state: 'Failed', reason: 'SyncFailed', message: failure };
  const message = ailment(live);
  if (health?.status === 'Degraded') return { state: 'Failed', reason: 'Degraded', message };
  return sync?.status === 'Synced'
    ? { state: 'Progressing', reason: 'AwaitingHealth', message }
    : { state: 'Waiting', reason: 'AwaitingManualSync', message };
}

function writeFor(
  situation: Situation,
  live: Application | undefined,
  wanted: DesiredApplication,
): Application | undefined {
  if (!live) return { ...asGenerated(situation, undefined, wanted), operation: wanted.operation };
  if (live.metadata.deletionTimestamp) return undefined;
  const revised = annotated(asPermitted(situation, live, wanted), { [TICKET]: undefined });
  return differs(live, revised) ? { ...revised, operation: live.operation ?? wanted.operation } : undefined;
}

/** A set without RollingSync has no Rollouts and no tickets: it keeps its Applications as generated. */
export function plainStanding(
  situation: Situation,
  name: string,
  live: Application | undefined,
  now: number,
): Standing | undefined {
  const wanted = situation.desired.applications.get(name);
  const standing = { name, step: '', live, revisions: revisionsOf(live?.status?.sync), ...plainDisplay(live) };
  if (wanted) {
    const write = writeFor(situation, live, wanted);
    return { ...standing, write, marks: [standing.state, ...marksOf({ member: true, write })] };
  }
  if (!live || !isOwned(situation, live)) return undefined;
  if (situation.desired.problems.length === 0) return { ...standing, marks: [], ...leavingOf(situation, live, now) };
  const message = 'the generation is incomplete and lacks it, so it is left as it is';
  return { ...standing, state: 'Waiting', reason: 'Frozen', message, marks: ['member', 'Waiting'] };
}

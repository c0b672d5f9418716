/** A set without steps proves nothing itself, so a wait for it judges its Applications. */
import { SET_REFRESH } from '../../api/annotations.js';
import { isAutomated, type Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { comparedAfterSync, isComparedToSpec, isInSync } from '../../api/application-state.js';
import { holdOn } from '../../api/hold.js';
import { revisionsOf } from '../../api/source.js';
import { sameJson } from '../../lib/json.js';
import { stateFromStatus } from '../../rollout/application/assess-all-at-once.js';
import { comparisonFault, isAutoscalerAtFault } from '../../rollout/application/problem.js';
import { isFullSync } from '../../sync/operation-state.js';
import { pending, verdictOf, type Verdict } from '../verdict.js';
import { pinsOn, unseen, type Sightings } from './sightings.js';

const stalled = (message: string): Verdict => ({ state: 'Stalled', reason: 'ApplicationsFailed', message });

/** Whether the last operation was of what the application is compared with now. */
function isLastOperationCurrent({ status }: Application): boolean {
  const synced = revisionsOf(status?.operationState?.syncResult);
  return synced.length === 0 || sameJson(synced, revisionsOf(status?.sync));
}

/** Why the full sync of what it is compared with now has failed, if it has. */
export function currentSyncFailure(live: Application): string | undefined {
  const { phase, operation, message } = live.status?.operationState ?? {};
  const hasFailed = (phase === 'Failed' || phase === 'Error') && operation && isFullSync(operation);
  return hasFailed && !live.operation && isLastOperationCurrent(live) ? `its sync failed: ${message}` : undefined;
}

/** A failure is not the awaited revision's while the sync that brings that has yet to come. */
function isFailureOutdated(live: Application, reason: string | undefined, sightings: Sightings | undefined): boolean {
  if (reason === 'Degraded' && isAutoscalerAtFault(live)) return true;
  const willBeSynced = sightings !== undefined || isAutomated(live.spec);
  return willBeSynced && !isInSync(live) && !isLastOperationCurrent(live);
}

/** Undefined for one that runs what it should, and is Healthy. */
function verdictOfApplication(live: Application, sightings: Sightings | undefined): Verdict | undefined {
  const { name } = live.metadata;
  if (sightings?.isAheadOf(pinsOn(live))) return pending(`${name} has not seen ${sightings.revision} yet`);
  const fault = live.operation ? undefined : comparisonFault(live);
  if (fault !== undefined && isComparedToSpec(live)) return stalled(`${name}: ${fault}`);
  const { state, reason, message } = stateFromStatus(live);
  if (comparedAfterSync(live) < 0) return pending(`${name}: its health has not been judged since its sync`);
  if (state === 'Failed' && !isFailureOutdated(live, reason, sightings)) return stalled(`${name}: ${message}`);
  if (state !== 'Healthy') return pending(`${name}: ${fault ?? message}`);
  // Its objects are in place and Healthy even if a PostSync hook has failed.
  const failure = currentSyncFailure(live);
  return failure === undefined ? undefined : stalled(`${name}: ${failure}`);
}

/** `applications` must have been read after the set. */
export function applicationsVerdict(
  set: ApplicationSet,
  applications: Application[],
  { sightings, now }: { sightings?: Sightings; now: number },
): Verdict {
  const overall = verdictOf(set);
  if (overall.reason === 'InvalidSpec') return overall;
  if (set.metadata.annotations?.[SET_REFRESH] !== undefined) return pending('a refresh is under way');
  if (sightings?.isAheadOf(set.status?.sources)) return unseen(sightings.revision);
  if (overall.state !== 'Ready' && overall.reason !== 'ApplicationsFailed') return overall;
  if (sightings && !sightings.isSeen) return unseen(sightings.revision);

  const judged = applications.flatMap((live) => {
    const verdict = verdictOfApplication(live, sightings);
    return verdict ? { verdict, held: holdOn(live, now) !== undefined } : [];
  });
  const open = judged.flatMap(({ verdict, held }) => (held ? [] : verdict));
  const worst = open.find(({ state }) => state === 'Stalled') ?? open[0];
  if (worst) return worst;
  return judged.length > 0
    ? {
        state: 'Ready',
        reason: 'CompletedWithExceptions',
        message: `every application is Healthy but ${judged.length} held`,
      }
    : {
        state: 'Ready',
        reason: 'ApplicationsWritten',
        message: `all ${applications.length} applications are synced and Healthy`,
      };
}

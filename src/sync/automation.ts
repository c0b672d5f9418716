import { isAutomated, type Application } from '../api/application.js';
import type { Operation } from '../api/application-spec.js';
import type { OperationState } from '../api/application-status.js';
import { holdOn } from '../api/hold.js';
import { revisionFields, revisionsOf, sourcesOf } from '../api/source.js';
import { sameJson } from '../lib/json.js';
import type { Finding } from './comparison.js';
import { statusFieldsOf } from './identity.js';
import { isFullSync, isSelfHeal } from './operation-state.js';

const MAX_NAMED = 100;
/** A repair that has lasted this long beyond its back-off starts the count again. */
const CALM = 60_000;

export type Automation =
  | { kind: 'rest' }
  | { kind: 'start'; operation: Operation }
  | { kind: 'later'; at: number }
  | { kind: 'refuse'; message: string };

/** What an OutOfSync application was compared with, and what was found. */
export interface Divergence {
  revisions: string[];
  findings: Finding[];
  /** The managed metadata of the destination namespace is not what was last applied. */
  namespaceChanged: boolean;
}

/** How the last full sync of exactly this target ended, if the last one was of this target. */
function lastAttempt({ spec, status = {} }: Application, revisions: string[]): 'succeeded' | 'failed' | undefined {
  const isOfTarget = (record: OperationState['syncResult'] = {}): boolean =>
    sameJson(revisionsOf(record), revisions) && sameJson(sourcesOf(record), sourcesOf(spec));
  const { operationState: state, history } = status;
  if (!state || !(isFullSync(state.operation) || isSelfHeal(state.operation))) {
    return isOfTarget(history?.at(-1)) ? 'succeeded' : undefined;
  }
  const moved = !sameJson(state.progress?.destination ?? spec.destination, spec.destination);
  if (moved || !isOfTarget(state.syncResult)) return undefined;
  return state.phase === 'Succeeded' || isSelfHeal(state.operation) ? 'succeeded' : 'failed';
}

/** Whether every object was last applied from exactly this target, so that an equal render is due. */
export function isApplied(application: Application, revisions: string[]): boolean {
  const { operation, phase } = application.status?.operationState ?? {};
  const telling =
    operation && (isSelfHeal(operation) || operation.sync?.dryRun || (isFullSync(operation) && phase === 'Succeeded'));
  return telling === true && lastAttempt(application, revisions) === 'succeeded';
}

function operationFor({ spec }: Application, revisions: string[], extra: Operation['sync']): Operation {
  const { automated, syncOptions, retry } = spec.syncPolicy ?? {};
  const sync = { ...revisionFields(spec, revisions), prune: automated?.prune, syncOptions, ...extra };
  return { sync, retry, initiatedBy: { automated: true } };
}

/** The number of repairs in a row so far, and the earliest time for the next. */
function backOff(last: OperationState | undefined, now: number): { attempts: number; at: number } {
  const attempts = last?.operation.sync?.autoHealAttemptsCount ?? 0;
  const at = Date.parse(last?.finishedAt ?? '') + Math.min(2000 * 3 ** (attempts - 1), 300_000);
  return attempts > 0 && now < at + CALM ? { attempts, at } : { attempts: 0, at: now };
}

function selfHeal(application: Application, revisions: string[], drifted: Finding[], now: number): Automation {
  const { attempts, at } = backOff(application.status?.operationState, now);
  if (at > now) return { kind: 'later', at };
  const resources = drifted.map(({ ref }) => {
    const { version, ...named } = statusFieldsOf(ref);
    return { ...named, kind: ref.kind, name: ref.name };
  });
  // Naming thousands of objects would not fit in the Application. This strategy also runs no hooks.
  const scope =
    resources.length <= MAX_NAMED
      ? { resources }
      : {
          syncStrategy: { apply: {} },
          syncOptions: [...(application.spec.syncPolicy?.syncOptions ?? []), 'ApplyOutOfSyncOnly=true'],
        };
  const operation = operationFor(application, revisions, { ...scope, autoHealAttemptsCount: attempts + 1 });
  return { kind: 'start', operation: { ...operation, retry: undefined } };
}

/** What automated sync does about an OutOfSync application that has no operation. */
export function automate(application: Application, divergence: Divergence, now: number): Automation {
  const { revisions, findings, namespaceChanged } = divergence;
  const policy = application.spec.syncPolicy?.automated;
  if (!policy || !isAutomated(application.spec)) return { kind: 'rest' };
  const hold = holdOn(application, now);
  if (hold) return hold.until ? { kind: 'later', at: Date.parse(hold.until) } : { kind: 'rest' };

  const drifted = findings.filter(({ state, removal, tolerated }) =>
    state === 'leftover' ? policy.prune && removal?.kind !== 'keep' && !tolerated : state !== 'synced',
  );
  if (drifted.length === 0 && !namespaceChanged) return { kind: 'rest' };
  if (drifted.length > 0 && !policy.allowEmpty && findings.every(({ state }) => state === 'leftover')) {
    return { kind: 'refuse', message: EMPTY_RENDER };
  }
  const last = namespaceChanged ? undefined : lastAttempt(application, revisions);
  return next(application, { ...divergence, findings: drifted }, last, now);
}

function next(
  application: Application,
  { revisions, findings }: Divergence,
  last: 'succeeded' | 'failed' | undefined,
  now: number,
): Automation {
  if (last === 'failed') {
    const cause = application.status?.operationState?.message ?? 'no reason was recorded';
    return { kind: 'refuse', message: `The last sync of ${revisions.join(', ')} failed and is not repeated: ${cause}` };
  }
  if (last === undefined) return { kind: 'start', operation: operationFor(application, revisions, {}) };
  const heals = application.spec.syncPolicy?.automated?.selfHeal;
  // Another sync would leave these again.
  const mendable = findings.filter(({ removal }) => removal?.kind !== 'confirm' || removal.waits);
  return heals && mendable.length > 0 ? selfHeal(application, revisions, mendable, now) : { kind: 'rest' };
}

export const EMPTY_RENDER =
  'The source renders no objects, while the application has some. Set syncPolicy.automated.allowEmpty if that is meant';

/** App of apps: a child Application or set is Healthy once it is synced and healthy on its present spec. */
import { z } from 'zod';
import { isAutomated, type Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { ApplicationSetStatus } from '../../api/application-set-status.js';
import { isComparedToSpec, isInSync, sameSources, unhealthyMessage } from '../../api/application-state.js';
import { fromServer, isArgoSet } from '../../api/argo-set.js';
import { ARGO_GROUP, GROUP, type Manifest } from '../../api/object.js';
import type { Reason } from '../../api/reasons.js';
import { revisionsOf } from '../../api/source.js';
import { sameJson } from '../../lib/json.js';
import { refOf } from '../identity.js';
import { isRunning } from '../operation-state.js';
import type { Currency } from './reader/conditions.js';
import {
  conditionOf,
  degraded,
  HEALTHY,
  listAt,
  progressing,
  textAt,
  unknown,
  unobserved,
  UNOBSERVED,
  UNREPORTED,
  type Health,
} from './verdict.js';

const GATES = new Set<string | undefined>([
  'AwaitingApproval',
  'AwaitingManualSync',
  'AwaitingChecks',
  'Paused',
  'Held',
  'WindowClosed',
  'Soaking',
  'DeletionsHeld',
  'AwaitingChild',
] satisfies Reason[]);

/** Stalls that end by themselves when a repository or a host answers again. */
const OUTAGES = new Set<string | undefined>(['GenerationFailed', 'Frozen'] satisfies Reason[]);

const gated = (message: string): Health => ({ ...progressing(message), gated: true });

const entries = z.array(z.looseObject({ type: z.string().optional() })).optional();
const conditions = z.array(z.looseObject({ type: z.string() })).optional();
/** As much of a child's shape as the rules below rely on. */
const childShape = z.looseObject({
  spec: z.looseObject({}),
  status: z.looseObject({ conditions, resources: entries, applicationStatus: entries }).optional(),
});
const MISSHAPEN = unknown('its spec or status does not have the shape of its kind');

export function isChild(object: Manifest): boolean {
  const { group, kind } = refOf(object);
  return (group === GROUP || group === ARGO_GROUP) && (kind === 'Application' || kind === 'ApplicationSet');
}

/** Argo CD compares once more after a sync, and its health is from before the sync until then. Both times are its own. */
function isSyncing({ apiVersion, operation, status = {} }: Application): boolean {
  const { reconciledAt, operationState } = status;
  const lags = apiVersion.startsWith(ARGO_GROUP) && (reconciledAt ?? 'z') < (operationState?.finishedAt ?? '');
  return operation !== undefined || isRunning(operationState) || lags;
}

/** Why the last sync failed, if it was a sync of what the child is now compared with. */
function syncFailure(child: Application): string | undefined {
  const { operationState, sync } = child.status ?? {};
  const { phase, syncResult, message = 'no reason was recorded' } = operationState ?? {};
  if ((phase !== 'Failed' && phase !== 'Error') || !syncResult) return undefined;
  return sameJson(revisionsOf(syncResult), revisionsOf(sync)) && sameSources(child, syncResult) ? message : undefined;
}

function outOfSyncHealth(child: Application): Health {
  if (child.status?.sync?.status !== 'OutOfSync') return progressing(unhealthyMessage(child));
  return isAutomated(child.spec)
    ? progressing('it is OutOfSync')
    : gated('it is OutOfSync, and waits for a person to sync it');
}

export function childApplicationHealth(object: Manifest): Health {
  if (!childShape.safeParse(object).success) return MISSHAPEN;
  const child = object as unknown as Application;
  const { health, childGate, operationState } = child.status ?? {};
  if (!isComparedToSpec(child)) return UNOBSERVED;
  if (childGate !== undefined) return gated(childGate);
  if (isSyncing(child))
    return progressing(
      `it is syncing${isRunning(operationState) && operationState.message ? `: ${operationState.message}` : ''}`,
    );
  const failure = syncFailure(child);
  if (failure !== undefined) return degraded(`its sync failed: ${failure}`);
  if (!isInSync(child)) return outOfSyncHealth(child);
  if (health?.status === 'Healthy') return HEALTHY;
  return (health?.status === 'Degraded' ? degraded : progressing)(unhealthyMessage(child));
}

/** A set without steps is Ready once its Applications are written, whatever becomes of them. */
function membersHealth({ applications = 0, healthy = 0, applicationStatus = [] }: ApplicationSetStatus): Health {
  if (healthy >= applications) return HEALTHY;
  const unwell = applicationStatus.filter(({ status }) => status !== 'Healthy');
  const failed = unwell.find(({ status }) => status === 'Failed');
  const [first = { application: 'an application', message: 'it is not Healthy' }] = failed ? [failed] : unwell;
  const atGates = unwell.length > 0 && unwell.every(({ reason }) => GATES.has(reason));
  return (failed ? degraded : atGates ? gated : progressing)(`${first.application}: ${first.message}`);
}

function ownSetHealth(set: Manifest, status: ApplicationSetStatus): Health {
  const state = status.conditions?.find(
    (one) => /^(Ready|Reconciling|Stalled)$/.test(one.type) && one.status === 'True',
  );
  const stale = unobserved(set, status.observedGeneration ?? 0);
  if (stale || !state) return stale ?? UNREPORTED;
  const { type, reason, message } = state;
  if (type === 'Ready') return reason === 'ApplicationsWritten' ? membersHealth(status) : HEALTHY;
  if (GATES.has(reason)) return gated(message);
  return (type === 'Stalled' && !OUTAGES.has(reason) ? degraded : progressing)(message);
}

/** A set that Argo CD's own controller runs. */
function argoSetHealth(set: Manifest): Health {
  const error = conditionOf(set, 'ErrorOccurred', 'True');
  if (error) return degraded(error.message);
  if (!conditionOf(set, 'ResourcesUpToDate', 'True')) return UNREPORTED;
  const rolling = conditionOf(set, 'RolloutProgressing', 'True');
  const unwell = listAt(set, 'status', 'resources')
    .map((one) => ({ name: textAt(one, 'name'), sync: textAt(one, 'status'), health: textAt(one, 'health', 'status') }))
    .filter(({ sync, health }) => sync !== 'Synced' || health !== 'Healthy');
  const failed = unwell.find(({ sync, health }) => sync === 'Synced' && health === 'Degraded');
  const [first] = failed ? [failed] : unwell;
  if (!first) return rolling ? progressing(rolling.message) : HEALTHY;
  return (failed ? degraded : progressing)(
    `${first.name} is ${first.sync || 'not compared'} and ${first.health || 'not judged'}`,
  );
}

const ownStatusOf = (set: Manifest): ApplicationSetStatus | undefined =>
  fromServer(set as unknown as ApplicationSet).status;

export function childSetHealth(set: Manifest): Health {
  if (!childShape.safeParse(set).success) return MISSHAPEN;
  const status = ownStatusOf(set);
  if (status) return ownSetHealth(set, status);
  return isArgoSet(set) ? argoSetHealth(set) : UNREPORTED;
}

/** Which spec a child's status describes. Undefined for other objects, and for a set that Argo CD runs. */
export function childCurrency(object: Manifest): Currency | undefined {
  if (!isChild(object) || !childShape.safeParse(object).success) return undefined;
  if (object.kind === 'ApplicationSet') {
    const status = ownStatusOf(object);
    if (!status) return isArgoSet(object) ? undefined : 'behind';
    if (unobserved(object, status.observedGeneration ?? 0)) return 'behind';
    return status.conditions?.some((one) => one.type === 'Reconciling' && one.status === 'True') ? 'partly' : 'current';
  }
  const child = object as unknown as Application;
  if (!isComparedToSpec(child)) return 'behind';
  // Until the child has synced, its health is that of its old objects.
  return isSyncing(child) || (isAutomated(child.spec) && !isInSync(child)) ? 'partly' : 'current';
}

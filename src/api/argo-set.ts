/**
 * Argo CD's ApplicationSet CRD prunes the status fields that it does not know. On such a set the whole of Fleetstep's
 * status therefore travels in one condition, and the fields that Argo CD's UI reads are derived from it. One guarded
 * write stores both, and only that condition is ever read back.
 */
import { gunzipSync, gzipSync } from 'node:zlib';
import { isObject } from '../lib/json.js';
import type { ApplicationSet } from './application-set.js';
import type { ApplicationSetStatus, ApplicationState, Condition } from './application-set-status.js';
import { ARGO_GROUP, type KubeObject } from './object.js';

const RECORD = 'FleetstepRecord';
const FORMAT = 'Format1';
const MAX_RECORD_BYTES = 4 * 1024 * 1024;

/** Argo CD knows four states. A failed application is Progressing there, and one that is left out is Waiting. */
const ARGO_STATES: Partial<Record<ApplicationState, ApplicationState>> = { Failed: 'Progressing', Skipped: 'Waiting' };
const ARGO_HEALTH = { Ready: 'Healthy', Reconciling: 'Progressing', Stalled: 'Degraded' };

export const isArgoSet = ({ apiVersion }: KubeObject): boolean => apiVersion.startsWith(`${ARGO_GROUP}/`);

function recordIn({ status }: ApplicationSet): ApplicationSetStatus | undefined {
  const record = status?.conditions?.find(({ type, reason }) => type === RECORD && reason === FORMAT);
  if (!record) return undefined;
  try {
    const json = gunzipSync(Buffer.from(record.message, 'base64'), { maxOutputLength: MAX_RECORD_BYTES });
    const value: unknown = JSON.parse(json.toString());
    return isObject(value) ? value : undefined;
  } catch {
    // The next pass works all of it out again.
    return undefined;
  }
}

/** A set as the API server gave it, with Fleetstep's status whichever group it is of. */
export function fromServer(set: ApplicationSet): ApplicationSet {
  return isArgoSet(set) ? { ...set, status: recordIn(set) } : set;
}

/** The conditions of a status as Argo CD's CRD takes them, with the record last. */
export function argoConditions(status: ApplicationSetStatus): Omit<Condition, 'observedGeneration'>[] {
  const conditions = (status.conditions ?? []).map(({ observedGeneration, ...condition }) => condition);
  const message = gzipSync(JSON.stringify(status)).toString('base64');
  const lastTransitionTime = conditions[0]?.lastTransitionTime ?? '';
  return [...conditions, { type: RECORD, status: 'True', reason: FORMAT, message, lastTransitionTime }];
}

/** The set to send with a write of its status. */
export function toServer(set: ApplicationSet): ApplicationSet {
  const { status } = set;
  if (!isArgoSet(set) || !status) return set;
  const holding = status.conditions?.find(({ type, status: holds }) => type in ARGO_HEALTH && holds === 'True');
  const applications = (status.steps && status.applicationStatus) ?? [];
  const argoStatus = {
    conditions: argoConditions(status),
    applicationStatus: applications.map(
      ({ reason, operationId, lane, step, leaving, problem, revisions, ...entry }) => ({
        ...entry,
        step: step || '-1',
        status: ARGO_STATES[entry.status] ?? entry.status,
        message: entry.status in ARGO_STATES ? `${entry.status}: ${entry.message}` : entry.message,
      }),
    ),
    resources: status.resources,
    resourcesCount: status.applications,
    health: holding && { status: ARGO_HEALTH[holding.type as keyof typeof ARGO_HEALTH], message: holding.message },
  };
  return { ...set, status: argoStatus };
}

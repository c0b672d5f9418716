import type { ApplicationStatus, ResourceStatus, SyncStatus } from '../api/application-status.js';
import { clip, compareText } from '../lib/json.js';
import { worstHealth, type Health } from './health/health.js';
import { idOf, nameOf, refFrom, statusFieldsOf, type Ref } from './identity.js';
import type { Removal } from './removal.js';

const MAX_LISTED = 100;

/** What a comparison found out about one object. */
export interface Finding {
  ref: Ref;
  wave: number;
  state: 'synced' | 'modified' | 'missing' | 'leftover' | 'unknown';
  /** Absent for a kind without a rule, and for an object that asks to be left out. */
  health?: Health;
  /** Set for a declared workload that wants pods and has none available. */
  unavailable?: string;
  /** For a leftover: what a sync that prunes would do with it. */
  removal?: Removal;
  /** For a leftover: it does not make the application OutOfSync. */
  tolerated?: boolean;
}

export interface Comparison {
  findings: Finding[];
  /** Why some or all of it could not be compared. */
  errors: string[];
}

function syncOf({ state, tolerated }: Finding): SyncStatus {
  if (state === 'unknown') return 'Unknown';
  return state === 'synced' || tolerated ? 'Synced' : 'OutOfSync';
}

const isUnhealthy = ({ health }: Finding): boolean => health !== undefined && health.status !== 'Healthy';

export function syncStatusOf({ findings, errors }: Comparison): SyncStatus {
  if (errors.length > 0) return 'Unknown';
  return findings.some((finding) => syncOf(finding) === 'OutOfSync') ? 'OutOfSync' : 'Synced';
}

/** One sentence on an object's health. */
export function describeHealth(ref: Ref, { status, message }: Health): string {
  return `${nameOf(ref)} is ${status}${message ? `: ${message}` : ''}`;
}

function byId(a: Finding, b: Finding): number {
  return compareText(idOf(a.ref), idOf(b.ref));
}

/** A leftover is no part of the release, so its health is listed and does not count. */
const ailing = (findings: Finding[]): Finding[] =>
  findings.filter((finding) => isUnhealthy(finding) && finding.state !== 'missing' && finding.state !== 'leftover');

/** What the first child waits for, if all that is not Healthy is children at gates. */
export function childGateIn({ findings }: Comparison): string | undefined {
  const unhealthy = ailing(findings);
  const [first] = unhealthy.every(({ health }) => health?.gated) ? unhealthy : [];
  return first && clip(`${nameOf(first.ref)} waits: ${first.health?.message}`, 512);
}

/** The worst health of the live objects, and the first object that has it. */
export function healthStatusOf({ findings, errors }: Comparison): Health {
  if (findings.length === 0 && errors.length > 0) return { status: 'Unknown', message: clip(errors[0] ?? '') };
  if (findings.length > 0 && findings.every(({ state }) => state === 'missing')) {
    return { status: 'Missing', message: 'None of its objects exists' };
  }
  const unhealthy = ailing(findings);
  if (unhealthy.length === 0) return { status: 'Healthy' };
  const status = worstHealth(unhealthy.map(({ health }) => health?.status ?? 'Healthy'));
  const worst = unhealthy.filter(({ health }) => health?.status === status).reduce((a, b) => (byId(a, b) <= 0 ? a : b));
  return { status, message: clip(describeHealth(worst.ref, worst.health ?? { status })) };
}

/** Whether the stored status lists an object as Degraded. */
export function isListedDegraded({ status }: { status?: ApplicationStatus }, id: string): boolean {
  return status?.resources?.some((one) => one.health?.status === 'Degraded' && idOf(refFrom(one)) === id) ?? false;
}

export function unavailableIn({ findings }: Comparison): string | undefined {
  return findings.find(({ unavailable }) => unavailable !== undefined)?.unavailable;
}

/** Modified and missing objects come first: a reader who sees only leftovers may conclude that there are no others. */
function rankOf(finding: Finding): number {
  if (finding.state === 'modified' || finding.state === 'missing') return 0;
  if (finding.state === 'unknown') return 1;
  if (isUnhealthy(finding)) return 2;
  return finding.state === 'leftover' ? 3 : 4;
}

function listed(finding: Finding): ResourceStatus {
  const { ref, wave, state, health, removal } = finding;
  return {
    ...statusFieldsOf(ref),
    status: syncOf(finding),
    ...(health && { health: { status: health.status, message: health.message && clip(health.message, 256) } }),
    ...(state === 'leftover' && { requiresPruning: true }),
    ...(removal?.kind === 'confirm' && { requiresDeletionConfirmation: true }),
    ...(wave !== 0 && { syncWave: wave }),
  };
}

/** Findings keep the order of the render and of the inventory, so the same facts give the same list. */
export function resourcesOf({ findings }: Comparison): Pick<ApplicationStatus, 'resources' | 'resourceCounts'> {
  const ranks: Finding[][] = [[], [], [], [], []];
  for (const finding of findings) {
    const rank = ranks[rankOf(finding)];
    if (rank && rank.length < MAX_LISTED) rank.push(finding);
  }
  const resources = ranks.flat().slice(0, MAX_LISTED).map(listed);
  const omitted = findings.length - resources.length;
  const resourceCounts = {
    total: findings.length,
    outOfSync: findings.filter((finding) => syncOf(finding) === 'OutOfSync').length,
    unhealthy: findings.filter(isUnhealthy).length,
    omitted,
  };
  return {
    resources: resources.length > 0 ? resources : undefined,
    resourceCounts: omitted > 0 ? resourceCounts : undefined,
  };
}

import type { HealthStatus } from '../../api/application-status.js';
import type { Manifest } from '../../api/object.js';
import { getKey, isObject } from '../../lib/json.js';

export interface Health {
  status: HealthStatus;
  message?: string;
  /** The object is a child that waits at a gate, which stops its parent's deadline. */
  gated?: boolean;
  /** What the set's owner should know of this verdict. It names no object, so that a fleet says it once. */
  warning?: string;
}

export interface Condition {
  type: string;
  status: string;
  reason: string;
  message: string;
  severity: string;
  changedAt: string;
  observedGeneration: number | undefined;
}

export const HEALTHY: Health = Object.freeze({ status: 'Healthy' });
export const progressing = (message: string): Health => ({ status: 'Progressing', message });
export const degraded = (message: string): Health => ({ status: 'Degraded', message });
export const suspended = (message: string): Health => ({ status: 'Suspended', message });
export const unknown = (message: string): Health => ({ status: 'Unknown', message });

export const UNOBSERVED = progressing('its controller has not yet seen the latest spec');
export const UNREPORTED = progressing('its controller has not yet reported a status');

export function reportsStatus(object: unknown): boolean {
  const status = at(object, 'status');
  return isObject(status) ? Object.keys(status).length > 0 : Boolean(status);
}

// A status is written by any controller in any shape, so a field of the wrong type reads as absent.

export function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isObject(inner) ? getKey(inner, key) : undefined), value);
}

export function numberAt(value: unknown, ...keys: string[]): number | undefined {
  const found = at(value, ...keys);
  return typeof found === 'number' ? found : undefined;
}

export function textAt(value: unknown, ...keys: string[]): string {
  const found = at(value, ...keys);
  return typeof found === 'string' ? found : '';
}

export function listAt(value: unknown, ...keys: string[]): unknown[] {
  const found = at(value, ...keys);
  return Array.isArray(found) ? found : [];
}

/** Some operators write a generation as text. */
export function generationIn(value: unknown): number | undefined {
  if (typeof value === 'string' && /^\d{1,9}$/.test(value)) return Number(value);
  return typeof value === 'number' ? value : undefined;
}

/** `True`, however it is spelt. Some operators write `true`, as text or not. */
function conditionStatusIn(value: unknown): string {
  const text = typeof value === 'string' || typeof value === 'boolean' ? String(value) : '';
  return text.charAt(0).toUpperCase() + text.slice(1).toLowerCase();
}

export function conditionsIn(list: unknown[]): Condition[] {
  return list.map((condition) => ({
    type: textAt(condition, 'type'),
    status: conditionStatusIn(at(condition, 'status')),
    reason: textAt(condition, 'reason'),
    message: textAt(condition, 'message'),
    severity: textAt(condition, 'severity'),
    changedAt: textAt(condition, 'lastTransitionTime'),
    observedGeneration: generationIn(at(condition, 'observedGeneration')),
  }));
}

export function conditionsOf(object: Manifest): Condition[] {
  return conditionsIn(listAt(object, 'status', 'conditions'));
}

export function conditionOf(object: Manifest, type: string, status?: 'True' | 'False'): Condition | undefined {
  return conditionsOf(object).find((found) => found.type === type && (status === undefined || found.status === status));
}

export function explain({ type, status, reason, message }: Condition): string {
  return [reason, message].filter(Boolean).join(': ') || `${type} is ${status}`;
}

/** Progressing while the status describes an older spec. */
export function unobserved(
  object: Manifest,
  observed = numberAt(object, 'status', 'observedGeneration'),
): Health | undefined {
  const { generation = 0 } = object.metadata;
  return generation > (observed ?? 0) ? UNOBSERVED : undefined;
}

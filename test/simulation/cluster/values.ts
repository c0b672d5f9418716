import { ApiError } from '../../../src/kube/api.js';
import { isObject } from '../../../src/lib/json.js';

/**
 * A copy of a value as JSON would carry it, which shares every part that equals the stored one. So `===` tells whether
 * a write changed anything, and a write costs only what it changes.
 */
export function interned<T>(value: T, stored: unknown): T {
  if (value === stored || typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const before = Array.isArray(stored) ? stored : undefined;
    const items = value.map((item, index) => interned(item, before?.[index]));
    return (
      before?.length === items.length && items.every((item, index) => item === before[index]) ? before : items
    ) as T;
  }
  const before = isObject(stored) ? stored : undefined;
  const copy = {};
  let [same, size] = [before !== undefined, 0];
  for (const key in value) {
    if (value[key] === undefined) continue;
    const member = (copy[key as string] = interned(value[key], before?.[key]));
    same &&= member === before![key];
    size += 1;
  }
  return (same && size === Object.keys(before!).length ? before : copy) as T;
}

export const invalid = (message: string) => new ApiError(422, 'Invalid', message);

/** RFC 6902, without `move` and `copy`. */
export function jsonPatched<T>(object: T, operations: object[]): T {
  const result = JSON.parse(JSON.stringify(object));
  for (const { op, path, value } of operations as { op: string; path: string; value?: unknown }[]) {
    const steps = path.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
    const key = steps.pop()!;
    const parent = steps.slice(1).reduce((at, step) => at?.[step], result);
    const fails =
      op === 'test'
        ? JSON.stringify(parent?.[key]) !== JSON.stringify(value)
        : op === 'remove' && parent?.[key] === undefined;
    if (parent === undefined || fails) throw invalid(`the ${op} at ${path} failed`);
    if (op === 'test') continue;
    if (Array.isArray(parent)) {
      parent.splice(
        key === '-' ? parent.length : Number(key),
        Number(op !== 'add'),
        ...(op === 'remove' ? [] : [value]),
      );
    } else if (op === 'remove') delete parent[key];
    else parent[key] = value;
  }
  return result;
}

import { createHash } from 'node:crypto';

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Sets an own key. Plain assignment would treat `__proto__` as the prototype rather than as data. */
export function setKey<T>(target: Record<string, T>, key: string, value: T): void {
  if (key === '__proto__') {
    Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    target[key] = value;
  }
}

/** Reads an own key, so that `constructor` and its kin are absent unless the data holds them. */
export function getKey<T>(source: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return source !== undefined && Object.hasOwn(source, key) ? source[key] : undefined;
}

/** Orders text by code unit, the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

const PLAIN_TEXT = /^[ !#-[\]-~]*$/;
const quoted = (text: string): string => (PLAIN_TEXT.test(text) ? `"${text}"` : JSON.stringify(text));

/** JSON with sorted keys: equal values give equal text. A bigint is written as a number. */
export function canonical(value: unknown): string {
  if (typeof value === 'string') return quoted(value);
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (typeof value === 'bigint') return value.toString();
  if (!isObject(value)) return JSON.stringify(value ?? null);
  let members = '';
  for (const key of Object.keys(value).sort()) {
    const member = value[key];
    if (member !== undefined) members += `${members && ','}${quoted(key)}:${canonical(member)}`;
  }
  return `{${members}}`;
}

function sameMembers(a: JsonObject, b: JsonObject): boolean {
  let unmatched = 0;
  for (const key in a) {
    const member = a[key];
    if (member === undefined) continue;
    if (!sameJson(member, b[key]) || (key === '__proto__' && !Object.hasOwn(b, key))) return false;
    unmatched += 1;
  }
  for (const key in b) if (b[key] !== undefined) unmatched -= 1;
  return unmatched === 0;
}

/** Deep equality as JSON sees it: key order and undefined members do not count. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => sameJson(item, b[index]));
  }
  return isObject(a) && isObject(b) && sameMembers(a, b);
}

/** 128 bits of SHA-256 over the canonical form. Stored objects hold these, so the recipe may never change. */
export function digestOf(value: unknown): string {
  return createHash('sha256').update(canonical(value)).digest('hex').slice(0, 32);
}

/** Applies an RFC 7386 merge patch without changing its arguments. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const merged: JsonObject = isObject(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else if (value !== undefined) setKey(merged, key, mergePatch(getKey(merged, key), value));
  }
  return merged;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Cuts text that goes into a status or an Event, so that no object grows with its input. */
export function clip(text: string, limit = 1024): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).toWellFormed()}…`;
}

/** What Go's `omitempty` leaves out, and an object without members. */
export function isEmpty(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

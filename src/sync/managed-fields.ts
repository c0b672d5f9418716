/**
 * Reads `metadata.managedFields`. A field set is a tree whose keys are `f:name` for a field, `k:{...}` for the
 * item of a list with those keys, `v:...` for a member of a set, and `.` for the parent itself. A node
 * without children stands for a whole value.
 */
import { FIELD_MANAGER, type KubeObject, type ManagedFieldsEntry } from '../api/object.js';
import type { FieldPath } from '../lib/field-paths.js';
import { canonical, getKey, isObject, sameJson } from '../lib/json.js';
import { memoized } from '../lib/memo.js';

export interface FieldSet {
  [step: string]: FieldSet | undefined;
}

export const fieldSetOf = (entry: ManagedFieldsEntry): FieldSet => (entry.fieldsV1 ?? {}) as FieldSet;

export function isOurApply({ manager, operation, subresource }: ManagedFieldsEntry): boolean {
  return manager === FIELD_MANAGER && operation === 'Apply' && !subresource;
}

export function ourFields({ metadata }: KubeObject): FieldSet | undefined {
  const entry = metadata.managedFields?.find(isOurApply);
  return entry && fieldSetOf(entry);
}

export function allFields({ metadata }: KubeObject): FieldSet[] {
  return (metadata.managedFields ?? []).map(fieldSetOf);
}

export function isLeaf(set: FieldSet): boolean {
  for (const step in set) if (step !== '.') return false;
  return true;
}

export function descend(sets: readonly FieldSet[], step: string): FieldSet[] {
  const inner: FieldSet[] = [];
  for (const set of sets) {
    const found = set[step];
    if (found) inner.push(found);
  }
  return inner;
}

/** The server escapes `<`, `>` and `&` in steps, so they are compared only after parsing. */
const parsedStep = memoized(10_000, (step): unknown => {
  try {
    return JSON.parse(step.slice(2));
  } catch {
    return undefined;
  }
});

/** How the items of one list are told apart. */
export interface ListKeys {
  identify: (item: unknown) => string;
  /** The step of each item that some manager owns, by its identity. */
  steps: Map<string, string>;
  fields: string[];
}

/** Undefined for a list that is owned as a whole, or by nobody. */
export function listKeysOf(sets: readonly FieldSet[]): ListKeys | undefined {
  const steps = sets.flatMap((set) => Object.keys(set)).filter((step) => /^[kv]:/.test(step));
  if (steps.length === 0) return undefined;
  const keyed = steps
    .filter((step) => step.startsWith('k:'))
    .map(parsedStep)
    .filter(isObject);
  const fields = [...new Set(keyed.flatMap((keys) => Object.keys(keys)))];
  const identify = (item: unknown): string => {
    if (fields.length === 0 || !isObject(item)) return canonical(item);
    // A port's protocol is part of its key, and manifests mostly leave it to the default.
    return fields.map((field) => canonical(getKey(item, field) || (field === 'protocol' ? 'TCP' : null))).join();
  };
  return { identify, fields, steps: new Map(steps.map((step) => [identify(parsedStep(step)), step])) };
}

/** The index of a manifest's item among the live ones, or -1. It may leave one of its keys to a default. */
export function matchFor(item: unknown, live: unknown[], identities: (string | undefined)[], keys: ListKeys): number {
  const exact = identities.indexOf(keys.identify(item));
  if (exact !== -1 || !isObject(item)) return exact;
  const given = keys.fields.filter((field) => field === 'protocol' || (item[field] ?? null) !== null);
  if (given.length === 0 || given.length === keys.fields.length) return -1;
  const written = Object.fromEntries(given.map((field) => [field, item[field]]));
  return live.findIndex(
    (other, index) => isObject(other) && keys.identify({ ...other, ...written }) === identities[index],
  );
}

/** The paths in a value of the fields that these sets own. The keys of list items are left out. */
export function ownedPaths(value: unknown, sets: readonly FieldSet[], path: FieldPath = []): FieldPath[] {
  if (sets.length === 0) return [];
  if (sets.every(isLeaf)) return path.length > 0 && sets.some((set) => !set['.']) ? [path] : [];
  if (isObject(value)) {
    return Object.keys(value).flatMap((key) => ownedPaths(value[key], descend(sets, `f:${key}`), [...path, key]));
  }
  const keys = listKeysOf(sets);
  if (!keys || !Array.isArray(value)) return [];
  return value.flatMap((item, index) =>
    ownedPaths(item, descend(sets, keys.steps.get(keys.identify(item)) ?? ''), [...path, index]).filter(
      (inner) => !keys.fields.includes(String(inner[path.length + 1])),
    ),
  );
}

/** Who owns a value: the managers in question, and all of them. */
export interface Ownership {
  own: readonly FieldSet[];
  all: readonly FieldSet[];
}

const within = ({ own, all }: Ownership, step: string): Ownership => ({
  own: descend(own, step),
  all: descend(all, step),
});

/** The part of a value that some managers own. `whole` says what stands for one that is owned with no members named. */
export function ownedPart(
  value: unknown,
  owners: Ownership,
  whole: (value: unknown, path: FieldPath) => unknown,
  path: FieldPath = [],
): unknown {
  if (owners.all.every((set) => isLeaf(set) && !set['.'])) return whole(value, path);
  const partAt = (member: unknown, key: string | number, step: string): unknown[] => {
    const inner = within(owners, step);
    return inner.own.length > 0 ? [ownedPart(member, inner, whole, [...path, key])] : [];
  };
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).flatMap(([key, member]) => partAt(member, key, `f:${key}`).map((part) => [key, part])),
    );
  }
  const keys = listKeysOf(owners.all);
  if (!keys || !Array.isArray(value)) return value;
  return value.flatMap((item, index) => partAt(item, index, keys.steps.get(keys.identify(item)) ?? ''));
}

export function unionOf(a: FieldSet, b: FieldSet): FieldSet {
  const merged = { ...a };
  for (const [step, inner] of Object.entries(b)) {
    const present = merged[step];
    merged[step] = present && inner ? unionOf(present, inner) : inner;
  }
  return merged;
}

/** What is left of a set without another's fields. Undefined if nothing is. */
export function differenceOf(set: FieldSet, taken: FieldSet): FieldSet | undefined {
  if (isLeaf(set)) return undefined;
  const rest = Object.entries(set).flatMap(([step, inner = {}]): [string, FieldSet][] => {
    const other = step === '.' ? {} : taken[step];
    const left = other ? differenceOf(inner, other) : inner;
    return left ? [[step, left]] : [];
  });
  return rest.length > 0 ? Object.fromEntries(rest) : undefined;
}

/** The part of a set that a manifest's value declares, in the form in which an apply records it. */
export function declaredPart(set: FieldSet, value: unknown): FieldSet {
  const keys = Array.isArray(value) ? listKeysOf([set]) : undefined;
  const members: [string, unknown][] = isObject(value)
    ? Object.entries(value).map(([key, member]) => [`f:${key}`, member])
    : keys
      ? (value as unknown[]).map((item) => [keys.steps.get(keys.identify(item)) ?? '', item])
      : [];
  const part: FieldSet = {};
  for (const [step, member] of members) {
    if (!set[step]) continue;
    const inner = declaredPart(set[step], member);
    // An empty node would stand for the whole of a collection whose members are all others'.
    if (isLeaf(inner) && !isLeaf(set[step]) && !keys && !sameJson(member, {})) continue;
    part[step] = keys && !isLeaf(inner) ? { '.': {}, ...inner } : inner;
  }
  return part;
}

import type { ManagedFieldsEntry, Manifest } from '../../../src/api/object.js';
import { isObject, sameJson } from '../../../src/lib/json.js';

/* Server-side apply and managedFields. Mappings are owned key by key, finalizers one by one, other lists whole. */

type Fields = { [step: string]: Fields };

const OWNABLE_METADATA = ['labels', 'annotations', 'finalizers'];

const isEmpty = (fields: object) => Object.keys(fields).length === 0;

/** The fields of a value that `other` lacks or holds differently, or undefined if there are none. */
function differing(value: unknown, other: unknown, name = ''): Fields | undefined {
  if (value === undefined || value === other) return undefined;
  const fields: Fields = {};
  if (name === 'finalizers') {
    for (const item of value as string[]) if (!(other as string[])?.includes(item)) fields[`v:"${item}"`] = {};
  } else if (isObject(value)) {
    for (const key in value) {
      const inner = differing(value[key], other?.[key], key);
      if (inner) fields[`f:${key}`] = inner;
    }
  } else return sameJson(value, other) ? undefined : fields;
  return isEmpty(fields) ? undefined : fields;
}

function ownable(object: Manifest | undefined) {
  if (!object) return undefined;
  const { apiVersion, kind, status, metadata, ...rest } = object;
  return { ...rest, metadata: Object.fromEntries(OWNABLE_METADATA.map((key) => [key, metadata[key]])) };
}

const changedIn = (object: Manifest | undefined, other?: Manifest) => differing(ownable(object), ownable(other));

function minus(fields: Fields | undefined, taken: Fields | undefined): Fields | undefined {
  if (!fields || !taken) return fields;
  const rest: Fields = {};
  for (const step in fields) {
    const inner = minus(fields[step], taken[step]);
    if (inner) rest[step] = inner;
  }
  return isEmpty(rest) ? undefined : rest;
}

function union(a: Fields | undefined, b: Fields | undefined): Fields | undefined {
  if (!a || !b) return a ?? b;
  const all = { ...a };
  for (const step in b) all[step] = union(a[step], b[step])!;
  return all;
}

function without(value: unknown, fields: Fields | undefined): unknown {
  if (!fields || value === undefined) return value;
  if (isEmpty(fields)) return undefined;
  if (Array.isArray(value)) return value.filter((item) => !fields[`v:"${item}"`]);
  const kept = Object.entries(value as object)
    .map(([key, member]) => [key, without(member, fields[`f:${key}`])])
    .filter(([, member]) => member !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function merged(live: unknown, applied: unknown, name = ''): unknown {
  if (applied === undefined) return live;
  if (name === 'finalizers') return [...new Set([...((live as string[]) ?? []), ...(applied as string[])])];
  if (!isObject(live) || !isObject(applied)) return applied;
  const result = { ...live };
  for (const key in applied) result[key] = merged(live[key], applied[key], key);
  return result;
}

const fieldsOf = (entry: ManagedFieldsEntry | undefined) => entry?.fieldsV1 as Fields | undefined;

/** The writer takes what it changed from all others, and nobody keeps what has gone. */
function reassigned(
  before: Manifest | undefined,
  after: Manifest,
  writer: { manager: string; operation: string; applied?: Fields },
): Manifest {
  const { manager, operation, applied } = writer;
  const changed = changedIn(after, before);
  const lost = union(changed, changedIn(before, after));
  const entries = [...(after.metadata.managedFields ?? before?.metadata.managedFields ?? [])];
  const isOwn = (entry: ManagedFieldsEntry) => entry.manager === manager && entry.operation === operation;
  if (!entries.some(isOwn)) entries.push({ manager, operation, apiVersion: after.apiVersion, fieldsType: 'FieldsV1' });
  const managedFields = entries.flatMap((entry) => {
    const kept = minus(fieldsOf(entry), lost);
    const fieldsV1 = !isOwn(entry) ? kept : operation === 'Apply' ? applied : union(kept, changed);
    return fieldsV1 ? [{ ...entry, fieldsV1 }] : [];
  });
  return { ...after, metadata: { ...after.metadata, managedFields } };
}

export function updatedBy(manager: string, before: Manifest | undefined, after: Manifest) {
  return reassigned(before, after, { manager, operation: 'Update' });
}

/** A forced apply: it removes what the manager alone applied before and now leaves out. */
export function appliedBy(manager: string, live: Manifest | undefined, manifest: Manifest) {
  const applied = changedIn(manifest);
  const entries = live?.metadata.managedFields ?? [];
  const own = entries.find((entry) => entry.manager === manager && entry.operation === 'Apply');
  const dropped = entries.reduce(
    (fields, entry) => (entry === own ? fields : minus(fields, fieldsOf(entry))),
    minus(fieldsOf(own), applied),
  );
  return reassigned(live, merged(without(live, dropped), manifest) as Manifest, {
    manager,
    operation: 'Apply',
    applied,
  });
}

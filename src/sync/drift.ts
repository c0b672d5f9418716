/** Whether applying a manifest would change a live object, worked out from its managedFields without a request. */
import type { Manifest } from '../api/object.js';
import { pointerOf } from '../lib/field-paths.js';
import { getKey, isEmpty, isObject, sameJson, type JsonObject } from '../lib/json.js';
import { groupVersionOf } from './identity.js';
import {
  allFields,
  descend,
  isLeaf,
  listKeysOf,
  matchFor,
  ourFields,
  type FieldSet,
  type ListKeys,
} from './managed-fields.js';
import { storedForm } from './secret-data.js';
import { isBuiltIn, isDropped, isFilledIn, isRespelled } from './server-forms.js';

export interface DriftOptions {
  /**
   * Whether this very manifest is the one that was last applied, if that is known. If it is, a field that we
   * still own is as the server and its webhooks made it, since any later writer would have taken it over.
   */
  unchanged?: boolean;
}

interface Comparison {
  readonly builtIn: boolean;
  readonly applied: boolean;
  readonly unchanged: boolean | undefined;
  readonly path: (string | number)[];
  readonly found: string[];
}

/** Who owns the value at one path. */
interface Owners {
  all: readonly FieldSet[];
  ours: FieldSet | undefined;
  /** Set inside a value that is owned, and so replaced, as a whole. */
  whole?: 'ours' | 'theirs';
}

const MAX_PATHS = 100;
const SERVER_METADATA = new Set([
  'name',
  'namespace',
  'generateName',
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'selfLink',
  'managedFields',
]);

/** The first hundred places where a live object differs from its manifest, as JSON pointers. Empty if it is in sync. */
export function driftOf(manifest: Manifest, live: Manifest, { unchanged }: DriftOptions = {}): string[] {
  const ours = ourFields(live);
  const builtIn = isBuiltIn(groupVersionOf(manifest.apiVersion).group);
  const comparison: Comparison = { builtIn, applied: ours !== undefined, unchanged, path: [], found: [] };
  // A controller keeps the rules of an aggregated ClusterRole.
  const aggregated = builtIn && manifest.aggregationRule;
  compareMappings(comparison, aggregated ? { ...manifest, rules: live.rules } : storedForm(manifest), live, {
    all: allFields(live),
    ours,
  });
  return comparison.found;
}

function report({ path, found }: Comparison): void {
  if (found.length < MAX_PATHS) found.push(pointerOf(path));
}

function isUncompared({ path }: Comparison, key: string): boolean {
  if (path.length === 0) return key === 'status' || key === 'apiVersion' || key === 'kind';
  return path.length === 1 && path[0] === 'metadata' && SERVER_METADATA.has(key);
}

function inside(owners: Owners, step: string): Owners {
  return owners.whole ? owners : { all: descend(owners.all, step), ours: owners.ours?.[step] };
}

/** Marks a collection that its owners hold as one value. */
function entered(owners: Owners): Owners {
  if (owners.whole || owners.all.length === 0 || !owners.all.every(isLeaf)) return owners;
  return { all: [], ours: undefined, whole: owners.ours ? 'ours' : 'theirs' };
}

function compare(comparison: Comparison, wanted: unknown, live: unknown, owners: Owners): void {
  if (sameJson(wanted, live) || (comparison.unchanged && isUntouched(wanted, live, owners))) return;
  if (isObject(wanted) && isObject(live)) compareMappings(comparison, wanted, live, entered(owners));
  else if (Array.isArray(wanted) && Array.isArray(live)) compareLists(comparison, wanted, live, entered(owners));
  else if (wanted === null || wanted === undefined) compareNull(comparison, live, owners);
  else if (live === null || live === undefined) compareMissing(comparison, wanted, owners);
  else if (!isEquivalent(comparison, wanted, live)) report(comparison);
}

/** A collection whose last member another writer took looks like a value that we own, so its members are compared. */
function isUntouched(wanted: unknown, live: unknown, { ours, whole }: Owners): boolean {
  if (whole === 'ours') return live !== undefined;
  if (!ours || !isLeaf(ours)) return false;
  return isEmpty(wanted) || !(isObject(wanted) || (Array.isArray(wanted) && isEmpty(live)));
}

function isEquivalent({ builtIn, path }: Comparison, wanted: unknown, live: unknown): boolean {
  const numbers = [typeof wanted, typeof live].sort().join() === 'bigint,number';
  if (numbers) return Number(wanted) === Number(live);
  return builtIn && (isFilledIn(path, wanted, live) || isRespelled(path, wanted, live));
}

function compareMissing(comparison: Comparison, wanted: unknown, owners: Owners): void {
  if (!isEmpty(wanted) && isObject(wanted) && mayBeAbsent(comparison, {}, owners)) {
    compareMappings(comparison, wanted, {}, owners);
  } else if (!isEmpty(wanted) || !mayBeAbsent(comparison, wanted, owners)) {
    report(comparison);
  }
}

function mayBeAbsent({ builtIn, path, unchanged }: Comparison, empty: unknown, { ours, whole }: Owners): boolean {
  if (!whole) {
    if (Array.isArray(empty)) return true;
    // The server records us as the owner of a zero value even when it does not store it.
    if (ours !== undefined && (unchanged !== false || !isObject(empty))) return true;
    if (unchanged === false && !isObject(empty)) return false;
  }
  return (builtIn || path[0] === 'metadata') && isDropped(path, empty);
}

/** A null is owned like any value, but what is stored in its place may be a default. */
function compareNull(comparison: Comparison, live: unknown, owners: Owners): void {
  const { builtIn, path, unchanged } = comparison;
  const defaulted = builtIn ? isFilledIn(path, null, live) : unchanged !== false;
  if (!defaulted) compareUnwanted(comparison, live, owners);
}

/** A live value that the manifest lacks is drift if an apply would remove it for good. */
function compareUnwanted(comparison: Comparison, live: unknown, owners: Owners): void {
  if (live === null || live === undefined || !(owners.whole ?? owners.ours)) return;
  if (owners.whole) {
    if (isSurplus(comparison, live, owners)) report(comparison);
  } else if (owners.all.some((set) => !isLeaf(set))) {
    compare(comparison, Array.isArray(live) ? [] : {}, live, owners);
  } else if (owners.all.length === 1) {
    report(comparison);
  }
}

/** Inside a whole value, managedFields cannot tell a default from a field that somebody wrote. */
function isSurplus({ builtIn, path, unchanged, applied }: Comparison, live: unknown, { whole }: Owners): boolean {
  if (unchanged && whole === 'ours') return false;
  if (builtIn) return !isFilledIn(path, undefined, live);
  return whole === 'ours' ? unchanged === false : applied;
}

function compareMappings(comparison: Comparison, wanted: JsonObject, live: JsonObject, owners: Owners): void {
  const { path } = comparison;
  for (const key of Object.keys(wanted)) {
    const [value, present] = [wanted[key], getKey(live, key)];
    if (value === present || isUncompared(comparison, key)) continue;
    path.push(key);
    compare(comparison, value, present, inside(owners, `f:${key}`));
    path.pop();
  }
  if (!(owners.whole ?? owners.ours)) return;
  for (const key of Object.keys(live)) {
    if (Object.hasOwn(wanted, key) || isUncompared(comparison, key)) continue;
    path.push(key);
    compareUnwanted(comparison, live[key], inside(owners, `f:${key}`));
    path.pop();
  }
}

function compareLists(comparison: Comparison, wanted: unknown[], live: unknown[], owners: Owners): void {
  const keys = owners.whole ? undefined : listKeysOf(owners.all);
  if (keys) return compareKeyed(comparison, wanted, live, { owners, keys });
  if (wanted.length !== live.length) {
    const unowned = wanted.length === 0 && !owners.whole;
    if (!unowned && !isEquivalent(comparison, wanted, live)) report(comparison);
    return;
  }
  for (const [index, item] of wanted.entries()) {
    comparison.path.push(index);
    compare(comparison, item, live[index], inside(owners, ''));
    comparison.path.pop();
  }
}

function compareKeyed(
  comparison: Comparison,
  wanted: unknown[],
  live: unknown[],
  { owners, keys }: { owners: Owners; keys: ListKeys },
): void {
  // An item that has been matched loses its identity, so that a repeated key finds the next of its name.
  const identities: (string | undefined)[] = live.map(keys.identify);
  const ownersOf = (identity = ''): Owners => inside(owners, keys.steps.get(identity) ?? '');
  let previous = -1;
  let differs = false;
  for (const item of wanted) {
    const index = matchFor(item, live, identities, keys);
    // Order counts: init containers run in it, and a variable may refer to an earlier one.
    differs ||= index === -1 || (index < previous && keys.fields.length > 0);
    if (index === -1) continue;
    comparison.path.push(index);
    compare(comparison, item, live[index], ownersOf(identities[index]));
    comparison.path.pop();
    identities[index] = undefined;
    previous = index;
  }
  if (differs || identities.some((identity) => identity !== undefined && isOursAlone(ownersOf(identity))))
    report(comparison);
}

function isOursAlone({ all, ours }: Owners): boolean {
  return ours !== undefined && !all.some((set) => set !== ours && (set['.'] ?? isLeaf(set)));
}

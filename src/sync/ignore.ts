/** ignoreDifferences. Whatever takes rules throws FieldPathError if one of their paths cannot be used. */
import type { IgnoreDifference } from '../api/application-spec.js';
import type { Manifest } from '../api/object.js';
import {
  childOf,
  editPaths,
  removePaths,
  resolvePaths,
  selectionProblem,
  valueAt,
  type FieldEdit,
  type FieldPath,
} from '../lib/field-paths.js';
import { globProblem, matchesGlob } from '../lib/glob.js';
import { canonical } from '../lib/json.js';
import { groupsOf } from './argo-kinds.js';
import { groupVersionOf } from './identity.js';
import {
  allFields,
  descend,
  fieldSetOf,
  isLeaf,
  listKeysOf,
  ourFields,
  ownedPaths,
  type FieldSet,
} from './managed-fields.js';
import { foldStringData } from './secret-data.js';

type Rules = readonly IgnoreDifference[];

/** An object stays itself, and keeps its record of owners, whatever a rule names. */
const IDENTITY = ['name', 'namespace', 'managedFields'];
const SERVER_METADATA = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'deletionTimestamp'];

/** Why an application's rules cannot be used, or undefined. */
export function ignoreProblem(rules: Rules | undefined): string | undefined {
  for (const [index, rule] of (rules ?? []).entries()) {
    const problem = globProblem(rule.group ?? '') ?? globProblem(rule.kind) ?? selectionProblem(rule);
    if (problem) return `ignoreDifferences[${index}]: ${problem}`;
  }
  return undefined;
}

function rulesFor(rules: Rules, { apiVersion, kind, metadata }: Manifest): Rules {
  return rules.filter(
    (rule) =>
      matchesGlob(rule.kind, kind) &&
      groupsOf({ ...groupVersionOf(apiVersion), kind }).some((group) => matchesGlob(rule.group ?? '', group)) &&
      (!rule.name || rule.name === metadata.name) &&
      (!rule.namespace || rule.namespace === metadata.namespace),
  );
}

function ignoredPaths(object: Manifest, live: Manifest, rules: Rules): FieldPath[] {
  const managers = rules.flatMap((rule) => rule.managedFieldsManagers ?? []);
  const theirs = (live.metadata.managedFields ?? []).filter(({ manager = '' }) => managers.includes(manager));
  return [...rules.flatMap((rule) => resolvePaths(object, rule)), ...ownedPaths(object, theirs.map(fieldSetOf))]
    .flatMap((path) =>
      path.join() === 'metadata' ? Object.keys(object.metadata).map((key) => ['metadata', key]) : [path],
    )
    .filter(([first, second]) =>
      first === 'metadata'
        ? ![...IDENTITY, ...SERVER_METADATA].includes(String(second))
        : first !== 'apiVersion' && first !== 'kind',
    );
}

/** The fields of a live object that the rules name. */
export function ignoredIn(live: Manifest, rules: Rules): FieldPath[] {
  const matching = rulesFor(rules, live);
  return matching.length > 0 ? ignoredPaths(live, live, matching) : [];
}

/** Both sides without their ignored fields, ready to be compared. */
export function withoutIgnored(
  manifest: Manifest,
  live: Manifest,
  rules: Rules,
): { manifest: Manifest; live: Manifest } {
  const matching = rulesFor(rules, live);
  if (matching.length === 0) return { manifest, live };
  const strip = (object: Manifest): Manifest => removePaths(object, ignoredPaths(object, live, matching));
  // A rule may name a Secret's key under stringData, as the manifest has it, or under data.
  const folded = foldStringData(manifest);
  const written = secretKeysIn(manifest, matching);
  return { manifest: removePaths(strip(folded), written), live: removePaths(strip(live), written) };
}

function secretKeysIn(manifest: Manifest, rules: Rules): FieldPath[] {
  if (foldStringData(manifest) === manifest) return [];
  return rules
    .flatMap((rule) => resolvePaths(manifest, rule))
    .filter(([first]) => first === 'stringData')
    .flatMap(([, key]) => (key === undefined ? Object.keys(manifest.stringData ?? {}) : [key]))
    .map((key) => ['data', key]);
}

/**
 * The manifest to apply under RespectIgnoreDifferences: ignored fields have their live values, and all else,
 * their siblings in a list too, is as written. A list item that does not exist yet is applied in full.
 */
export function respectingIgnored(written: Manifest, live: Manifest | undefined, rules: Rules): Manifest {
  const matching = live ? rulesFor(rules, live) : [];
  if (!live || matching.length === 0) return written;
  const manifest = foldStringData(written);
  const edits: FieldEdit[] = [];
  for (const path of [...ignoredPaths(manifest, live, matching), ...secretKeysIn(written, matching)]) {
    const there = follow(path, manifest, live, live);
    if (!there.lacksItem) edits.push({ path, value: valueAt(live, there.path) });
  }
  // What only the live object has is copied if the apply would otherwise remove it.
  for (const path of ignoredPaths(live, live, matching).filter(([first]) => first !== 'status')) {
    const here = follow(path, live, manifest, live);
    if (!here.atRisk || (!here.lacksItem && valueAt(manifest, here.path) !== undefined)) continue;
    if (!here.lacksItem) edits.push({ path: here.path, value: valueAt(live, path) });
    else if (here.path.length === path.length - 1) edits.push(appending(manifest, here.path, path, live));
  }
  return editPaths(manifest, edits);
}

function appending(manifest: Manifest, list: FieldPath, item: FieldPath, live: Manifest): FieldEdit {
  const items = valueAt(manifest, list);
  const pastTheEnd = (Array.isArray(items) ? items.length : 0) + Number(item.at(-1));
  return { path: [...list, pastTheEnd], value: valueAt(live, item) };
}

/** What another version of an object has at one of its paths, although list items may have moved. */
export function counterpartOf(path: FieldPath, source: Manifest, other: Manifest): unknown {
  const there = follow(path, source, other, other);
  return there.lacksItem ? undefined : valueAt(other, there.path);
}

interface Counterpart {
  /** If an item is lacking, the path of its list. */
  path: FieldPath;
  lacksItem: boolean;
  /** We own the field, or it is inside a value that an apply replaces as a whole. */
  atRisk: boolean;
}

/** Finds a path's counterpart in another object, in which the items of a list may be at other places. */
function follow(path: FieldPath, source: unknown, target: unknown, live: Manifest): Counterpart {
  const found: (string | number)[] = [];
  let [from, to] = [source, target];
  let sets = allFields(live);
  let ours = ourFields(live);
  let whole = false;
  for (const key of path) {
    whole ||= sets.length > 0 && sets.every(isLeaf);
    const { step, there } =
      typeof key === 'number' ? itemIn(from as unknown[], key, to, sets) : { step: `f:${key}`, there: key };
    [sets, ours] = [descend(sets, step), ours?.[step]];
    if (there === -1) return { path: found, lacksItem: true, atRisk: whole || ours !== undefined };
    found.push(there);
    [from, to] = [childOf(from, key), childOf(to, there)];
  }
  return { path: found, lacksItem: false, atRisk: whole || ours !== undefined };
}

/** Items are matched by their list's keys, else by name if each has its own, else by place. */
function itemIn(list: unknown[], index: number, other: unknown, sets: FieldSet[]): { step: string; there: number } {
  const others: unknown[] = Array.isArray(other) ? other : [];
  const keys = listKeysOf(sets);
  const nameOf = (item: unknown): string => canonical(childOf(item, 'name'));
  const named = (items: unknown[]): boolean => new Set([...items.map(nameOf), 'null']).size > items.length;
  const identify = keys?.identify ?? (named(list) && named(others) ? nameOf : undefined);
  if (!identify) return { step: '', there: index < others.length ? index : -1 };
  const identity = identify(list[index]);
  return { step: keys?.steps.get(identity) ?? '', there: others.findIndex((item) => identify(item) === identity) };
}

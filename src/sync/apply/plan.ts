/** An apply removes what a manifest once declared and no longer does, whoever has changed it since, and nothing else. */
import type { Manifest } from '../../api/object.js';
import type { FieldPath } from '../../lib/field-paths.js';
import { isObject, sameJson } from '../../lib/json.js';
import { refOf } from '../identity.js';
import { isLeaf, isOurApply, ourFields } from '../managed-fields.js';
import { foldStringData, isSecret } from '../secret-data.js';
import { isBuiltIn, isFilledIn } from '../server-forms.js';
import { hasApplied, inheritedFields, isPredecessor, type AdoptionOptions } from './adopt.js';
import { covers, coversAsEmpty, isBlank, split, type Declared } from './declared.js';
import { isContent, isOwnedWhole, keysOf, memberOf, membersOf, rootOf, type Field } from './fields.js';
import { yieldingPlaceholders } from './placeholders.js';

export interface ApplyOptions extends AdoptionOptions {
  /** What the application's earlier manifests of the object declared, if that is known. */
  declared?: Declared;
  /** Fields of the live object that stay even if they have left the manifest. */
  spared?: readonly FieldPath[];
}

export interface ApplyPlan {
  /** What to send. */
  manifest: Manifest;
  /** The fields of the live object that go. */
  removed: FieldPath[];
  /** Those of them that server-side apply would leave, or would remove badly. */
  stubborn: FieldPath[];
  /** Fields that stay, and that server-side apply would remove. */
  endangered: FieldPath[];
  /** Some of what goes was declared by an earlier deployer, and not by us. */
  inherits: boolean;
  /** As in AdoptionOptions. */
  shared?: boolean;
}

interface Planning extends ApplyPlan {
  options: ApplyOptions;
  builtIn: boolean;
  own: ReadonlySet<string>;
  inherited: ReadonlySet<string>;
  /** We have applied the object, and have no record of what we declared. */
  unrecorded: boolean;
}

export const REPLICAS: FieldPath = ['spec', 'replicas'];

const isOurs = ({ owners }: Field): boolean => owners.some(({ entry }) => isOurApply(entry));
const isItem = ({ path }: Field): boolean => typeof path.at(-1) === 'number';
const startsWith = (path: FieldPath, start: FieldPath): boolean => start.every((key, index) => key === path[index]);

/** Whether server-side apply removes the field when the manifest leaves it out. An item goes with all that is in it. */
function goesByApply(field: Field): boolean {
  const holders = field.owners.filter(({ set }) => !isItem(field) || set['.'] || isLeaf(set));
  return holders.length > 0 && holders.every(({ entry }) => isOurApply(entry));
}

function isOthers({ options }: Planning, { owners }: Field): boolean {
  return owners.some(({ entry }) => !isOurApply(entry) && !isPredecessor(entry, options));
}

/** Whoever has scaled a workload decides its size from then on. */
function isSpared(planning: Planning, field: Field): boolean {
  if (sameJson(field.path, REPLICAS) && isOthers(planning, field)) return true;
  return planning.options.spared?.some((path) => startsWith(field.path, path)) ?? false;
}

function wasDeclared(planning: Planning, field: Field): boolean {
  if ((isOurs(field) && (!field.enclosed || planning.unrecorded)) || covers(planning.own, field)) return true;
  const inherited = covers(planning.inherited, field);
  planning.inherits ||= inherited;
  return inherited;
}

/** Whether a field that stays keeps its parent alive. A default does not. */
function isWorthKeeping(planning: Planning, field: Field): boolean {
  if (isSpared(planning, field)) return true;
  if (!field.enclosed)
    return isOthers(planning, field) || (membersOf(field) ?? []).some((one) => isSpared(planning, one));
  return !(planning.builtIn && isFilledIn(field.path, undefined, field.live));
}

/** We declared it as `{}`, and nobody has written to it since, so all that is in it are the server's defaults. */
function holdsOnlyDefaults(planning: Planning, field: Field): boolean {
  return coversAsEmpty(planning.own, field) && isOurs(field) && !field.enclosed && !isOthers(planning, field);
}

/** What goes of a field that the manifest lacks: all of it, or some of its members, since others may have added more. */
function departing(planning: Planning, field: Field): Field[] {
  if (isSpared(planning, field)) return [];
  const members = isItem(field) || holdsOnlyDefaults(planning, field) ? undefined : membersOf(field);
  if (!members?.length) return wasDeclared(planning, field) ? [field] : [];
  const going = members.map((member) => departing(planning, member));
  const emptied = members.every((member, index) => going[index]?.[0] === member || !isWorthKeeping(planning, member));
  return emptied && (going.flat().length > 0 || isOurs(field)) ? [field] : going.flat();
}

function remove(planning: Planning, field: Field, byApply: boolean): void {
  planning.removed.push(field.path);
  if (!byApply) planning.stubborn.push(field.path);
}

/** Server-side apply makes a null of a collection that it is `emptying`, where the manifest has `{}` or `[]`. */
function planUndeclared(planning: Planning, field: Field, emptying: boolean): void {
  const going = departing(planning, field);
  for (const one of going) remove(planning, one, field.enclosed || (goesByApply(one) && !emptying));
  if (going[0] === field) return;
  const exposed = field.enclosed || (isOwnedWhole(field) && goesByApply(field));
  const guarded = planning.options.spared?.some((path) => startsWith(path, field.path)) && isOurs(field);
  const isDefault = planning.builtIn && field.enclosed && isFilledIn(field.path, undefined, field.live);
  if ((exposed || guarded) && !isDefault) planning.endangered.push(field.path);
}

/** The server fills `serviceAccountName` and its old alias from each other, so neither can go alone. */
function planAccount(planning: Planning, podSpec: Field): void {
  const names = ['serviceAccountName', 'serviceAccount'].map((key) => memberOf(podSpec, key));
  const [name, alias] = names;
  if (!name?.live || name.wanted || name.live === alias?.wanted) return;
  const goes = ({ path }: Field): boolean => planning.removed.some((other) => sameJson(other, path));
  if (!names.some((field) => field.wanted !== undefined || goes(field))) return;
  for (const field of names) if (field.wanted === undefined) remove(planning, field, false);
}

/** Of items with one key, the manifest's stand for all. */
function isSurplusCopy(list: Field, item: Field): boolean {
  const keys = isItem(item) ? keysOf(list) : undefined;
  return (
    keys !== undefined && (list.wanted as unknown[]).some((one) => keys.identify(one) === keys.identify(item.live))
  );
}

function planDeclared(planning: Planning, field: Field): void {
  if (sameJson(field.wanted, field.live)) return;
  for (const member of membersOf(field) ?? []) {
    if (member.live === undefined || !isContent(member)) continue;
    if (member.wanted !== undefined) planDeclared(planning, member);
    else if (isSurplusCopy(field, member)) remove(planning, member, true);
    else planUndeclared(planning, member, isBlank(field.wanted));
  }
  if (planning.builtIn && isObject(field.live) && 'containers' in field.live) planAccount(planning, field);
}

export function planApply(written: Manifest, live: Manifest | undefined, given: ApplyOptions): ApplyPlan {
  const plan = { manifest: foldStringData(written), removed: [], stubborn: [], endangered: [], inherits: false };
  if (!live) return plan;
  const applied = hasApplied(live);
  // A Secret without data is there for someone to fill, who may have been first.
  const isShell = isSecret(live) && isBlank(plan.manifest['data'] ?? {});
  const options = { ...given, shared: given.shared || isShell || ourFields(live) !== undefined };
  // The record is written ahead of the apply, so it says nothing about an object that we have never touched.
  const own = new Set(applied ? split(options.declared ?? '') : []);
  const inherited = new Set(inheritedFields(live, options, options.declared === undefined));
  const manifest = yieldingPlaceholders(plan.manifest, live, new Set([...own, ...inherited]));
  const builtIn = isBuiltIn(refOf(live).group);
  const unrecorded = applied && options.declared === undefined;
  const planning: Planning = { ...plan, manifest, options, builtIn, own, inherited, unrecorded };
  planDeclared(planning, rootOf(manifest, live));
  return { ...plan, manifest, inherits: planning.inherits, shared: options.shared };
}

/** Whether server-side apply would carry the plan out, if the server takes it. */
export function suitsServerSideApply({ stubborn, endangered }: ApplyPlan): boolean {
  return stubborn.length === 0 && endangered.length === 0;
}

import type { ApplicationCondition } from '../api/application-status.js';
import { apiVersionOf, type Manifest, type Resource } from '../api/object.js';
import { isObject } from '../lib/json.js';
import { someOf } from '../lib/lists.js';
import { applicable } from './apply/manifest.js';
import { hookTypesOf, MAX_HOOKS, unknownHookTypes, waveOf, type HookType } from './hooks.js';
import { CRD_KIND, groupKindOf, idOf, nameOf, refOf, type Ref } from './identity.js';
import { optionsOn, unknownOptions, unsupportedCompareOptions } from './options.js';
import { marked, type Tracking } from './tracking.js';

/** What discovery says of a kind. */
export type KindAnswer =
  { kind: 'served'; resource: Resource } | { kind: 'absent' } | { kind: 'unknown'; cause: string };

/** Answers by `kindKey`. */
export type KindAnswers = ReadonlyMap<string, KindAnswer>;

export function kindKey(ref: Pick<Ref, 'group' | 'version' | 'kind'>): string {
  return `${ref.kind} (${apiVersionOf(ref)})`;
}

/** One rendered object, placed in its namespace and marked as the application's. */
export interface SyncObject {
  id: string;
  ref: Ref;
  manifest: Manifest;
  wave: number;
  /** Empty for an object that is no hook. */
  hookTypes: HookType[];
  /** Absent while neither discovery nor a CRD of this render tells the scope. `id` and `ref` are then provisional. */
  resource?: Resource;
  /** Name of the CRD of this render that defines its kind. */
  definedBy?: string;
  /** A plugin made the render, so any value may be a decrypted one. */
  confidential?: boolean;
  /** Its manifest in a second render of the same inputs, if that differs. */
  again?: Manifest;
  /** It has a new certificate that others of the render go with, so the live one may not stay. */
  reissued?: boolean;
}

export interface SyncObjects {
  objects: SyncObject[];
  hooks: SyncObject[];
  /** IDs of `objects`. */
  declared: ReadonlySet<string>;
  /** IDs that the render holds as hooks or as skipped. They leave the inventory without being pruned. */
  spared: ReadonlySet<string>;
  /** Groups and kinds of unknown scope. Nothing of these can be told to be left over. */
  unmapped: ReadonlySet<string>;
  /** Names that only a second render of the same inputs has. */
  randomNames?: string[];
  /** Faults that forbid a sync. */
  problems: string[];
  warnings: ApplicationCondition[];
}

interface Definition {
  name: string;
  plural: string;
  namespaced: boolean;
  versions: unknown[];
}

function definitionsIn(manifests: readonly Manifest[]): Map<string, Definition> {
  const definitions = new Map<string, Definition>();
  for (const manifest of manifests) {
    const { spec } = manifest;
    if (groupKindOf(refOf(manifest)) !== CRD_KIND || !isObject(spec) || !isObject(spec['names'])) continue;
    const versions: unknown[] = Array.isArray(spec['versions']) ? spec['versions'] : [];
    definitions.set(`${String(spec['group'])}/${String(spec['names']['kind'])}`, {
      name: manifest.metadata.name,
      plural: String(spec['names']['plural']),
      namespaced: spec['scope'] !== 'Cluster',
      versions: versions.filter(isObject).map((version) => version['name']),
    });
  }
  return definitions;
}

/** The kinds to ask discovery about, by `kindKey`. */
export function kindsIn(manifests: readonly Manifest[]): Map<string, Ref> {
  const applied = manifests.filter((manifest) => hookTypesOf(manifest)?.length !== 0).map(refOf);
  return new Map(applied.map((ref) => [kindKey(ref), ref]));
}

function mapResource(
  rendered: Manifest,
  kinds: KindAnswers,
  definitions: Map<string, Definition>,
  by: Tracking,
): SyncObject {
  const written = refOf(rendered);
  const { group, version, kind } = written;
  const answer = kinds.get(kindKey(written));
  const candidate = definitions.get(groupKindOf(written));
  const definition = candidate?.versions.includes(version) ? candidate : undefined;
  const defined = definition && { group, version, kind, plural: definition.plural, namespaced: definition.namespaced };
  const resource = answer?.kind === 'served' ? answer.resource : defined;
  const namespace = resource?.namespaced === false ? '' : written.namespace || by.namespace;
  const ref = { ...written, namespace, name: written.name || (rendered.metadata.generateName ?? '') };
  return {
    id: idOf(ref),
    ref,
    manifest: marked(applicable(rendered, namespace), ref, by),
    wave: waveOf(rendered),
    hookTypes: hookTypesOf(rendered) ?? [],
    resource,
    definedBy: definition?.name,
  };
}

function problemWith({ ref, manifest, hookTypes, resource }: SyncObject): string[] {
  if (ref.name === '') return [`a ${ref.kind} has no metadata.name`];
  if (!manifest.metadata.name && hookTypes.length === 0) {
    return [`${nameOf(ref)} has only generateName, which needs a hook annotation`];
  }
  if (resource?.namespaced && ref.namespace === '') {
    return [`${nameOf(ref)} has no namespace: set one in its manifest or in spec.destination`];
  }
  return [];
}

function unsupportedIn(manifests: readonly Manifest[]): ApplicationCondition[] {
  const found = manifests.flatMap((manifest) =>
    [
      ...unknownOptions(optionsOn(manifest)).map((text) => `sync option "${text}"`),
      ...unsupportedCompareOptions(manifest).map((text) => `compare option "${text}"`),
      ...unknownHookTypes(manifest).map((text) => `hook type "${text}"`),
    ].map((what) => `${what} on ${nameOf(refOf(manifest))}`),
  );
  return found.length > 0 ? [{ type: 'UnsupportedWarning', message: `Unknown ${someOf(found)}` }] : [];
}

const keyOf = ({ id, hookTypes }: SyncObject): string => `${hookTypes.length > 0 ? 'hook' : 'object'} ${id}`;

/** Gives targets their manifests of a second render. Returns the names that only that render has. */
function pairUp(mapped: ReadonlyMap<string | SyncObject, SyncObject>, again: SyncObject[]): string[] {
  return again.flatMap((second) => {
    const first = mapped.get(keyOf(second));
    if (first) first.again = second.manifest;
    return first || !second.manifest.metadata.name ? [] : [second.ref.name];
  });
}

/** A hook with an ordinary object's name runs only while that object is yet to be applied, or has been deleted. */
function besides(hook: SyncObject, object: SyncObject | undefined): SyncObject[] {
  if (!object) return [hook];
  const hookTypes = hook.hookTypes.filter(
    (type) => type === 'PreSync' || type === 'PostDelete' || (type === 'Sync' && hook.wave < object.wave),
  );
  return hookTypes.length > 0 ? [{ ...hook, hookTypes }] : [];
}

/** Gives each manifest its scope, namespace and marks. A scope is never guessed. */
export function mapResources(
  manifests: readonly Manifest[],
  kinds: KindAnswers,
  tracking: Tracking,
  { confidential = false, again = [] }: { confidential?: boolean; again?: readonly Manifest[] } = {},
): SyncObjects {
  const definitions = definitionsIn(manifests);
  const mapped = new Map<string | SyncObject, SyncObject>();
  const spared = new Set<string>();
  const repeated: string[] = [];
  for (const manifest of manifests) {
    const object = mapResource(manifest, kinds, definitions, tracking);
    if (confidential) object.confidential = true;
    const types = hookTypesOf(manifest);
    if (types) spared.add(object.id);
    if (types && !object.resource) spared.add(idOf({ ...object.ref, namespace: '' }));
    if (types?.length === 0) continue;
    const key = manifest.metadata.name ? keyOf(object) : object;
    if (mapped.has(key)) repeated.push(nameOf(object.ref));
    mapped.set(key, object);
  }

  const mappedAgain = again.map((manifest) => mapResource(manifest, kinds, definitions, tracking));
  const randomNames = pairUp(mapped, mappedAgain);
  const all = [...mapped.values()];
  const objects = all.filter(({ hookTypes }) => hookTypes.length === 0);
  const hooks = all.flatMap((object) =>
    object.hookTypes.length > 0 ? besides(object, mapped.get(`object ${object.id}`)) : [],
  );
  const problems = all.flatMap(problemWith);
  const runs = hooks.reduce((total, { hookTypes }) => total + hookTypes.length, 0);
  if (runs > MAX_HOOKS) problems.push(`the render holds ${runs} hooks, and the limit is ${MAX_HOOKS}`);
  const warnings = unsupportedIn(manifests);
  if (repeated.length > 0) {
    warnings.push({ type: 'RepeatedResourceWarning', message: `Rendered twice; the last wins: ${someOf(repeated)}` });
  }
  const declared = new Set(objects.map(({ id }) => id));
  const unmapped = new Set(all.filter(({ resource }) => !resource).map(({ ref }) => groupKindOf(ref)));
  return { objects, hooks, declared, spared, unmapped, randomNames, problems, warnings };
}

/** Where an object is, or would be. */
export interface ObjectLocation {
  id: string;
  ref: Ref;
  resource: Resource;
}

/** An object whose kind the cluster serves, or will once the sync has applied its CRD. */
export type MappedObject = SyncObject & ObjectLocation;

export function isMapped(object: SyncObject): object is MappedObject {
  return object.resource !== undefined;
}

export const isHook = ({ hookTypes }: SyncObject): boolean => hookTypes.length > 0;

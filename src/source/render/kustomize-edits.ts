import type { Source } from '../../api/source.js';
import { compareText, isObject, type JsonObject } from '../../lib/json.js';
import { SourceError } from '../sources.js';

export type KustomizeOptions = NonNullable<Source['kustomize']>;

/** What the `kustomize edit` commands would make of a kustomization, without a process for each. */
export function editKustomization(
  original: JsonObject,
  options: KustomizeOptions,
  expand: (text: string) => string,
): JsonObject {
  const edited = { ...original };
  for (const key of ['namePrefix', 'nameSuffix', 'namespace'] as const) if (options[key]) edited[key] = options[key];
  if (options.images?.length) edited.images = setImages(objectsIn(original.images), options.images.map(expand));
  if (options.replicas?.length)
    edited.replicas = byName([...objectsIn(original.replicas), ...options.replicas.map(replicaOf)]);
  Object.assign(edited, addLabels(original, options, expand), addAnnotations(original, options, expand));
  if (options.patches?.length) edited.patches = [...listIn(original.patches), ...options.patches];
  if (options.components?.length)
    edited.components = [...new Set([...listIn(original.components), ...options.components])];
  return edited;
}

function setImages(existing: JsonObject[], overrides: string[]): JsonObject[] {
  const images = overrides.map((override) => {
    const [, old, name, newTag, digest] = /^(?:([^=]+)=)?([^=@]+?)(?::([^:/@]+))?(?:@(.+))?$/.exec(override) ?? [];
    if (!name || !(old ?? newTag ?? digest)) {
      throw new SourceError(`the image ${JSON.stringify(override)} is not of the form [old=]name[:tag|@digest]`);
    }
    const before = existing.findLast((image) => image.name === (old ?? name));
    // A star keeps what the kustomization has.
    const fields = Object.entries({ newName: old && name, newTag, digest }).map(([key, value]) => [
      key,
      value === '*' ? before?.[key] : value,
    ]);
    return { name: old ?? name, ...Object.fromEntries(fields) } as JsonObject;
  });
  return byName([...existing, ...images]);
}

function replicaOf({ name, count }: { name: string; count: string | number }): JsonObject {
  if (!/^\d+$/.test(String(count))) throw new SourceError(`the replica count of ${name} is not a whole number`);
  return { name, count: Number(count) };
}

function addLabels(original: JsonObject, options: KustomizeOptions, expand: (text: string) => string): JsonObject {
  const added = mapValues(options.commonLabels, expand);
  if (!added) return {};
  const merge = (existing: unknown): JsonObject =>
    addPairs(existing, added, options.forceCommonLabels ? undefined : 'forceCommonLabels');
  if (!options.labelWithoutSelector) return { commonLabels: merge(original.commonLabels) };
  const includeTemplates = options.labelIncludeTemplates ?? false;
  const labels = objectsIn(original.labels);
  const match = labels.find((entry) => !entry.includeSelectors && Boolean(entry.includeTemplates) === includeTemplates);
  if (!match) return { labels: [...labels, { pairs: added, includeTemplates }] };
  return { labels: labels.map((entry) => (entry === match ? { ...entry, pairs: merge(entry.pairs) } : entry)) };
}

function addAnnotations(original: JsonObject, options: KustomizeOptions, expand: (text: string) => string): JsonObject {
  const added = mapValues(options.commonAnnotations, options.commonAnnotationsEnvsubst ? expand : String);
  const force = options.forceCommonAnnotations ? undefined : 'forceCommonAnnotations';
  return added ? { commonAnnotations: addPairs(original.commonAnnotations, added, force) } : {};
}

/** `needed` is the option that would allow overwriting, if it is off. */
function addPairs(existing: unknown, added: JsonObject, needed: string | undefined): JsonObject {
  const pairs = isObject(existing) ? existing : {};
  const taken = Object.keys(added).find((key) => Object.hasOwn(pairs, key));
  if (needed && taken !== undefined)
    throw new SourceError(`the kustomization already sets ${taken}: set ${needed} to overwrite it`);
  return { ...pairs, ...added };
}

function mapValues(pairs: Record<string, string> = {}, change: (text: string) => string): JsonObject | undefined {
  const entries = Object.entries(pairs).map(([key, value]) => [key, change(value)] as const);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The last entry of each name, in name order. */
function byName(entries: JsonObject[]): JsonObject[] {
  const named = new Map(entries.map((entry) => [String(entry.name), entry]));
  return [...named].sort(([a], [b]) => compareText(a, b)).map(([, entry]) => entry);
}

function listIn(value: unknown): unknown[] {
  if (value === undefined || value === null || Array.isArray(value)) return value ?? [];
  throw new SourceError('the kustomization has a single value where a list belongs');
}

function objectsIn(value: unknown): JsonObject[] {
  const entries = listIn(value);
  if (entries.every(isObject)) return entries;
  throw new SourceError('the kustomization has a list of plain values where mappings belong');
}

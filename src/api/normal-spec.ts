import { isEmpty, isObject, setKey, type JsonObject } from '../lib/json.js';
import type { ApplicationSpec } from './application-spec.js';

/** Values that mean something to their reader exactly as written, empty members included. */
const VERBATIM = new Set([
  'valuesObject',
  'sourceHydrator',
  'labels',
  'annotations',
  'commonLabels',
  'commonAnnotations',
  'options',
  'map',
]);

/** Fields whose empty value differs from their absence, by `parent.key`. They are pointers in Argo's Go types. */
const MEANINGFUL = new Set([
  'syncPolicy.automated',
  'syncPolicy.managedNamespaceMetadata',
  'syncPolicy.retry',
  'automated.enabled',
  'backoff.factor',
  'spec.revisionHistoryLimit',
  'source.plugin',
  'sources.plugin',
  'parameters.string',
  'parameters.array',
  'parameters.map',
]);

/** Fields that the schema requires, by `parent.key`. */
const REQUIRED = new Set([
  'spec.project',
  'spec.destination',
  'source.repoURL',
  'sources.repoURL',
  'ignoreDifferences.kind',
  'replicas.name',
  'replicas.count',
  ...['info', 'env', 'extVars', 'tlas'].flatMap((parent) => [`${parent}.name`, `${parent}.value`]),
]);

function isKept(parent: string, key: string, value: unknown): boolean {
  if (value === null || value === undefined) return false;
  // An empty valuesObject still replaces `values`.
  if (!isEmpty(value) || key === 'valuesObject') return true;
  const field = `${parent}.${key}`;
  return MEANINGFUL.has(field) || REQUIRED.has(field);
}

function normalise(value: unknown, name: string): unknown {
  if (Array.isArray(value)) return value.map((item) => normalise(item, name));
  if (!isObject(value) || VERBATIM.has(name)) return value;
  const kept: JsonObject = {};
  for (const key of Object.keys(value)) {
    const member = normalise(value[key], key);
    if (isKept(name, key, member)) setKey(kept, key, member);
  }
  return kept;
}

/**
 * The one form in which a spec is compared and written. It drops the empty blocks and the empty and false values that
 * Argo drops whenever it writes an Application, so a spec that has been through Argo still equals the generated one.
 */
export function normaliseSpec(spec: ApplicationSpec): ApplicationSpec {
  return normalise(spec, 'spec') as ApplicationSpec;
}

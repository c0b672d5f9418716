import { BLOCKED_SINCE, COMMANDS, DELETION_APPROVED, HOLD, REFRESH, TICKET } from '../api/annotations.js';
import type { GeneratedApplication } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import { GROUP } from '../api/object.js';
import { copyPaths, pointerOf, removePaths, resolvePaths, type FieldSelection } from '../lib/field-paths.js';
import { getKey, isObject, sameJson, setKey, type JsonObject } from '../lib/json.js';
import { tidyApplication } from './normalise.js';

const KEPT_ANNOTATIONS = [
  'notified.notifications.argoproj.io',
  'argocd.argoproj.io/hydrate',
  REFRESH,
  DELETION_APPROVED,
  TICKET,
  HOLD,
  COMMANDS,
  BLOCKED_SINCE,
];

/** Finalizers that an engine or the API server manages, by their beginnings. */
const KEPT_FINALIZERS = [
  'pre-delete-finalizer.argocd.argoproj.io',
  'post-delete-finalizer.argocd.argoproj.io',
  `${GROUP}/`,
  'foregroundDeletion',
  'orphan',
];

type Strings = Record<string, string>;

function preserving(keys: string[], live: Strings | undefined, generated: Strings | undefined): Strings {
  const revised = { ...generated };
  for (const key of keys) {
    const value = getKey(live, key);
    if (value !== undefined) setKey(revised, key, value);
  }
  return revised;
}

/** The live order is kept, so that order alone never causes a write. */
function reviseFinalizers(live: string[] = [], generated: string[] = []): string[] {
  const kept = live.filter((name) => generated.includes(name) || KEPT_FINALIZERS.some((it) => name.startsWith(it)));
  return [...new Set([...kept, ...generated])];
}

function isHollow(value: unknown): boolean {
  return value === undefined || (isObject(value) && Object.values(value).every(isHollow));
}

/** A value beside the same value without its ignored fields. */
interface Side {
  whole: unknown;
  compared: unknown;
}

const memberOf = ({ whole, compared }: Side, key: string): Side => ({
  whole: isObject(whole) ? getKey(whole, key) : undefined,
  compared: isObject(compared) ? getKey(compared, key) : undefined,
});

/** The live value wherever the two sides differ only in ignored fields, and the wanted one elsewhere. */
function reconcile(live: Side, wanted: Side): unknown {
  if (sameJson(live.compared, wanted.compared)) return live.whole;
  if (wanted.whole === undefined) return isHollow(live.compared) ? live.whole : undefined;
  if (!isObject(wanted.whole)) return wanted.whole;
  // A block that is new brings its ignored fields along, as a new Application does: it may not be valid without them.
  if (!isObject(live.whole)) return isHollow(wanted.compared) && !isHollow(wanted.whole) ? live.whole : wanted.whole;
  const result: JsonObject = {};
  for (const key of new Set([...Object.keys(wanted.whole), ...Object.keys(live.whole)])) {
    const member = reconcile(memberOf(live, key), memberOf(wanted, key));
    if (member !== undefined) setKey<unknown>(result, key, member);
  }
  return result;
}

function ignoring(
  rules: FieldSelection[],
  live: GeneratedApplication,
  wanted: GeneratedApplication,
): GeneratedApplication {
  const livePaths = rules.flatMap((rule) => resolvePaths(live, rule));
  const wantedPaths = rules.flatMap((rule) => resolvePaths(wanted, rule));
  // When a list is rewritten for another reason, the ignored fields that both sides have in one place survive.
  const shared = new Set(livePaths.map(pointerOf));
  const carried = wantedPaths.filter((path) => shared.has(pointerOf(path)));
  return reconcile(
    { whole: live, compared: removePaths(live, livePaths) },
    { whole: copyPaths(live, wanted, carried), compared: removePaths(wanted, wantedPaths) },
  ) as GeneratedApplication;
}

/**
 * What a live Application's labels, annotations, finalizers and spec should become. Throws a FieldPathError if one of
 * the set's `ignoreApplicationDifferences` cannot be evaluated: writing without it would undo someone's edit.
 */
export function reviseApplication(
  live: GeneratedApplication,
  generated: GeneratedApplication,
  { spec: { preservedFields, ignoreApplicationDifferences } }: ApplicationSet,
): GeneratedApplication {
  const { name, namespace, labels, annotations, finalizers } = generated.metadata;
  const keptAnnotations = [...KEPT_ANNOTATIONS, ...(preservedFields?.annotations ?? [])];
  const metadata = {
    name,
    labels: preserving(preservedFields?.labels ?? [], live.metadata.labels, labels),
    annotations: preserving(keptAnnotations, live.metadata.annotations, annotations),
    finalizers: reviseFinalizers(live.metadata.finalizers, finalizers),
  };
  const wanted = tidyApplication({ ...generated, metadata }, namespace);
  const rules = (ignoreApplicationDifferences ?? []).filter((rule) => !rule.name || rule.name === name);
  if (rules.length === 0) return wanted;
  const current = tidyApplication({ metadata: live.metadata, spec: live.spec }, namespace);
  return tidyApplication(ignoring(rules, current, wanted), namespace);
}

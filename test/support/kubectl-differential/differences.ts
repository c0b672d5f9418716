/** Compares what kubectl and the engine have made, allowing for what docs/reference/differences.md lists and nothing else. */
import { pointerOf } from '../../../src/lib/field-paths.js';
import { canonical, isObject, sameJson } from '../../../src/lib/json.js';

const BOOKKEEPING =
  /^(fleetstep\.dev\/managed|argocd\.argoproj\.io\/tracking-id|.*last-applied-configuration|deployment\.kubernetes\.io\/.*|deprecated\.daemonset\..*|clusterIPs?)$/;

/** An object without what names its namespace, its server or its deployer. */
export function contentOf({ status, metadata: { labels = {}, annotations = {} }, ...rest }) {
  const content = { ...rest, metadata: { labels, annotations } };
  return JSON.parse(JSON.stringify(content), (key, value) => (BOOKKEEPING.test(key) ? undefined : value));
}

const KEYS = ['mountPath', 'containerPort', 'port', 'name', 'ip'];
const keyOf = (item) => canonical(isObject(item) ? (item[KEYS.find((key) => key in item)!] ?? item) : item);
const repeats = (list) => Array.isArray(list) && new Set(list.map(keyOf)).size < list.length;
const isEmpty = (value) => !value || (typeof value === 'object' && Object.keys(value).length === 0);

/** The two results at one place, what the manifest says there and said before, and what was there before the apply. */
export interface Sides {
  kubectl;
  engine;
  manifest;
  previous;
  before;
}

const inside = (sides: Sides, pick: (value) => unknown) =>
  Object.fromEntries(Object.entries(sides).map(([side, value]) => [side, pick(value)])) as unknown as Sides;

/** Whether a stored value has all that the manifest gives. */
function holds(stored, written): boolean {
  if (isEmpty(written)) return true;
  if (Array.isArray(written))
    return stored?.length === written.length && written.every((one, at) => holds(stored[at], one));
  if (isObject(written)) return Object.keys(written).every((key) => holds(stored?.[key], written[key]));
  return stored === written || (written === '1024Mi' && stored === '1Gi');
}

/** Whether kubectl got a manifest past the server only by losing an item of a list that had repeated a key. */
export function lostAnItem(sides: Sides): boolean {
  const { kubectl, manifest, previous } = sides;
  if (repeats(previous)) return new Set(manifest?.map(keyOf)).size > kubectl?.length;
  const keys = isObject(previous) ? Object.keys(previous) : [];
  return keys.some((key) => lostAnItem(inside(sides, (value) => value?.[key])));
}

/** The deliberate difference that explains these two values, if one does. */
function excuse(sides: Sides, path, touched: boolean): string | undefined {
  const { kubectl, engine, manifest, previous, before } = sides;
  const name = path.at(-1);
  if (/^serviceAccount(Name)?$/.test(name) && !manifest && engine === undefined) return 'alias';
  if (manifest === null && engine === undefined && isEmpty(kubectl)) return 'null';
  if (Array.isArray(engine ?? []) && [manifest, previous, before].some(repeats)) {
    const declared = (engine ?? []).filter((item) => manifest?.some((one) => keyOf(one) === keyOf(item)));
    const firsts = manifest?.filter((one, at) => manifest.findIndex((other) => keyOf(other) === keyOf(one)) === at);
    if (
      (holds(declared, manifest) || holds(declared, firsts)) &&
      (touched || declared.length === (engine ?? []).length)
    )
      return 'repeats';
  }
  if (!touched || engine === undefined) return undefined;
  const kept = sameJson(engine, before) && isEmpty(manifest);
  if (kept && (isEmpty(previous) || name === 'replicas')) return "another's value stays";
  if (Array.isArray(engine) && Array.isArray(kubectl) && engine.length === kubectl.length) {
    const sorted = (list) => list.map(canonical).sort();
    const declared = (list) => list.filter((item) => manifest?.some((one) => keyOf(one) === keyOf(item)));
    if (sameJson(sorted(engine), sorted(kubectl)) && sameJson(declared(engine), declared(kubectl))) return 'order';
  }
  return undefined;
}

function stepsInto({ kubectl, engine }: Sides): [string, (value) => unknown][] {
  const both = [kubectl, engine].filter((value) => value !== undefined);
  if (both.every(isObject)) return Object.keys({ ...kubectl, ...engine }).map((key) => [key, (value) => value?.[key]]);
  if (!both.every(Array.isArray) || both.some(repeats)) return [];
  return [...new Set(both.flat().map(keyOf))].map((key) => [
    key,
    (list) => list?.find?.((item) => keyOf(item) === key),
  ]);
}

/** `touched` says that someone else has edited the object. A difference without an `excuse` is a fault. */
export function differencesIn(
  sides: Sides,
  touched: boolean,
  path: string[] = [],
): { text: string; excuse?: string }[] {
  if (sameJson(sides.kubectl, sides.engine)) return [];
  const text = `${pointerOf(path)}: kubectl ${JSON.stringify(sides.kubectl)}, engine ${JSON.stringify(sides.engine)}`;
  const excused = excuse(sides, path, touched);
  if (excused) return [{ text, excuse: excused }];
  const inner = stepsInto(sides).flatMap(([key, pick]) => differencesIn(inside(sides, pick), touched, [...path, key]));
  return inner.length > 0 ? inner : [{ text }];
}

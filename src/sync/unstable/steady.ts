/**
 * A chart may make up a password or a certificate on each render, since Helm's `lookup` sees no cluster here. Applying
 * the new one would lock an application out of its own database, so what differs between two renders keeps its live value.
 */
import type { Manifest } from '../../api/object.js';
import { editPaths, valueAt, type FieldEdit, type FieldPath } from '../../lib/field-paths.js';
import { isObject, sameJson } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { counterpartOf } from '../ignore.js';
import type { SyncObject, SyncObjects } from '../objects.js';
import { foldStringData, isSecret } from '../secret-data.js';
import { certificatesAmong } from './certificates.js';
import { filled, holesIn, patternOf, type Pattern } from './holes.js';

/** One value that differs between the two renders. */
interface Unstable {
  object: SyncObject;
  path: FieldPath;
  /** Absent for a value that is no text. */
  pattern?: Pattern;
  base64: boolean;
}

/** Any bytes survive this encoding. */
const decoded = (value: string, base64: boolean): string =>
  base64 ? Buffer.from(value, 'base64').toString('latin1') : value;

function leavesOf(value: unknown, other: unknown, path: FieldPath = []): FieldPath[] {
  if (sameJson(value, other)) return [];
  if (Array.isArray(value))
    return value.flatMap((item, index) => leavesOf(item, valueAt(other, [index]), [...path, index]));
  return isObject(value)
    ? Object.keys(value).flatMap((key) => leavesOf(value[key], valueAt(other, [key]), [...path, key]))
    : [path];
}

function isReordered(path: FieldPath, first: Manifest, second: Manifest): boolean {
  const [a, b] = [first, second].map((manifest) => valueAt(manifest, path.slice(0, -1)));
  return Array.isArray(a) && Array.isArray(b) && sameJson(a.toSorted(), b.toSorted());
}

function unstableIn(object: SyncObject, randomNames: readonly string[]): Unstable[] {
  if (!object.again) return [];
  const [first, second] = [foldStringData(object.manifest), foldStringData(object.again)];
  return leavesOf(first, second).flatMap((path): Unstable[] => {
    const [a, b] = [valueAt(first, path), counterpartOf(path, first, second)];
    if (a === b || b === undefined || isReordered(path, first, second)) return [];
    if (typeof a !== 'string' || typeof b !== 'string') return [{ object, path, base64: false }];
    // The object of the old name is about to be pruned.
    if (randomNames.some((name) => b.includes(name))) return [];
    const base64 = path.at(-1) === 'caBundle' || (isSecret(first) && path[0] === 'data');
    const pattern = patternOf(decoded(a, base64), decoded(b, base64));
    return pattern ? [{ object, path, pattern, base64 }] : [];
  });
}

/** Secrets come first, since of two live values for one hole theirs is the one in use. */
const unstableAmong = oncePer(({ objects, hooks, randomNames = [] }: SyncObjects) => {
  const all = [...objects, ...hooks].flatMap((object) => unstableIn(object, randomNames));
  all.sort((a, b) => Number(isSecret(b.object.manifest)) - Number(isSecret(a.object.manifest)));
  return { all, certificates: certificatesAmong([...new Set(all.flatMap(({ pattern }) => pattern?.holes ?? []))]) };
});

/** The targets whose live objects `withLiveValues` needs. */
export function unstableObjects(syncObjects: SyncObjects): SyncObject[] {
  return [...new Set(unstableAmong(syncObjects).all.map(({ object }) => object))];
}

/** A chart puts a random value there in order to restart its pods. */
const isPodAnnotation = ({ path }: Unstable): boolean =>
  /template,metadata,annotations$/i.test(path.slice(0, -1).join());

/**
 * Certificates that were made together fit only each other. If one of them has no live value, or some object has this
 * render's already, the whole of this render's set is applied.
 */
function isReissuing(certificates: readonly string[], known: ReadonlyMap<string, string>): boolean {
  return certificates.some((hole) => (known.get(hole) ?? hole) === hole);
}

/**
 * By target: the edits that put live values in, and whether it has a certificate that is being reissued. A new object
 * gets the values that its siblings have for the same holes.
 */
function liveEdits(
  syncObjects: SyncObjects,
  liveOf: (object: SyncObject) => Manifest | undefined,
  restarts: boolean,
): { edits: Map<SyncObject, FieldEdit[]>; reissued: Set<SyncObject> } {
  const { all, certificates } = unstableAmong(syncObjects);
  const known = new Map<string, string>();
  const found = all.flatMap((unstable) => {
    if (restarts && isPodAnnotation(unstable)) return [];
    const { object, path, pattern, base64 } = unstable;
    const present = liveOf(object);
    const live = present && counterpartOf(path, foldStringData(object.manifest), present);
    const holes = pattern && typeof live === 'string' && live !== '' ? holesIn(pattern, decoded(live, base64)) : [];
    for (const [index, hole] of pattern?.holes.entries() ?? []) {
      const value = holes[index];
      if (value !== undefined && (!known.has(hole) || value === hole)) known.set(hole, value);
    }
    return [{ ...unstable, live, holes }];
  });
  // A hook may have been deleted by its policy, which is no reason to reissue.
  const needed = found.flatMap(({ object, pattern }) => (object.hookTypes.length === 0 && pattern?.holes) || []);
  const neededCertificates = needed.filter((hole) => certificates.has(hole));
  const fresh = isReissuing(neededCertificates, known) ? certificates : new Set();
  const edits = new Map<SyncObject, FieldEdit[]>();
  for (const { object, path, pattern, base64, live, holes } of found) {
    const values = pattern?.holes.map((hole, index) =>
      fresh.has(hole) ? hole : (holes[index] ?? known.get(hole) ?? hole),
    );
    if (values ? sameJson(values, pattern?.holes) : live === undefined) continue;
    const text = pattern && values && filled(pattern, values);
    const value = text === undefined ? live : base64 ? Buffer.from(text, 'latin1').toString('base64') : text;
    edits.set(object, [...(edits.get(object) ?? []), { path, value }]);
  }
  const renewed = found.filter(({ pattern }) => pattern?.holes.some((hole) => fresh.has(hole)));
  return { edits, reissued: new Set(renewed.map(({ object }) => object)) };
}

/** The render with live values in place of its unstable ones. With `restarts`, pod templates get their new annotations. */
export function withLiveValues(
  syncObjects: SyncObjects,
  liveOf: (object: SyncObject) => Manifest | undefined,
  { restarts }: { restarts: boolean },
): SyncObjects {
  const { edits, reissued } = liveEdits(syncObjects, liveOf, restarts);
  const steadied = (object: SyncObject): SyncObject => {
    const own = edits.get(object);
    const marked = reissued.has(object) ? { ...object, reissued: true } : object;
    return own ? { ...marked, manifest: editPaths(foldStringData(object.manifest), own) } : marked;
  };
  return edits.size + reissued.size === 0
    ? syncObjects
    : { ...syncObjects, objects: syncObjects.objects.map(steadied), hooks: syncObjects.hooks.map(steadied) };
}

/**
 * A default or another writer's field may not be valid beside the manifest's: `rollingUpdate` beside `type: Recreate`,
 * or two ports of one name. The server's structured causes say where to look, and its dry runs say what has to go.
 */
import type { Manifest } from '../../api/object.js';
import { removePaths, type FieldPath } from '../../lib/field-paths.js';
import { pathOfCause, type Refusal } from '../refusal.js';
import { undeclaredIn } from './merge.js';

/** Each suspect costs a dry run or two. */
const MAX_SUSPECTS = 64;

/** Making room by removing what others wrote would be no cure. */
const LIMITS = ['FieldValueTooLong', 'FieldValueTooMany'];

function placesOf(object: Manifest, { status, causes = [] }: Refusal): FieldPath[] {
  if (status !== 422 || causes.some(({ reason }) => LIMITS.includes(reason))) return [];
  return causes.filter(({ field }) => field !== '').map(({ field }) => pathOfCause(object, field));
}

function sharedLength(a: FieldPath, b: FieldPath): number {
  const differing = a.findIndex((key, index) => key !== b[index]);
  return differing === -1 ? a.length : differing;
}

function nearest(candidates: FieldPath[], place: FieldPath): FieldPath[] {
  const closeness = candidates.map((path) => sharedLength(path, place));
  const best = closeness.reduce((a, b) => Math.max(a, b), 0);
  return candidates.filter((_, index) => closeness[index] === best);
}

/** Undefined if the server would take the object. */
export type DryRun = (object: Manifest) => Promise<Refusal | undefined>;

/** Removes undeclared fields, from the causes outwards, until the server takes the rest. */
async function widen(object: Manifest, manifest: Manifest, refusal: Refusal, dryRun: DryRun): Promise<FieldPath[]> {
  let rest = undeclaredIn(object, manifest);
  const suspects: FieldPath[] = [];
  for (let last: Refusal | undefined = refusal; last; last = await dryRun(removePaths(object, suspects))) {
    const next = new Set(placesOf(object, last).flatMap((place) => nearest(rest, place)));
    if (next.size === 0 || suspects.length + next.size > MAX_SUSPECTS) return [];
    suspects.push(...next);
    rest = rest.filter((path) => !next.has(path));
  }
  return suspects;
}

/** The object without the undeclared fields that conflict with the manifest. Undefined if the manifest is at fault. */
export async function withoutConflicts(
  object: Manifest,
  manifest: Manifest,
  refusal: Refusal,
  dryRun: DryRun,
): Promise<Manifest | undefined> {
  let guilty = await widen(object, manifest, refusal, dryRun);
  if (guilty.length === 0) return undefined;
  // One field may be valid only once another is back, as a mount is with its volume.
  for (let before = Infinity; guilty.length < before;) {
    before = guilty.length;
    for (const suspect of guilty) {
      const others = guilty.filter((path) => path !== suspect);
      if (others.length > 0 && !(await dryRun(removePaths(object, others)))) guilty = others;
    }
  }
  return removePaths(object, guilty);
}

/** Finds the conditions of a status, wherever the conventions put them, and tells which spec they describe. */
import type { Manifest } from '../../../api/object.js';
import { isObject } from '../../../lib/json.js';
import { at, conditionsIn, generationIn, listAt, type Condition } from '../verdict.js';

/** Conditions that sum up the others. */
export const SUMMARIES = new Set(['Ready', 'Available', 'Succeeded', 'Complete', 'Programmed', 'Healthy']);
/** Lists whose entries have conditions of their own: Gateway API's, and the routers of an OpenShift Route. */
const SUBJECTS = ['parents', 'ancestors', 'listeners', 'ingress'];
const OBSERVED_GENERATION = /^(last)?(observed|reconciled|applied|processed|synced)(Spec)?Generation$/i;

export const CONDITION_LIST = /conditions?$/i;

/** A list, one condition alone, or a mapping by type. */
function asList(written: unknown): unknown[] {
  if (!isObject(written)) return Array.isArray(written) ? written : [];
  if ('type' in written) return [written];
  return Object.entries(written).flatMap(([type, rest]) => (isObject(rest) ? { type, ...rest } : []));
}

/** Some operators append to their conditions, so of each type only the latest stands. */
function latest(holder: unknown): Condition[] {
  const written = Object.entries(isObject(holder) ? holder : {}).filter(([key]) => CONDITION_LIST.test(key));
  const byType = new Map<string, Condition>();
  for (const condition of conditionsIn(written.flatMap(([, list]) => asList(list)))) {
    if (condition.changedAt >= (byType.get(condition.type)?.changedAt ?? '')) byType.set(condition.type, condition);
  }
  return [...byType.values()];
}

const isCurrent = ({ metadata }: Manifest, observed: number | undefined): boolean =>
  observed === undefined || observed >= (metadata.generation ?? 0);

/** A gateway that a route has left may never clear its entry, so beside current entries older ones do not count. */
export function allConditionsOf(object: Manifest): Condition[] {
  const subjects = SUBJECTS.flatMap((list) => listAt(object, 'status', list)).map(latest);
  const current = subjects.filter((theirs) =>
    theirs.some(({ observedGeneration }) => isCurrent(object, observedGeneration)),
  );
  const own = [object['status'], at(object, 'status', 'conditionedStatus')].flatMap(latest);
  return [...own, ...(current.length > 0 ? current : subjects).flat()];
}

/**
 * Which spec a status describes. It is `partly` current when some of it is, but not its summary: Flux reports a
 * failure on a condition while `status.observedGeneration` stays at the last success. `untold` names no generation.
 */
export type Currency = 'current' | 'partly' | 'behind' | 'untold';

export function currencyOf(object: Manifest): Currency {
  const { status } = object;
  const conditions = allConditionsOf(object);
  const overall = Object.entries(isObject(status) ? status : {}).flatMap(([key, value]) =>
    OBSERVED_GENERATION.test(key) ? (generationIn(value) ?? []) : [],
  );
  const all = [...overall, ...conditions.flatMap(({ observedGeneration }) => observedGeneration ?? [])];
  if (all.length === 0) return 'untold';
  if (!all.some((observed) => isCurrent(object, observed))) return 'behind';
  const summary = conditions.find(({ type }) => SUMMARIES.has(type))?.observedGeneration;
  return [...overall, summary].every((observed) => isCurrent(object, observed)) ? 'current' : 'partly';
}

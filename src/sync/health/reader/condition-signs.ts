/** What each condition says of health, by the polarity of its type and the words of its reason. */
import type { HealthStatus } from '../../../api/application-status.js';
import type { Manifest } from '../../../api/object.js';
import { explain, type Condition } from '../verdict.js';
import { allConditionsOf, SUMMARIES } from './conditions.js';
import { STATUS_OF, type Sign } from './sign.js';
import { meaningOf, meansUnused, promisesRetry } from './vocabulary.js';

/** A condition that should be True and is not. Its reason tells a failure from a wait. */
function whenUnmet({ type, status, reason, message, severity }: Condition): HealthStatus | undefined {
  const optional = severity === 'Info' || severity === 'Warning' || meansUnused(reason);
  if (optional && !SUMMARIES.has(type)) return undefined;
  const failed = meaningOf(reason) === 'failed' || severity === 'Error' || type === 'Succeeded';
  if (status === 'False' && failed && !promisesRetry(`${reason} ${message}`)) return 'Degraded';
  return meaningOf(reason) === 'paused' ? 'Suspended' : 'Progressing';
}

function whenNotTrue(condition: Condition): Sign['status'] {
  const [meaning, cause] = [meaningOf(condition.type), meaningOf(condition.reason)];
  if (meaning === 'good') return whenUnmet(condition);
  if (meaning === undefined) return cause === 'failed' ? whenUnmet(condition) : 'Unread';
  // As on a Deployment, `Progressing=False` may say that the operator has given up.
  return meaning === 'busy' && cause === 'failed' ? 'Degraded' : undefined;
}

function whenTrue({ type, reason, message }: Condition): Sign['status'] {
  const [meaning, cause] = [meaningOf(type), meaningOf(reason)];
  if (meaning === 'failed' || (meaning === 'unwell' && cause === 'failed'))
    return type !== 'Stalled' && promisesRetry(`${reason} ${message}`) ? 'Progressing' : 'Degraded';
  // As on a Deployment, `Progressing=True` may stay after the work, with a reason that says it is done.
  if (meaning === 'busy' && cause === 'good' && !/running|sync$|^reconcil/i.test(reason)) return undefined;
  if (cause === 'failed' || (meaning === 'good' && cause === 'unwell')) return 'Progressing';
  return meaning && STATUS_OF[meaning];
}

function signOf(condition: Condition, generation: number): Sign {
  const { type, status, reason, observedGeneration = generation } = condition;
  // An operator that keeps a list of states writes a type and no status.
  const read = status === 'True' || status === '' ? whenTrue(condition) : whenNotTrue(condition);
  const outdated = read === 'Degraded' && observedGeneration < generation;
  return { text: `${type}=${status}:${reason}`, status: outdated ? 'Progressing' : read, message: explain(condition) };
}

/** Those that sum up the others come first, since they explain best. */
export function conditionSigns(object: Manifest): Sign[] {
  const conditions = allConditionsOf(object);
  const finished = conditions.some(({ type, status }) => /^(Succeeded|Completed?)$/.test(type) && status === 'True');
  return conditions
    .filter(({ type }) => !(finished && /^(Running|Active)$/.test(type)))
    .sort((a, b) => Number(SUMMARIES.has(b.type)) - Number(SUMMARIES.has(a.type)))
    .map((condition) => signOf(condition, object.metadata.generation ?? 0));
}

/** What the phases, states, flags, errors and counts of a status say of health. */
import type { Manifest } from '../../../api/object.js';
import { isObject } from '../../../lib/json.js';
import { at, numberAt, textAt } from '../verdict.js';
import { CONDITION_LIST } from './conditions.js';
import { STATUS_OF, type Sign } from './sign.js';
import { meaningOf, promisesRetry, wordsOf } from './vocabulary.js';

const MAX_DEPTH = 3;
const STATE_WORDS = new Set(['phase', 'state', 'status', 'health', 'result', 'stage']);
const ERROR_FIELD = /^((failure|error)(Message|Reason|Msg)?|errors|failures)$/;
const EXPLANATIONS = ['message', 'errorMessage', 'error', 'failureMessage', 'phaseReason', 'reason', 'description'];
/** A field with one of these words is about the past, or about what is wanted. */
const NOT_THE_PRESENT =
  /\b(previous|prev|last(?! observed)|desired|target|expected|history|events?|runs|attempts|transitions?|revisions)\b/;

interface Field {
  path: string[];
  key: string;
  value: string | number | boolean;
  /** The mapping that it stands in. */
  holder: unknown;
  /** It is about the object itself, rather than one of its parts. */
  whole: boolean;
}

const namesState = (key: string): boolean => STATE_WORDS.has(wordsOf(key).at(-1) ?? '');

function fieldsOf(holder: unknown, above: string[], listed: boolean): Field[] {
  return Object.entries(isObject(holder) ? holder : {}).flatMap(([key, value]): Field[] => {
    if (CONDITION_LIST.test(key) || NOT_THE_PRESENT.test(wordsOf(key).join(' '))) return [];
    const path = [...above, key];
    const whole = !listed && above.every(namesState);
    if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean')
      return value === '' ? [] : [{ path, key, value, holder, whole }];
    if (!Array.isArray(value)) return path.length < MAX_DEPTH ? fieldsOf(value, path, listed) : [];
    if (ERROR_FIELD.test(key) && value.length > 0) return [{ path, key, value: JSON.stringify(value), holder, whole }];
    return above.length === 0 ? value.flatMap((member) => fieldsOf(member, path, true)) : [];
  });
}

function stateStatus(value: string, explanation: string): Sign['status'] {
  const meaning =
    meaningOf(value) ?? (/warn|^false$/i.test(value) ? 'unwell' : /^true$/i.test(value) ? 'good' : undefined);
  if (meaning === 'failed' && promisesRetry(`${value} ${explanation}`)) return 'Progressing';
  return meaning ? STATUS_OF[meaning] : 'Unread';
}

/** Fields that are no state: `ready: false`, `error: …`, `failedPods: 2`, `message: …`. */
function otherStatus({ key, value }: Field): Sign['status'] {
  const meaning = meaningOf(key);
  if (typeof value === 'boolean') {
    if (meaning === 'good') return value ? 'Healthy' : 'Progressing';
    return meaning && value ? STATUS_OF[meaning] : undefined;
  }
  if (typeof value === 'number')
    return value > 0 && (meaning === 'failed' || meaning === 'unwell') ? 'Unread' : undefined;
  if (ERROR_FIELD.test(key)) return promisesRetry(value) ? 'Progressing' : 'Degraded';
  return EXPLANATIONS.includes(key) && meaningOf(value) === 'failed' ? 'Unread' : undefined;
}

function statusOf(field: Field, explanation: string): Sign['status'] {
  const { key, value, whole } = field;
  const [, have, want] = /^(\d+)\/(\d+)$/.exec(/ready|replicas/i.test(key) ? String(value) : '') ?? [];
  if (have !== undefined) return Number(have) < Number(want) ? 'Progressing' : 'Healthy';
  const isState = namesState(key) || (typeof value === 'string' && /^(ready|healthy|available|compliant)$/i.test(key));
  if (!isState) return whole ? otherStatus(field) : undefined;
  const status = stateStatus(String(value), explanation);
  if (whole) return status;
  // A part that is well or stopped says nothing of the whole, and the failure of a part is not final for the whole.
  return status === 'Degraded' || status === 'Progressing' ? 'Progressing' : undefined;
}

export function fieldSigns({ status }: Manifest): Sign[] {
  return fieldsOf(typeof status === 'string' ? { status } : status, [], false).map((field) => {
    const { path, key, value, holder } = field;
    const name = path.join('.');
    const explanation = EXPLANATIONS.includes(key)
      ? ''
      : (EXPLANATIONS.map((one) => textAt(holder, one)).find(Boolean) ?? '');
    const message = `its ${name} is ${value}${explanation && `: ${explanation}`}`;
    return { text: `${name}=${value}`, status: statusOf(field, explanation), message };
  });
}

/** A count in the status, and the field of the spec, or else of the status, that says how high it should be. */
export type Count = readonly [have: string, want: string];

const USUAL_COUNTS: Count[] = [
  ['readyReplicas', 'replicas'],
  ['availableReplicas', 'replicas'],
  ['updatedReplicas', 'replicas'],
  ['readyInstances', 'instances'],
  ['numberReady', 'desiredNumberScheduled'],
];

/** An operator leaves out a count of zero, so one that its rule names counts as 0 while it is absent. */
export function countSigns(object: Manifest, named: readonly Count[] = []): Sign[] {
  const updatesSome = /partition|OnDelete/.test(JSON.stringify(at(object, 'spec', 'updateStrategy') ?? ''));
  const usual = USUAL_COUNTS.filter(
    ([have]) => at(object, 'status', have) !== undefined && !(updatesSome && have === 'updatedReplicas'),
  );
  return [...named, ...usual].flatMap(([have, want]) => {
    const count = numberAt(object, 'status', have) ?? 0;
    const wanted = numberAt(object, 'spec', want) ?? numberAt(object, 'status', want);
    if (wanted === undefined) return [];
    const status = count < wanted ? 'Progressing' : 'Healthy';
    return [{ text: `${have}=${count}`, status, message: `its ${have} is ${count} of ${wanted}` }];
  });
}

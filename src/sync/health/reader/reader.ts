/**
 * The general reader, for a kind without a rule in code. It errs towards holding: any sign of failure outweighs any
 * sign of success. Read vocabulary.ts, the two *-signs.ts and this file, then operators.ts for what particular operators add.
 */
import type { HealthStatus } from '../../../api/application-status.js';
import type { Manifest } from '../../../api/object.js';
import { matchesGlob } from '../../../lib/glob.js';
import { refOf } from '../../identity.js';
import { at, HEALTHY, progressing, reportsStatus, suspended, UNOBSERVED, UNREPORTED, type Health } from '../verdict.js';
import { conditionSigns } from './condition-signs.js';
import { currencyOf } from './conditions.js';
import { countSigns, fieldSigns, type Count } from './field-signs.js';
import type { Sign } from './sign.js';

/** Objects of the same namespace, and how often the operator looks at them, in milliseconds. */
export interface Followed {
  objects: { kind: string; name: string }[];
  interval: number;
}

/** How an operator departs from the conventions. Its patterns are globs over the text of a sign. */
export interface OperatorRule extends Partial<Record<Exclude<HealthStatus, 'Missing' | 'Unknown'>, string[]>> {
  /** Signs that say nothing of a release. */
  ignores?: string[];
  /** The object is Progressing until each of these has a sign. */
  expects?: string[];
  counts?: Count[];
  /** The operator writes no status for the object, or none that tells its health. */
  passive?: (object: Manifest) => boolean;
  /** Annotations, as `key=value`, that tell the operator to leave the object idle. */
  pausedBy?: string[];
  /** The object reports on changes to others, which leave its own generation as it is. */
  follows?: (object: Manifest) => Followed;
}

const CONVENTIONAL: OperatorRule = {};
const PAUSE_FIELDS = ['suspend', 'suspended', 'paused', 'pause', 'hibernate', 'stopped'];

const fits = (patterns: string[] | undefined, text: string): boolean =>
  patterns?.some((pattern) => matchesGlob(pattern, text) || matchesGlob(`${pattern}:*`, text)) ?? false;

function pause(object: Manifest, { pausedBy }: OperatorRule): Health | undefined {
  const field = PAUSE_FIELDS.find((name) => at(object, 'spec', name) === true);
  if (field) return suspended(`its spec.${field} is set`);
  const annotations = pausedBy ? Object.entries(object.metadata.annotations ?? {}) : [];
  const [annotation] = annotations.find((entry) => fits(pausedBy, entry.join('='))) ?? [];
  return annotation === undefined ? undefined : suspended(`its annotation ${annotation} is set`);
}

function signsOf(object: Manifest, rule: OperatorRule): Sign[] {
  const signs = [...conditionSigns(object), ...fieldSigns(object), ...countSigns(object, rule.counts)];
  if (rule === CONVENTIONAL) return signs;
  return signs.map((sign) => {
    const stated = (['Degraded', 'Progressing', 'Suspended', 'Healthy'] as const).find((status) =>
      fits(rule[status], sign.text),
    );
    return stated || fits(rule.ignores, sign.text) ? { ...sign, status: stated } : sign;
  });
}

/** The first sign that stands against the object. A failure is not final while the operator says that it is at work. */
function objection(signs: Sign[]): Health | undefined {
  const first = (status: HealthStatus): Sign | undefined => signs.find((sign) => sign.status === status);
  const failure = first('Degraded');
  const retrying = signs.some(({ text }) => text.startsWith('Reconciling=True:'));
  const [paused, waiting] = [first('Suspended'), first('Progressing')];
  // A phase often says only that it failed, and a condition why.
  const message = [...new Set([failure?.message, waiting?.message])].filter(Boolean).join('; ');
  if (failure) return { status: retrying ? 'Progressing' : 'Degraded', message };
  return paused ? suspended(paused.message) : waiting && progressing(waiting.message);
}

function withoutObjection(object: Manifest, signs: Sign[], { expects = [] }: OperatorRule): Health | undefined {
  const awaited = expects.find((name) => !signs.some(({ text }) => matchesGlob(`${name}=*`, text)));
  if (awaited)
    return reportsStatus(object) ? progressing(`its controller has not yet reported ${awaited}`) : UNREPORTED;
  if (signs.some(({ status }) => status === 'Healthy')) return HEALTHY;
  const unread = signs.find(({ status }) => status === 'Unread');
  return (
    unread && {
      ...progressing(`${unread.message}, which no health rule knows`),
      warning: `no health rule can judge the status of ${object.kind}.${refOf(object).group}, which may be a failure, so it holds its step`,
    }
  );
}

/** Undefined if nothing in the status tells the object's health. */
export function readHealth(object: Manifest, rule = CONVENTIONAL): Health | undefined {
  const paused = pause(object, rule);
  if (paused) return paused;
  const signs = signsOf(object, rule);
  if (rule.passive?.(object) && !objection(signs)) return HEALTHY;
  const currency = currencyOf(object);
  if (currency === 'behind') return UNOBSERVED;
  const against = objection(signs);
  if (against?.status === 'Progressing' && at(object, 'spec', 'replicas') === 0 && currency !== 'partly')
    return { status: 'Healthy', message: 'it is scaled to zero' };
  return against ?? (currency === 'partly' ? UNOBSERVED : withoutObjection(object, signs, rule));
}

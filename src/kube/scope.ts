import type { KubeObject } from '../api/object.js';
import { selects, type Requirement } from '../api/selector.js';
import { getKey, isObject } from '../lib/json.js';
import type { Scope } from './api.js';

const TERMS = /(?:[^,(]|\([^)]*\))+/g;
const EQUALITY = /^([^=!\s]+)\s*(!=|==|=)\s*(.*)$/;
const MEMBERSHIP = /^(\S+)\s+(in|notin)\s*\((.*)\)$/;

function parseTerm(term: string): Requirement {
  const [, key, operator, values = ''] = MEMBERSHIP.exec(term) ?? EQUALITY.exec(term) ?? [];
  if (key === undefined) {
    return term.startsWith('!') ? { key: term.slice(1), operator: 'DoesNotExist' } : { key: term, operator: 'Exists' };
  }
  const negated = operator === '!=' || operator === 'notin';
  return { key, operator: negated ? 'NotIn' : 'In', values: values.split(',').map((value) => value.trim()) };
}

function parseSelector(selector = ''): Requirement[] {
  return (selector.match(TERMS) ?? []).map((term) => parseTerm(term.trim()));
}

function fieldOf(object: unknown, path: string): string {
  const value = path.split('.').reduce((at, key) => (isObject(at) ? getKey(at, key) : undefined), object);
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}

/** Tells whether a list or watch of this scope would hold an object. */
export function scopeTest({ namespace, labelSelector, fieldSelector }: Scope): (object: KubeObject) => boolean {
  const labels = { matchExpressions: parseSelector(labelSelector) };
  const fields = parseSelector(fieldSelector);
  return (object) =>
    (!namespace || (object.metadata.namespace ?? namespace) === namespace) &&
    selects(labels, object.metadata.labels) &&
    fields.every((field) => selects({ matchExpressions: [field] }, { [field.key]: fieldOf(object, field.key) }));
}

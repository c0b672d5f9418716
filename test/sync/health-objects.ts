import { ownRuling } from '../../src/sync/health/health.js';

export function object(groupKind, status = {}, spec = {}, metadata = {}) {
  const [group, kind] = groupKind.split('/');
  return {
    apiVersion: group ? `${group}/v1` : 'v1',
    kind,
    metadata: { name: 'x', uid: 'u1', generation: 2, ...metadata },
    spec,
    status,
  };
}

export const is = (type, status = 'True', more = {}) => ({ type, status, ...more });
export const having = (...conditions) => ({ conditions });
/** Conditions written as `Type=Status:Reason`. */
export const saying = (...texts: string[]) =>
  having(...texts.map((text) => text.split(/[=:]/)).map(([type, status, reason]) => ({ type, status, reason })));
export const seen = { observedGeneration: 2 };
export const healthOf = (live) => ownRuling(live).health;

import type { ApplicationSet } from '../api/application-set.js';

export interface Verdict {
  state: 'Ready' | 'Reconciling' | 'Stalled';
  reason: string;
  message: string;
}

export const pending = (message: string): Verdict => ({ state: 'Reconciling', reason: 'Progressing', message });

/** What a set's conditions say, if they describe the set as it is now. */
export function verdictOf({ metadata, status }: ApplicationSet): Verdict {
  const current = status?.observedGeneration === metadata.generation ? status?.conditions : undefined;
  for (const state of ['Stalled', 'Ready', 'Reconciling'] as const) {
    const condition = current?.find(({ type, status: holds }) => type === state && holds === 'True');
    if (condition) return { state, reason: condition.reason, message: condition.message };
  }
  return pending('no controller has looked at this version of the set yet');
}

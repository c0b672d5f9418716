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

/**
 * What people are shown. The conditions of a set without steps do not count an application that cannot be compared, since
 * an outage of its repository does that too. It must not look well for all that.
 */
export function shownVerdict(set: ApplicationSet): Verdict {
  const verdict = verdictOf(set);
  const { failing = 0, applications, applicationStatus = [] } = set.status ?? {};
  const first = applicationStatus.find(({ problem }) => problem !== undefined);
  if (verdict.reason !== 'ApplicationsWritten' || !first) return verdict;
  const message = `${failing} of ${applications} applications are failing; ${first.application}: ${first.problem}`;
  return { state: 'Stalled', reason: 'ApplicationsFailed', message };
}

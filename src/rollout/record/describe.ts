import type { RecordEntry } from '../../api/record.js';

const WORDS: Record<RecordEntry['action'], (entry: RecordEntry) => string> = {
  pause: () => 'paused',
  resume: () => 'resumed',
  hold: ({ application }) => `${application} held`,
  unhold: ({ application }) => `${application} no longer held (unhold)`,
  sync: ({ application }) => `${application} synced by hand`,
  terminate: ({ application }) => `the operation of ${application} terminated`,
  'confirm-deletion': () => 'deletion confirmed',
  approve: ({ step, rollout }) => `rollout ${rollout} approved for step ${step}`,
  promote: ({ step, rollout }) => `rollout ${rollout} promoted to step ${step}`,
  expedite: ({ step, rollout }) => `step ${step} expedited for rollout ${rollout}`,
  skip: ({ application, rollout }) => `${application} skipped in rollout ${rollout}`,
  abort: ({ rollout }) => `rollout ${rollout} aborted`,
  rollback: ({ rollout }) => `rollout ${rollout} rolled back`,
};

/** "shop-eu held (until 2030-01-02T09:00:00Z)" */
export const describeAction = (entry: RecordEntry): string =>
  `${WORDS[entry.action](entry)}${entry.detail ? ` (${entry.detail})` : ''}`;

export const describeActor = ({ by, unsigned }: RecordEntry): string =>
  `${by || 'someone'}${unsigned ? ' (unsigned)' : ''}`;

export const describeEntry = (entry: RecordEntry): string =>
  `${describeAction(entry)} by ${describeActor(entry)} at ${entry.at}${entry.reason ? `: ${entry.reason}` : ''}`;

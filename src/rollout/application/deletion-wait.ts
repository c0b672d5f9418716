import type { Application } from '../../api/application.js';
import { clip } from '../../lib/json.js';
import { formatDuration } from '../../lib/time.js';
import { blockedSince, withBlock } from './writes.js';

/** Where the wait for a deleted Application's finalizers stands. It has exactly one of these. */
export interface DeletionWait {
  /** Starts the deadline. `deletionTimestamp` cannot, since it is from the API server's clock. */
  note?: Application;
  endsAt?: number;
  overdue?: { reason: 'DeletionStuck'; message: string; since: string };
}

export function deletionWait(live: Application, deadline: number, now: number): DeletionWait {
  const since = blockedSince(live, 'deletion');
  if (since === undefined) return { note: withBlock(live, 'deletion', now) };
  const endsAt = Date.parse(since) + deadline;
  if (now < endsAt) return { endsAt };
  const { name, finalizers = [] } = live.metadata;
  const cause = live.status?.deletion?.message;
  const message = `Application ${name} has not gone within ${formatDuration(deadline)}, and is held by its finalizers ${finalizers.join(', ')}`;
  return { overdue: { reason: 'DeletionStuck', message: clip(cause ? `${message}: ${cause}` : message, 600), since } };
}

import type { Application } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import type { RecordEntry } from '../api/record.js';
import type { Rollout } from '../api/rollout.js';
import { entriesHeldBy } from '../rollout/record/entries.js';
import { inOrderOfTime } from '../rollout/record/merge.js';
import { lanesOf } from '../rollout/step/strategy.js';

/** A set's record, with the commands that no controller has put on it yet. Oldest first. */
export function recordOfSet(
  set: ApplicationSet,
  rollouts: readonly Rollout[],
  applications: Iterable<Application> = [],
): RecordEntry[] {
  const held = entriesHeldBy(set, applications, rollouts, lanesOf(set.spec)?.by);
  return inOrderOfTime([...(set.status?.record?.entries ?? []), ...held]);
}

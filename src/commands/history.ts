import type { Application } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import { signedOn, type RecordEntry } from '../api/record.js';
import type { Rollout } from '../api/rollout.js';
import { entriesOfApplication, entriesOfRollout } from '../rollout/record/entries.js';
import { inOrderOfTime } from '../rollout/record/merge.js';
import { lanesOf } from '../rollout/step/strategy.js';

/** A set's record, with the commands that no controller has put on it yet. Oldest first. */
export function recordOfSet(
  set: ApplicationSet,
  rollouts: readonly Rollout[],
  applications: Iterable<Application> = [],
): RecordEntry[] {
  const options = { now: 0, lanesBy: lanesOf(set.spec)?.by };
  return inOrderOfTime([
    ...(set.status?.record?.entries ?? []),
    ...signedOn(set),
    ...[...applications].flatMap((live) => entriesOfApplication(undefined, live, options)),
    ...rollouts.flatMap((rollout) => entriesOfRollout(rollout)),
  ]);
}

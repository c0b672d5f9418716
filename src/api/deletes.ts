import type { RolloutSpec } from './rollout.js';

/** "deletes shop-eu, shop-us", for a Rollout with leavers. */
export function describeDeletes(deletes: RolloutSpec['deletes']): string | undefined {
  const more = deletes ? deletes.count - deletes.applications.length : 0;
  return deletes && `deletes ${deletes.applications.join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

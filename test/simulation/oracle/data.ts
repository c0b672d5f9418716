import type { Manifest } from '../../../src/api/object.js';
import { CLAIMS } from '../cluster/kinds.js';
import { PASSWORD } from '../world/data.js';
import type { World } from '../world/world.js';

/* Promise 9. No manifest here says that a claim may go, and no person confirms that. */

/** For a change that the controller makes to an object of the feature `data`. */
export function lossProblem({ destination }: World, before: Manifest, after: Manifest | undefined) {
  const { kind, metadata, data } = before;
  if (!after || after.metadata.deletionTimestamp) {
    const claim =
      kind === 'Namespace' && destination.all(CLAIMS).find((one) => one.metadata.namespace === metadata.name);
    if (claim) return `Namespace ${metadata.name} was deleted with the claim ${claim.metadata.name}`;
    return kind === CLAIMS.kind ? `the claim ${metadata.name} was deleted` : undefined;
  }
  const lost = ['theirs', 'password'].find((key) => data?.[key] !== undefined && data[key] !== after.data?.[key]);
  return lost && `${kind} ${metadata.name} lost the value of its key ${lost}`;
}

/** For an object that the controller writes for itself. */
export function leakProblem({ kind, metadata }: Manifest, text: string) {
  const leaks = [PASSWORD, btoa(PASSWORD.slice(0, 6))].some((form) => text.includes(form));
  return leaks && kind !== 'Secret' && `${kind} ${metadata.name} was written with a password`;
}

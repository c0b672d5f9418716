/** What becomes of an object that its application no longer has, as far as its manifest tells. */
import type { Manifest } from '../../api/object.js';
import { CRDS } from '../../api/resources.js';
import type { SyncObject, SyncObjects } from '../objects.js';
import { option } from '../options.js';
import { deletionOf, pruneOf, type Removal } from '../removal.js';

export interface Fate {
  deleted: boolean;
  /** Why it stays, or what its deletion waits for. */
  note?: string;
}

export interface Departure {
  /** Argo CD asks for fewer confirmations than the built-in engine, and keeps no data by itself. */
  engine: 'builtin' | 'argocd';
  options: readonly string[];
}

const CONFIRMED: Fate = { deleted: true, note: 'once a person confirms it' };

function fateOf(removal: Removal): Fate {
  if (removal.kind === 'keep') return { deleted: false, note: removal.why };
  return removal.kind === 'confirm' ? CONFIRMED : { deleted: true };
}

function fateOnArgo(name: 'Prune' | 'Delete', { options }: Departure, manifest: Manifest): Fate {
  const value = option(name, options, manifest);
  if (value === 'false') return { deleted: false, note: `it has ${name}=false` };
  return value === 'confirm' ? CONFIRMED : { deleted: true };
}

/** Under a sync that prunes. `remaining` is the render that lacks it. */
export function fateInPrune(departure: Departure, { ref, manifest }: SyncObject, remaining: SyncObjects): Fate {
  if (departure.engine === 'argocd') return fateOnArgo('Prune', departure, manifest);
  return fateOf(pruneOf({ ref, live: manifest }, departure.options, remaining));
}

/** When its Application is deleted with a cascade. */
export function fateInDeletion(departure: Departure, { manifest }: SyncObject): Fate {
  const fate = fateOf(deletionOf(manifest, departure.options));
  if (departure.engine === 'builtin') return fate;
  const isKept = manifest.kind === CRDS.kind || manifest.metadata.annotations?.['helm.sh/resource-policy'] === 'keep';
  return isKept && !fate.deleted ? fate : fateOnArgo('Delete', departure, manifest);
}

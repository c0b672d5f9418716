import type { ApplicationSet } from '../api/application-set.js';
import type { OwnerReference } from '../api/object.js';
import type { EngineTraits } from './engine.js';

/** A set, and what its Applications need to be written. It is the same for all of the set's pipelines. */
export interface SetSnapshot {
  set: ApplicationSet;
  engine: EngineTraits;
  /** apiVersion of the engine's Applications. */
  apiVersion: string;
  /** The set, as the owner of each Application. */
  owner: OwnerReference;
  /** A second owner, for an Application that is to outlive the set. */
  namespaceOwner: OwnerReference;
}

/** The changes that make it safe to delete a set, and their reverse. */
import { DISARMED, RESOURCES_FINALIZER, REVERSE_DELETION } from '../../api/annotations.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { copyPaths, removePaths, valueAt, type FieldPath } from '../../lib/field-paths.js';
import { sameJson } from '../../lib/json.js';
import type { Journal } from './journal.js';
import { changesEngine } from './modes.js';

const DISARMED_FIELDS: FieldPath[] = [
  ['spec', 'strategy', 'deletionOrder'],
  ['spec', 'syncPolicy', 'preserveResourcesOnDeletion'],
  ['spec', 'template', 'metadata', 'finalizers'],
];

/**
 * With reverse deletion, a set's controller deletes its Applications itself, whatever the propagation policy. And when
 * the Applications are to be replaced, one that a late reconcile creates again must not take the workloads with it.
 */
export function disarmed(set: ApplicationSet, journal: Journal): ApplicationSet {
  const { metadata, spec } = set;
  const kept = metadata.finalizers?.filter((name) => name !== RESOURCES_FINALIZER && name !== REVERSE_DELETION);
  const harmless = journal.from === 'argoproj' &&
    changesEngine(journal) && {
      syncPolicy: { ...spec.syncPolicy, preserveResourcesOnDeletion: true },
      template: { ...spec.template, metadata: { ...spec.template.metadata, finalizers: undefined } },
    };
  return {
    ...set,
    metadata: { ...metadata, finalizers: kept, annotations: { ...metadata.annotations, [DISARMED]: 'true' } },
    spec: { ...spec, strategy: spec.strategy && { ...spec.strategy, deletionOrder: undefined }, ...harmless },
  };
}

/** Puts back what `disarmed` changed, but for a field that somebody has set since. A set that it left alone stays. */
export function rearmed(set: ApplicationSet, journal: Journal): ApplicationSet {
  if (!set.metadata.annotations?.[DISARMED]) return set;
  const written = disarmed(journal.manifest, journal);
  const ours = DISARMED_FIELDS.filter((path) => sameJson(valueAt(set, path), valueAt(written, path)));
  return removePaths(copyPaths(journal.manifest, set, ours), [['metadata', 'annotations', DISARMED]]);
}

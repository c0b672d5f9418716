import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { sourcesOf } from '../../api/source.js';
import { ticketOf } from '../../api/ticket.js';
import { formatPath, type FieldPath } from '../../api/validate.js';
import { contentOf } from '../../controller/engine/compare/drift.js';
import type { Prediction } from '../../controller/engine/compare/predict.js';
import { tidyApplication } from '../../generate/normalise.js';
import { reviseApplication } from '../../generate/revise.js';
import { valueAt } from '../../lib/field-paths.js';
import { clip, getKey, isObject, sameJson } from '../../lib/json.js';
import { someOf } from '../../lib/lists.js';
import { pinSpec, withAutomated } from '../../rollout/application/writes.js';
import { mayUpdate } from '../../rollout/policy.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import { nameOf } from '../../sync/identity.js';
import { storedForm } from '../../sync/secret-data.js';

const shown = (value: unknown): string => (value === undefined ? '(absent)' : clip(JSON.stringify(value), 80));

function pathsBetween(live: unknown, wanted: unknown, path: FieldPath = []): FieldPath[] {
  if (sameJson(live, wanted)) return [];
  if (isObject(live) && isObject(wanted)) {
    const keys = [...new Set([...Object.keys(live), ...Object.keys(wanted)])].sort();
    return keys.flatMap((key) => pathsBetween(getKey(live, key), getKey(wanted, key), [...path, key]));
  }
  if (Array.isArray(live) && Array.isArray(wanted) && live.length === wanted.length) {
    return live.flatMap((item, index) => pathsBetween(item, wanted[index], [...path, index]));
  }
  return [path];
}

/** What the built-in engine would change in the cluster. It names fields and no values, which may be secret. */
export function describePredictions(predictions: Prediction[]): string[] {
  return predictions.flatMap(({ ref, before, after }) => {
    if (!before || !after) return `its render differs: ${nameOf(ref)} would be ${after ? 'created' : 'pruned'}`;
    const paths = pathsBetween(storedForm(contentOf(before)), storedForm(contentOf(after))).map(formatPath);
    return paths.length > 0 ? `its render differs: ${nameOf(ref)} would change in ${someOf(paths)}` : [];
  });
}

export const refsOf = ({ spec }: Pick<Application, 'spec'>): string[] =>
  sourcesOf(spec).map(({ targetRevision = '' }) => targetRevision);

/** What Fleetstep would write to an Application. Pins, and the automated sync that a rollout switches, do not count. */
export function differencesOf(set: ApplicationSet, live: Application, generated: GeneratedApplication): string[] {
  if (!mayUpdate(set.spec)) return [];
  const unpinned = ticketOf(live) ? pinSpec(live.spec, refsOf(generated)) : live.spec;
  const spec = stepsOf(set.spec) ? withAutomated(unpinned, generated.spec.syncPolicy?.automated) : unpinned;
  const present = tidyApplication({ metadata: live.metadata, spec }, generated.metadata.namespace);
  const { operation, ...wanted } = reviseApplication(present, generated, set);
  return pathsBetween(present, wanted).map(
    (path) => `${formatPath(path)}: ${shown(valueAt(present, path))} -> ${shown(valueAt(wanted, path))}`,
  );
}

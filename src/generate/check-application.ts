import { COMMANDS, DEPENDS_ON, TICKET } from '../api/annotations.js';
import type { GeneratedApplication } from '../api/application.js';
import type { KnownClusters } from '../api/cluster.js';
import { dependenciesOf, MAX_DEPENDENCIES } from '../api/dependencies.js';
import type { Metadata } from '../api/object.js';
import type { SchemaProblem } from '../api/validate.js';
import { isObjectName, keyProblem, labelValueProblem, nameProblem, quoted } from './names.js';

/** The API server's limit on the annotations of one object. */
const MAX_ANNOTATION_BYTES = 256 * 1024;

export interface Surroundings {
  clusters: KnownClusters;
  projectExists(name: string): boolean;
  refusalOf?: (application: GeneratedApplication) => string | undefined;
}

/** What is wrong with an Application's list of dependencies. */
export function dependenciesProblem(metadata: Pick<Metadata, 'annotations'>): string | undefined {
  const names = dependenciesOf(metadata);
  if (names.length > MAX_DEPENDENCIES)
    return `it names ${names.length} Applications, and the limit is ${MAX_DEPENDENCIES}`;
  const foreign = names.find((name) => name.includes('/'));
  if (foreign)
    return `${quoted(foreign)} has a namespace: an Application can depend only on others of its own, by name alone`;
  return names.map(nameProblem).find(Boolean);
}

function metadataProblem(metadata: GeneratedApplication['metadata']): SchemaProblem | undefined {
  const { name, labels = {}, annotations = {}, finalizers = [] } = metadata;
  const badName = nameProblem(name);
  if (badName) return { path: ['metadata', 'name'], message: badName };
  for (const [key, value] of Object.entries(labels)) {
    const message = keyProblem(key) ?? labelValueProblem(value);
    if (message) return { path: ['metadata', 'labels', key], message };
  }
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations)) {
    const message =
      key === TICKET || key === COMMANDS ? 'only Fleetstep may write this annotation' : keyProblem(key.toLowerCase());
    if (message) return { path: ['metadata', 'annotations', key], message };
    bytes += key.length + Buffer.byteLength(value);
  }
  if (bytes > MAX_ANNOTATION_BYTES) return { path: ['metadata', 'annotations'], message: 'are larger than 256 KiB' };
  const badDependency = dependenciesProblem(metadata);
  if (badDependency) return { path: ['metadata', 'annotations', DEPENDS_ON], message: badDependency };
  const badFinalizer = finalizers.map(keyProblem).find(Boolean);
  return badFinalizer ? { path: ['metadata', 'finalizers'], message: badFinalizer } : undefined;
}

/** The first reason why an Application may not be written, with the path of its own field. */
export function applicationProblem(
  { metadata, spec }: GeneratedApplication,
  surroundings: Surroundings,
): SchemaProblem | undefined {
  const problem = metadataProblem(metadata);
  if (problem) return problem;
  if (!isObjectName(spec.project) || !surroundings.projectExists(spec.project)) {
    return { path: ['spec', 'project'], message: `there is no AppProject named ${quoted(spec.project)}` };
  }
  const cluster = surroundings.clusters.find(spec.destination);
  if ('problem' in cluster) return { path: ['spec', 'destination'], message: cluster.problem };
  const refusal = surroundings.refusalOf?.({ metadata, spec });
  return refusal === undefined ? undefined : { path: ['spec', 'project'], message: refusal };
}

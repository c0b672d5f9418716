import type { Manifest, Resource } from '../../../src/api/object.js';
import { ARGO_APPLICATION_SETS, ARGO_APPLICATIONS, ARGO_PROJECTS } from '../../../src/api/resources.js';

function schemaless({ group, version, kind, plural }: Resource, subresources = {}): Manifest {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema, subresources }],
    },
  };
}

/** Argo CD's three kinds, accepting any content. As in Argo CD, only the set has a status subresource. */
export const SCHEMALESS_ARGO_CRDS: Manifest[] = [
  schemaless(ARGO_APPLICATIONS),
  schemaless(ARGO_PROJECTS),
  schemaless(ARGO_APPLICATION_SETS, { status: {} }),
];

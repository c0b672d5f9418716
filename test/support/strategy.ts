import { STRATEGIES } from '../../src/api/resources.js';
import type { Fixture } from './fixture.js';

/** Creates or replaces the RolloutStrategy `standard`. */
export function applyStrategy({ api, namespace: own }: Fixture, spec: object, namespace = own) {
  return api.apply(STRATEGIES, {
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: STRATEGIES.kind,
    metadata: { namespace, name: 'standard' },
    spec,
  });
}

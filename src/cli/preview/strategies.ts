import { z } from 'zod';
import type { ApplicationSet } from '../../api/application-set.js';
import { apiVersionOf } from '../../api/object.js';
import { STRATEGIES } from '../../api/resources.js';
import { rollingSync, type RolloutStrategy } from '../../api/rollout-strategy.js';
import { resolveStrategy, sharedStrategyProblems, type ResolvedSet } from '../../rollout/step/shared-strategy.js';
import type { Document } from './documents.js';
import type { Findings } from './findings.js';
import { checked, metadata } from './shape.js';
const strategySchema = z.strictObject({
  apiVersion: z.literal(apiVersionOf(STRATEGIES)),
  kind: z.literal(STRATEGIES.kind),
  metadata,
  spec: rollingSync,
});

/** The well-formed RolloutStrategies among the user's documents. What is wrong with each is reported at its line. */
export function strategiesIn(documents: Document[], findings: Findings): RolloutStrategy[] {
  return documents
    .filter(({ value }) => value.kind === STRATEGIES.kind)
    .flatMap((document) => {
      const strategy = checked<RolloutStrategy>(strategySchema, document, findings);
      for (const problem of strategy ? sharedStrategyProblems(strategy) : [])
        findings.error(problem, document.placeOf(['spec']));
      return strategy ?? [];
    });
}

/** An object that names no namespace is applied to the same one as the other. */
export function withStrategy(set: ApplicationSet, strategies: RolloutStrategy[]): ResolvedSet {
  const { namespace } = set.metadata;
  return resolveStrategy(set, (name) =>
    strategies.find(
      ({ metadata }) => metadata.name === name && (!namespace || (metadata.namespace ?? namespace) === namespace),
    ),
  );
}

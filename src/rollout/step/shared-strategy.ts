/** A set may follow a RolloutStrategy. It is then read as if it had that strategy's fields in `rollingSync`. */
import { STRATEGY } from '../../api/annotations.js';
import type { ApplicationSet, ApplicationSetSpec } from '../../api/application-set.js';
import { rollingSync, strategyName, type RollingSync, type RolloutStrategy } from '../../api/rollout-strategy.js';
import { formatProblem, schemaProblems } from '../../api/validate.js';
import { quoted } from '../../generate/names.js';
import { isEmpty, isObject } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { strategyProblems } from './strategy.js';

/** The name of the RolloutStrategy that a set follows. As with inline steps, `type: AllAtOnce` leaves it unused. */
export function strategyRefOf({ metadata, spec }: ApplicationSet): string | undefined {
  const strategy = (spec as ApplicationSetSpec | undefined)?.strategy;
  return strategy?.type === 'AllAtOnce' ? undefined : (strategy?.ref ?? metadata.annotations?.[STRATEGY]);
}

function referenceProblem(set: ApplicationSet, name: string): string | undefined {
  const { ref, rollingSync: inline } = set.spec.strategy ?? {};
  const annotated = set.metadata.annotations?.[STRATEGY];
  const where = ref === undefined ? `the annotation ${STRATEGY}` : 'strategy.ref';
  const [bad] = schemaProblems(strategyName, name);
  if (bad) return `${where} is ${quoted(String(name))}: ${bad.message}`;
  if (!isEmpty(inline)) return `the set has both ${where} and strategy.rollingSync; remove one`;
  return annotated === undefined || annotated === name
    ? undefined
    : `strategy.ref and the annotation ${STRATEGY} name different strategies; remove one`;
}

/** What is wrong with a RolloutStrategy by itself. */
export const sharedStrategyProblems = oncePer(({ spec }: RolloutStrategy): string[] => {
  const malformed = schemaProblems(rollingSync, spec);
  if (malformed.length > 0)
    return malformed.map(({ path, message }) => formatProblem({ path: ['spec', ...path], message }));
  return strategyProblems({ strategy: { type: 'RollingSync', rollingSync: spec } });
});

/** One object for each version of a spec and of its strategy, so that what is known about a spec stays known. */
const merged = oncePer((spec: ApplicationSetSpec) =>
  oncePer((rollingSync: RollingSync): ApplicationSetSpec => ({
    ...spec,
    strategy: { ...spec.strategy, type: spec.strategy?.type || 'RollingSync', ref: undefined, rollingSync },
  })),
);

const NO_STEPS: RollingSync = {};

export interface ResolvedSet {
  /** With a problem it is a RollingSync set that has no steps, so that nothing can take it for AllAtOnce. */
  set: ApplicationSet;
  problem?: string;
}

/** `find` looks in the set's own namespace. */
export function resolveStrategy(set: ApplicationSet, find: (name: string) => RolloutStrategy | undefined): ResolvedSet {
  const name = strategyRefOf(set);
  if (name === undefined || !isObject(set.spec)) return { set };
  const using = (fields: RollingSync): ApplicationSet => ({ ...set, spec: merged(set.spec)(fields) });
  const unusable = (problem: string): ResolvedSet => ({ set: using(NO_STEPS), problem });
  const problem = referenceProblem(set, name);
  if (problem) return unusable(problem);
  const strategy = find(name);
  if (!strategy)
    return unusable(`there is no RolloutStrategy ${name} in namespace ${set.metadata.namespace ?? 'default'}`);
  const problems = sharedStrategyProblems(strategy);
  return problems.length > 0
    ? unusable(`RolloutStrategy ${name}: ${problems.slice(0, 3).join('; ')}`)
    : { set: using(strategy.spec) };
}

import { applicationSetSpec, type ApplicationSet } from '../../api/application-set.js';
import { formatProblem, schemaProblems } from '../../api/validate.js';
import { describeProblems } from '../../rollout/status/readiness.js';
import { strategyProblems } from '../../rollout/step/strategy.js';
import type { SetContext } from './context.js';

export interface Invalidity {
  message: string;
  inStrategy: boolean;
}

function check({ spec }: ApplicationSet): Invalidity | undefined {
  const malformed = schemaProblems(applicationSetSpec, spec);
  if (malformed.length > 0) {
    const problems = malformed.map(({ path, message }) => ({
      message: formatProblem({ path: ['spec', ...path], message }),
    }));
    return { message: describeProblems(problems), inStrategy: malformed.some(({ path }) => path[0] === 'strategy') };
  }
  const problems = strategyProblems(spec).map((message) => ({ message }));
  return problems.length > 0 ? { message: describeProblems(problems), inStrategy: true } : undefined;
}

const checked = new WeakMap<object, Invalidity | undefined>();

/** Why nothing may be done for a set as it is stored, counting its RolloutStrategy. */
export function invalidityOf(context: Pick<SetContext, 'resolve'>, stored: ApplicationSet): Invalidity | undefined {
  const { set, problem } = context.resolve(stored);
  return problem === undefined ? specProblems(set) : { message: problem, inStrategy: true };
}

/** A spec is checked once, since a list generator can make it large. */
export function specProblems(set: ApplicationSet): Invalidity | undefined {
  const key = (set.spec as object | undefined) ?? set;
  if (!checked.has(key)) checked.set(key, check(set));
  return checked.get(key);
}

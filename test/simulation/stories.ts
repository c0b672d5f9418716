/* Random actions seldom line up into the ways that operators get a change past a gate. So some seeds start from one. */
import type { Random } from './random.js';
import type { Action, Deed, Scenario, Step } from './scenario.js';
import { MINUTE, SECOND } from './scheduler.js';

/** A deny window that opens two minutes into the run. */
export const DENY = [{ kind: 'deny', schedule: '2 9 * * *', duration: '14m' }];

interface Story extends Partial<Pick<Scenario, 'features' | 'epilogue'>> {
  dev?: Partial<Step>;
  prod?: Partial<Step>;
  fleet: Scenario['fleet'];
  deeds: (Deed | false)[];
}

const commit = (flaw?: 'errors'): Deed => ({ kind: 'commit', only: undefined, flaw, webhook: true });
const PAIR = { a: 'dev', b: 'prod' };
/** `a` and `b` are overlays on the base `cart`, and `c` and `d` on `search`. */
const MATRIX = { a: 'dev', b: 'prod', c: 'dev', d: 'prod' };

export const STORIES = {
  typo: (random: Random): Story => ({
    prod: { approval: true },
    fleet: random.pick([PAIR, MATRIX]),
    deeds: [
      commit(),
      random.chance(0.7)
        ? { kind: 'mislabel', env: random.pick(['dev', 'prod', 'prod']), typo: '-x' }
        : { kind: 'place', app: 'b', env: 'prod-x' },
      random.chance(0.3) && commit(),
      { kind: 'mend' },
    ],
  }),
  leaver: (random: Random): Story => ({
    prod: { approval: random.chance(0.5), windows: random.chance(0.3) ? DENY : undefined },
    fleet: MATRIX,
    deeds: [
      random.pick<Deed | false>([{ kind: 'pause' }, { kind: 'freeze', lasts: 10 * MINUTE }, commit(), false]),
      { kind: 'remove', app: 'b' },
      random.chance(0.5) && { kind: 'remove', app: random.pick(['c', 'd']) },
      random.chance(0.5) && { kind: 'approve' },
    ],
  }),
  budget: (random: Random): Story => ({
    features: { bases: true },
    dev: { maxFailures: 1 },
    fleet: MATRIX,
    deeds: [
      { kind: 'commitBase', base: 'cart', flaw: 'pods' },
      random.pick<Deed | false>([{ kind: 'skip', app: 'a' }, { kind: 'remove', app: 'a' }, false]),
      { kind: 'commitBase', base: 'search', flaw: undefined },
    ],
  }),
  frozen: (random: Random): Story => ({
    features: { bases: true, gitGenerator: true },
    fleet: random.pick([PAIR, MATRIX]),
    deeds: [
      { kind: 'mislabel', env: 'dev', typo: '~' },
      { kind: 'commitBase', base: 'cart', flaw: random.pick(['pods', undefined] as const) },
    ],
  }),
  joiners: (random: Random): Story => ({
    features: { bases: random.chance(0.5) },
    fleet: PAIR,
    deeds: [random.chance(0.3) && commit(), { kind: 'join', first: 'dev', second: 'prod' }],
  }),
  flapping: (random: Random): Story => ({
    prod: { approval: true },
    fleet: random.pick([PAIR, MATRIX]),
    deeds: [
      commit(),
      { kind: 'flap', app: 'a', down: random.between(20, 90) * SECOND, up: random.span(SECOND, MINUTE), times: 4 },
      { kind: 'approve' },
    ],
  }),
  checks: (random: Random): Story => ({
    features: { bases: true },
    dev: { checks: true },
    fleet: random.pick([PAIR, MATRIX]),
    deeds: [
      { kind: 'commitBase', base: 'cart', flaw: 'errors' },
      random.pick<Deed>([
        { kind: 'restore' },
        { kind: 'mislabel', env: 'dev', typo: '-x' },
        { kind: 'abort' },
        commit(),
      ]),
    ],
  }),
};

/** The scenario with a story told first. A few of its own actions fall between the story's, and the rest follow. */
export function withStory(scenario: Scenario, name: keyof typeof STORIES, random: Random): Scenario {
  const { features, dev, prod, fleet, deeds } = STORIES[name](random);
  const others = [...scenario.actions].slice(0, random.between(0, 6));
  const told = deeds.flatMap((deed): Action[] => [
    ...(random.chance(0.15) ? others.splice(0, 1) : []),
    ...(deed ? [{ ...deed, wait: random.between(10, 90) * SECOND }] : []),
  ]);
  const stepNamed = (env: string, fields?: Partial<Step>): Step => {
    const own = scenario.steps.find((step) => step.name === env);
    return { ...own, name: env, approval: undefined, maxUpdate: own?.maxUpdate || undefined, ...fields };
  };
  return {
    ...scenario,
    story: name,
    features: { ...scenario.features, ...features },
    steps: [stepNamed('dev', dev), stepNamed('prod', prod)],
    fleet,
    actions: [{ kind: 'approve', wait: 50 * SECOND }, ...told, { kind: 'wait', wait: MINUTE }, ...others],
  };
}

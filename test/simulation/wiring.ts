import { randomStream, type Random } from './random.js';
import { NAMES, type Action, type Scenario } from './scenario.js';
import { MINUTE, SECOND } from './scheduler.js';
/** The lanes, dependencies and promotions of a scenario. They have a random stream of their own. */

export const SERVICES = ['cart', 'search', 'mail'];

/** What the generator's rows say besides `env`. */
export interface Wiring {
  /** Each application's `service` label. Default: its base. */
  services?: Record<string, string>;
  dependencies?: Record<string, string[]>;
}

export type Lanes = { maxConcurrent?: number };

const lanesFrom = (random: Random): Lanes => ({ maxConcurrent: random.pick([undefined, undefined, 1, 1, 2]) });

/** Each kind of action, with its weight and its random arguments, among these applications. */
export const WIRING_ACTIONS = {
  /** Turns lanes on or off, or changes `maxConcurrent`. */
  setLanes: [3, (random: Random) => ({ lanes: random.chance(0.6) ? lanesFrom(random) : undefined })],
  moveLane: [4, (random: Random, names: string[]) => ({ app: random.pick(names), service: random.pick(SERVICES) })],
  swapLanes: [1, (random: Random, names: string[]) => ({ first: random.pick(names), second: random.pick(names) })],
  depend: [
    3,
    (random: Random, names: string[]) => ({
      app: random.pick(names),
      on: random.chance(0.8) ? [random.pick([...names, 'x', 'e'])] : [],
    }),
  ],
  promote: [5, (random: Random) => ({ name: random.pick(['prod', 'prod', 'stage']) })],
  /** Pauses the set, or the lane of an application, for a while. */
  pauseFor: [
    1,
    (random: Random, names: string[]) => ({
      app: random.chance(0.7) ? random.pick(names) : undefined,
      lasts: random.span(5 * SECOND, 10 * MINUTE),
    }),
  ],
} as const;

/** Within one lane these follow the order of the steps. Across lanes they need not, and so may form a cycle. */
function dependenciesFor({ steps, fleet, features }: Scenario, random: Random) {
  const rank = (app: string) => steps.findIndex(({ name }) => name === fleet[app]) + random.between(0, 99) / 100;
  const ranked = Object.keys(fleet).map((app) => ({ app, rank: random.chance(0.05) ? 9 : rank(app) }));
  const order = ranked.sort((a, b) => a.rank - b.rank).map(({ app }) => app);
  const outside = features.neighbour ? ['x'] : [];
  return Object.fromEntries(
    order.map((app, index) => [app, [...outside, ...order.slice(0, index)].filter(() => random.chance(0.5))]),
  );
}

export function withWiring(scenario: Scenario, seed: number): Scenario {
  const random = randomStream(seed, 'wiring');
  if (random.chance(0.45) || scenario.features.bulk) return scenario;
  // Two lanes of two steps take four applications.
  const extra = scenario.story ? [] : NAMES.slice(Object.keys(scenario.fleet).length, random.between(4, 5));
  const envs = scenario.steps.map(({ name }) => name);
  const fleet = {
    ...scenario.fleet,
    ...Object.fromEntries(extra.map((app) => [app, envs[NAMES.indexOf(app) % envs.length]])),
  };
  const features = { ...scenario.features, neighbour: scenario.features.neighbour || random.chance(0.1) || undefined };
  const grown = {
    ...scenario,
    fleet,
    features: { ...features, neighbourDepends: (features.neighbour && random.chance(0.5)) || undefined },
  };
  const kinds = Object.entries(WIRING_ACTIONS).filter(() => random.chance(0.6));
  const weights = Object.fromEntries(kinds.map(([kind, [weight]]) => [kind, weight]));
  const actions = scenario.actions.flatMap((action): Action[] => {
    if (kinds.length === 0 || !random.chance(action.kind === 'commit' ? 0.6 : 0.15)) return [action];
    const kind = random.weighted<keyof typeof WIRING_ACTIONS>(weights);
    const timing = random.chance(0.5)
      ? { wait: 10 * SECOND, writes: random.span(1, 25) }
      : { wait: random.span(10, 60 * SECOND) };
    return [action, { kind, ...WIRING_ACTIONS[kind][1](random, Object.keys(fleet)), ...timing } as Action];
  });
  const lanes = random.chance(0.65) ? lanesFrom(random) : undefined;
  return {
    ...grown,
    actions,
    lanes,
    wiring: { dependencies: random.chance(0.55) ? dependenciesFor(grown, random) : undefined },
  };
}

import { randomStream, type Random } from './random.js';
import { MINUTE, SECOND } from './scheduler.js';
import { DENY, STORIES, withStory } from './stories.js';
import { withWiring, type Lanes, type Wiring, type WIRING_ACTIONS } from './wiring.js';

export const NAMES = ['a', 'b', 'c', 'd', 'e'];
/** The applications of the second set, with their `env` labels. */
export const NEIGHBOURS: Record<string, string> = { x: 'dev', y: 'prod' };
export const ALL_NAMES = [...NAMES, ...Object.keys(NEIGHBOURS)];
export const BASES = ['cart', 'search'];
export const ENVIRONMENTS = ['dev', 'stage', 'prod'];
/** The most by which a controller's clock is off, either way. */
export const MAX_SKEW = 4 * MINUTE;

/** A step selects the applications whose `env` label is its name. */
export interface Step {
  name: string;
  maxUpdate?: number | string;
  maxFailures?: number;
  progressDeadline?: string;
  approval?: boolean;
  soak?: string;
  /** One check, which fails while an application of the step runs a release with errors. */
  checks?: boolean;
  windows?: { kind: string; schedule: string; duration: string }[];
}

export interface Features {
  /** The fleet comes from files in Git, rather than from a list in the set. */
  gitGenerator?: boolean;
  /** Workloads are on a second cluster. */
  remote?: boolean;
  preSync?: boolean;
  postSync?: boolean;
  /** Hooks are deleted when they succeed. */
  tidyHooks?: boolean;
  /** Each release has a ConfigMap of its own, so each sync prunes. */
  hashedConfig?: boolean;
  /** A cluster-scoped object with a stray namespace. */
  widget?: boolean;
  selfHeal?: boolean;
  retry?: boolean;
  /** Deleting an Application deletes its objects. */
  cascade?: boolean;
  reverseDeletion?: boolean;
  autoRollback?: boolean;
  skew?: boolean;
  /** Passes over a list are interrupted at random, as those over a large fleet are. */
  busy?: boolean;
  /** Specs are so large that plans are kept in chunks. */
  largeSpecs?: boolean;
  /** Each application is an overlay on a base that it shares with others. */
  bases?: boolean;
  /** A second set has the same controller, repository and bases. */
  neighbour?: boolean;
  /** In the second set, `y` depends on `a` of the first. */
  neighbourDepends?: boolean;
  /** Applications have claims, Namespaces that others use too, and a Secret that the chart makes up and a person adds to. */
  data?: boolean;
  /** Further objects in application `a`. */
  bulk?: number;
}

/** What is wrong with a release. */
export type Flaw = 'pods' | 'preSync' | 'postSync' | 'hang' | 'render' | 'errors';
export type WriteFault = 'crashBefore' | 'crashAfter' | 'landLate' | 'loseReply' | 'refuse';
/** The watches that a fault concerns. */
export type Watched = 'Application' | 'Rollout' | 'ApplicationSet' | 'workloads' | 'all';

/** The writes that a fault waits for: those of one kind, or of tickets. */
export type Aim = (typeof AIMS)[number] | 'ApplicationSet';

const AIMS = ['ticket', 'ticket', 'ticket', 'Rollout', 'Job', 'Deployment'] as const;
const WRITE_FAULTS: WriteFault[] = ['crashBefore', 'crashAfter', 'landLate', 'loseReply', 'refuse'];
const WATCHED: Watched[] = ['Application', 'Application', 'Rollout', 'ApplicationSet', 'workloads', 'workloads', 'all'];

function stepNamed(name: string, random: Random): Step {
  const sometimes = <T>(chance: number, value: T) => (random.chance(chance) ? value : undefined);
  return {
    name,
    maxUpdate: random.pick([1, 1, 1, 1, 1, 2, '50%', undefined, undefined, sometimes(0.5, 0)]),
    maxFailures: sometimes(0.2, 1),
    progressDeadline: sometimes(0.5, '2m'),
    approval: sometimes(0.2, true),
    soak: sometimes(0.12, '30s'),
    checks: sometimes(0.08, true),
    windows: sometimes(0.01, random.pick([DENY, [{ kind: 'deny', schedule: '1 9 * * *', duration: '3m' }]])),
  };
}

const app = (random: Random) => random.pick(NAMES.slice(0, random.between(2, NAMES.length)));
const lasting = (random: Random) => random.span(200, 2 * MINUTE);
const flaw = (random: Random) =>
  random.chance(0.25)
    ? random.pick<Flaw>(['pods', 'pods', 'preSync', 'postSync', 'hang', 'render', 'errors'])
    : undefined;
const bare = () => ({});
const ofApp = (random: Random) => ({ app: app(random) });

/** Each kind of action, with its weight and its random arguments. world/actions.ts performs them. */
const ACTIONS = {
  commit: [
    22,
    (random: Random) => ({
      only: random.chance(0.4) ? app(random) : undefined,
      flaw: flaw(random),
      webhook: random.chance(0.85),
    }),
  ],
  commitBase: [6, (random: Random) => ({ base: random.pick(BASES), flaw: flaw(random) })],
  revert: [5, bare],
  forcePush: [2, (random: Random) => ({ changes: random.chance(0.5) })],
  editTemplate: [3, bare],
  editStep: [3, (random: Random) => ({ step: stepNamed(random.pick(ENVIRONMENTS), random) })],
  dropStep: [1, (random: Random) => ({ name: random.pick(ENVIRONMENTS) })],
  reverseSteps: [1, bare],
  /** Adds an application to the generator, or relabels it. */
  place: [5, (random: Random) => ({ app: random.pick(NAMES), env: random.pick(ENVIRONMENTS) })],
  /** Adds two applications at once. */
  join: [1, (random: Random) => ({ first: random.pick(ENVIRONMENTS), second: random.pick(ENVIRONMENTS) })],
  /** Mistypes the label of a whole step. `~` is no label at all, and breaks a file, so its applications are frozen. */
  mislabel: [3, (random: Random) => ({ env: random.pick(ENVIRONMENTS), typo: random.pick(['-x', '-x', '~']) })],
  mend: [2, bare],
  /** Opens a deny window in the project. */
  freeze: [1, (random: Random) => ({ lasts: random.span(SECOND, 10 * MINUTE) })],
  wait: [0, bare],
  remove: [3, (random: Random) => ({ app: random.chance(0.1) ? 'all' : app(random) })],
  deleteByHand: [4, (random: Random) => ({ app: app(random), unseen: random.chance(0.5) })],
  editByHand: [1, ofApp],
  drift: [2, (random: Random) => ({ app: app(random), deletes: random.chance(0.3) })],
  degrade: [2, (random: Random) => ({ app: app(random), lasts: lasting(random) })],
  /** Its only pod fails readiness, again and again. */
  flap: [
    2,
    (random: Random) => ({ app: app(random), down: lasting(random), up: lasting(random), times: random.between(1, 4) }),
  ],
  /** An autoscaler adds a pod, which takes a while to start. */
  scale: [1, (random: Random) => ({ app: app(random), lasts: lasting(random) })],
  sync: [
    5,
    (random: Random) => ({
      app: app(random),
      how: random.pick(['full', 'full', 'tip', 'partial', 'dryRun', 'noHooks']),
    }),
  ],
  terminate: [2, ofApp],
  pause: [1, bare],
  resume: [1, bare],
  approve: [3, bare],
  expedite: [1, (random: Random) => ({ name: random.pick(ENVIRONMENTS) })],
  retry: [3, bare],
  skip: [2, ofApp],
  hold: [
    2,
    (random: Random) => ({ app: app(random), lasts: random.chance(0.5) ? SECOND + lasting(random) : undefined }),
  ],
  unhold: [1, ofApp],
  abort: [2, bare],
  rollback: [3, bare],
  confirmDeletion: [1, bare],
  writeFault: [
    22,
    (random: Random) => ({
      fault: random.pick(WRITE_FAULTS),
      ...((random.chance(0.5) ? { nth: random.span(1, 30) } : { nth: random.between(1, 3), on: random.pick(AIMS) }) as {
        nth: number;
        on?: Aim;
      }),
      lasts: random.span(20, MINUTE),
    }),
  ],
  crash: [2, (random: Random) => ({ lasts: lasting(random) })],
  lagEvents: [
    6,
    (random: Random) => ({ of: random.pick(WATCHED), by: random.span(100, MINUTE), lasts: lasting(random) }),
  ],
  dropEvents: [4, (random: Random) => ({ of: random.pick(WATCHED), lasts: random.span(50, 20 * SECOND) })],
  cutWatches: [2, (random: Random) => ({ compact: random.chance(0.5) })],
  apiOutage: [2, (random: Random) => ({ remote: random.chance(0.6), lasts: random.span(200, 30 * SECOND) })],
  discoveryGap: [
    3,
    (random: Random) => ({ status: random.pick([404, 503, 200]), lasts: random.span(SECOND, 30 * SECOND) }),
  ],
  gitOutage: [3, (random: Random) => ({ lasts: lasting(random) })],
  restore: [0.5, bare],
} as const;

type Kind = keyof typeof ACTIONS;
type Deeds = typeof ACTIONS & typeof WIRING_ACTIONS;
export type Deed = { [K in keyof Deeds]: { kind: K } & ReturnType<Deeds[K][1]> }[keyof Deeds];

/** It comes after `wait` milliseconds, or if that is sooner, after the controller's next `writes` writes or `atFault`. */
export type Action = Deed & { wait: number; writes?: number; atFault?: boolean };

/** All that decides a run. */
export interface Scenario {
  /** Seeds the latencies, the durations of workloads and the clocks' skews. */
  noise: number;
  features: Features;
  steps: Step[];
  /** The `env` label of each application. */
  fleet: Record<string, string>;
  lanes?: Lanes;
  wiring?: Wiring;
  actions: Action[];
  /** What is done to the fleet once it is at rest. */
  epilogue?: 'restart' | 'restore' | 'teardown' | 'heldTeardown';
  story?: keyof typeof STORIES;
}

function featuresOf(random: Random): Features {
  const chances = {
    gitGenerator: 0.4,
    remote: 0.3,
    preSync: 0.35,
    postSync: 0.2,
    tidyHooks: 0.3,
    hashedConfig: 0.2,
    widget: 0.2,
    selfHeal: 0.5,
    retry: 0.15,
    cascade: 0.5,
    reverseDeletion: 0.3,
    autoRollback: 0.15,
    skew: 0.4,
    bases: 0.4,
    neighbour: 0.08,
  };
  const chosen = Object.entries(chances).filter(([, chance]) => random.chance(chance));
  const bulk = random.chance(0.0005) ? 600 : random.chance(0.01) ? 16 : undefined;
  return { ...Object.fromEntries(chosen.map(([name]) => [name, true])), bulk };
}

export function scenarioOf(seed: number): Scenario {
  const random = randomStream(seed, 'scenario');
  const features = {
    ...featuresOf(random),
    busy: randomStream(seed, 'busy').chance(0.3),
    largeSpecs: seed % 25 === 0 || undefined,
    data: seed % 6 === 0 || undefined,
  };
  const environments = random.pick([['dev', 'prod'], ['dev', 'prod'], ['dev', 'prod'], ENVIRONMENTS, ['prod']]);
  const names = NAMES.slice(0, Math.max(environments.length, random.pick([2, 3, 3, 3, 4])));
  // Each run leaves some kinds out, so that the others meet more often than an even mix would let them.
  const kinds = Object.entries(ACTIONS).filter(([kind]) => kind === 'commit' || random.chance(0.6));
  const weights = Object.fromEntries(kinds.map(([kind, [weight]]) => [kind, weight]));
  const actions = Array.from(
    { length: random.between(4, random.pick(features.bulk ? [6] : [8, 8, 12, 24])) },
    (_, index) => {
      const kind = random.weighted<Kind>(weights);
      const timing = random.chance(0.5)
        ? { wait: 10 * SECOND, writes: random.span(1, 25) }
        : { wait: random.span(10, 90 * SECOND) };
      return {
        kind,
        ...ACTIONS[kind][1](random),
        ...(index === 0 && random.chance(0.6) ? { wait: MINUTE } : timing),
      } as Action;
    },
  );
  // The worst moment for anything is that of a fault, so some faults get a commit to strike in, and an action at once.
  const staged = actions.flatMap((action, index): Action[] => {
    if (actions[index - 1]?.kind !== 'writeFault' || random.chance(0.5)) return [action];
    const commit = { kind: 'commit', ...ACTIONS.commit[1](random), webhook: true, wait: 0 } as const;
    return [commit, { ...action, wait: 20 * SECOND, writes: undefined, atFault: true }];
  });
  const scenario: Scenario = {
    noise: seed,
    features,
    steps: environments.map((name) => stepNamed(name, random)),
    fleet: Object.fromEntries(names.map((name, index) => [name, environments[index] ?? random.pick(environments)])),
    actions: staged,
    epilogue: random.pick([
      undefined,
      undefined,
      undefined,
      'restart',
      'restart',
      'restore',
      'teardown',
      'heldTeardown',
    ]),
  };
  const stories = Object.keys(STORIES) as (keyof typeof STORIES)[];
  return withWiring(random.chance(0.3) ? withStory(scenario, random.pick(stories), random) : scenario, seed);
}

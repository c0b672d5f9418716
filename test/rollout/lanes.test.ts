import { describe, expect, test } from 'vitest';
import { applicationSetStatus } from '../../src/api/application-set-status.js';
import { openPlan } from '../../src/api/plan.js';
import { NO_COUNTS } from '../../src/commands/lanes.js';
import { awaitedVerdict } from '../../src/commands/wait/rollouts.js';
import { lanesLeftOut } from '../../src/rollout/lanes/concurrency.js';
import { groupIntoLanes } from '../../src/rollout/lanes/grouping.js';
import { laneCountsOf, listedLanes, readinessOfLanes, troubledFirst } from '../../src/rollout/status/lanes.js';
import { fitSetStatus, MAX_SET_STATUS_BYTES } from '../../src/rollout/status/size-limit.js';

const steps = ['dev', 'prod'].map((name) => ({
  name,
  matchExpressions: [{ key: 'env', operator: 'In', values: [name] }],
}));
const spec = { strategy: { type: 'RollingSync', rollingSync: { lanes: { by: 'service' }, steps } } };

describe('grouping', () => {
  /** `dev-cart` is of service cart, and `dev-cart>mail` has been relabelled. */
  const metadataOf = (text: string) => {
    const [name, moved] = text.split('>');
    const [env, service] = name.split('-');
    return { name, labels: { env, ...(service && { service: moved ?? service }) } };
  };
  const plannedFor = (lane: string, index: number) => ({
    rollout: { metadata: {}, spec: { number: index + 1, lane } },
    plan: openPlan({
      complete: true,
      lanesBy: 'service',
      applications: [`dev-${lane}`, `prod-${lane}`].map((name) => ({ metadata: metadataOf(name) })),
    }),
  });
  const FLEET = ['dev-cart', 'prod-cart', 'dev-search', 'prod-search'];

  async function lanesOf(names: string[], problems = []) {
    const applications = new Map(names.map(metadataOf).map((metadata) => [metadata.name, { metadata, spec: {} }]));
    const latest = ['cart', 'search'].map(plannedFor);
    const desired = { applications, problems, pins: [] };
    return (await groupIntoLanes({ spec, desired, latest, replaced: [], owned: new Map() })).lanes;
  }

  test('goes by the label, and those without it share a lane', async () => {
    const members = [...(await lanesOf([...FLEET, 'dev', 'prod']))].map(([name, { desired }]) => [
      name,
      [...desired.applications.keys()],
    ]);
    expect(Object.fromEntries(members)).toEqual({
      cart: FLEET.slice(0, 2),
      search: FLEET.slice(2),
      '': ['dev', 'prod'],
    });
  });

  test('a relabelled application departs from one lane and arrives in the other', async () => {
    const lanes = await lanesOf(['dev-cart>search', ...FLEET.slice(1)]);
    expect([...lanes.get('cart').departures]).toEqual(['dev-cart']);
    expect(lanes.get('search').arrivals.get('dev-cart').rollout.spec.lane).toBe('cart');
  });

  const file = { reason: 'ApplicationGenerationFromParamsError', message: 'a file is broken' };
  const row = {
    reason: 'ApplicationValidationError',
    message: 'no such cluster',
    application: { name: 'prod-search' },
  };
  test.for([
    ['a broken file: the lane that misses an application', FLEET.slice(1), file, ['cart']],
    ['a broken file: a new lane, which may be missing its dev', [...FLEET, 'prod-mail'], file, ['mail']],
    ['a broken file: no new lane that fills every step', [...FLEET, 'dev-mail', 'prod-mail'], file, []],
    ['a failed generator: every lane', [], file, ['cart', 'search']],
    ['a bad row: the lane of its application', FLEET.slice(0, 3), row, ['search']],
  ])('%s', async ([, names, problem, frozen]) => {
    const lanes = [...(await lanesOf(names, [problem])).values()];
    expect(lanes.filter(({ desired }) => desired.problems.length > 0).map(({ name }) => name)).toEqual(frozen);
    // No lane may delete on the strength of this generation.
    expect(lanes.every(({ desired }) => desired.problems.length > 0 || desired.incompleteElsewhere)).toBe(true);
  });
});

test.for([
  ['the oldest Rollouts get the places', { a: 9, b: 3, c: 5 }, 2, ['a']],
  ['a lane in flight keeps its place', { a: 'flying', b: 3, c: 5 }, 2, ['c']],
  ['a lane with nothing to start takes none', { a: undefined, b: 3 }, 1, []],
  ['over a lowered limit, none starts more', { a: 'flying', b: 'flying', c: 1 }, 1, ['a', 'b', 'c']],
  ['names break a tie', { b: 1, a: 1 }, 1, ['b']],
])('maxConcurrent: %s', ([, lanes, max, leftOut]) => {
  const contenders = Object.entries(lanes).map(([lane, rank]) =>
    rank === 'flying' ? { lane, inFlight: true, rank: 0 } : { lane, inFlight: false, rank },
  );
  expect([...lanesLeftOut(contenders, max)]).toEqual(leftOut);
});

describe('the status of 500 lanes', () => {
  const nameOf = (index: number) => `${index}`.padStart(63, 's');
  const reportOf = (index: number, [state, reason], message = 'm') => ({
    ...{ name: nameOf(index), state, reason, message, rollout: index + 1, applications: 20, healthy: 20 },
    steps: steps.map(({ name }) => ({ name, phase: 'Waiting', ...NO_COUNTS, reason, message })),
  });
  const READY = ['Ready', 'RolloutComplete'];
  const TROUBLE = {
    497: ['Reconciling', 'Progressing'],
    498: ['Reconciling', 'AwaitingApproval'],
    499: ['Stalled', 'BudgetExceeded'],
  };
  function statusOf(stateOf, message?) {
    const lanes = Array.from({ length: 500 }, (_, index) => ({ report: reportOf(index, stateOf(index), message) }));
    const reports = troubledFirst(lanes).map(({ report }) => report);
    const { state, ...condition } = readinessOfLanes(reports);
    const conditions = [{ type: state, status: 'True', ...condition, lastTransitionTime: '2030-01-01T00:00:00Z' }];
    const status = { conditions, rollout: 500, lanes: listedLanes(reports), laneCounts: laneCountsOf(reports) };
    return applicationSetStatus.parse(fitSetStatus({ apiVersion: 'fleetstep.dev/v1alpha1' }, status));
  }

  test.for(['m', '語'.repeat(700)])('fits, with the troubled first: %#', (message) => {
    const status = statusOf((index) => TROUBLE[index] ?? READY, message);
    expect(Buffer.byteLength(JSON.stringify(status))).toBeLessThanOrEqual(MAX_SET_STATUS_BYTES);
    expect(status.lanes.slice(0, 3).map(({ name }) => name)).toEqual([499, 498, 497].map(nameOf));
    expect(status.laneCounts).toEqual({ total: 500, ready: 497, reconciling: 2, stalled: 1 });
    expect(status.conditions[0]).toMatchObject({ type: 'Stalled', message: expect.stringContaining(nameOf(499)) });
  });

  test.for([
    ['Ready once its Rollout has completed', READY, 'Completed', 'Ready'],
    ['Stalled once it has failed', READY, 'Failed', 'Stalled'],
    ['not Ready while it is under way', READY, 'Progressing', 'Reconciling'],
    ['not Ready while more lanes are stalled than status lists', TROUBLE[499], 'Completed', 'Reconciling'],
  ])('`wait` finds a lane that it has no room for %s', ([, others, phase, state]) => {
    const lane = nameOf(9);
    const set = { metadata: { name: 'shop' }, spec, status: statusOf(() => others) };
    expect(set.status.lanes.map(({ name }) => name)).not.toContain(lane);
    const rollout = { metadata: {}, spec: { number: 10, lane, steps: ['dev'] }, status: { phase, steps: [] } };
    expect(awaitedVerdict(set, [rollout], { lane }).state).toBe(state);
  });
});

import { describe, expect, test } from 'vitest';
import { DEPENDS_ON } from '../../src/api/annotations.js';
import { cyclesAmong, roundsOf, vertexOf } from '../../src/rollout/dependencies/graph.js';
import { obstacleOf, statusHindrance } from '../../src/rollout/dependencies/obstacle.js';
import { ago, decisionOn, pipelineOf, startsOn } from './fixture.js';

describe('a dependant', () => {
  const storyOf = (db, more = {}) => ({
    apps: { ...(db && { 'dev-db': db }), 'dev-web': { like: 'old', after: 'dev-db' } },
    records: { dev: 'Progressing' },
    ...more,
  });
  const main = { repoURL: 'https://git.example.test/web', targetRevision: 'main' };
  const webIn = (story, name = 'dev-web') => pipelineOf(story).apps.get(name);

  test('starts once its dependency has passed', () => expect(webIn(storyOf('passed')).request).toBeDefined());

  test.for([
    ['has yet to get the same commit', 'old', 'goes first', 'Waiting'],
    ['is in flight', 'syncing', 'is in flight', 'Waiting'],
    ['is held', 'held', 'has a change that goes first: it is held', 'Waiting'],
    ['does not exist', undefined, 'does not exist', 'Failed'],
    ['has failed', 'failed', 'has failed', 'Failed'],
    ['has relapsed', 'relapsed', 'has failed (Degraded)', 'Failed'],
    ['has just turned Degraded', 'shaky', 'is Degraded', 'Failed'],
  ])('waits for one that %s', ([, db, words, atDeadline]) => {
    const { request, reason, message, flags } = webIn(storyOf(db, { stuckFor: 599 }));
    expect([request, reason, flags.includes('inFlight')]).toEqual([undefined, 'AwaitingDependency', false]);
    expect(message).toContain(`its dependency dev-db ${words}`);
    expect(webIn(storyOf(db, { stuckFor: 600 })).state).toBe(atDeadline);
  });

  test.for([
    ['a later commit', 'v1', true],
    ['an earlier commit that was planned later', 'abc', false],
  ])('goes by commits when its dependency has passed on %s', ([, ancestor, starts]) => {
    const ticket = { digest: 'another', revisions: ['abcdef'], outcome: { state: 'Healthy', at: ago(5) } };
    const { request } = webIn(
      {
        apps: { 'dev-db': { like: 'passed', ticket }, 'prod-web': { like: 'old', after: 'dev-db' } },
        records: { dev: 'Passed', prod: 'Progressing' },
        commands: { pins: [{ ...main, revision: 'v2', ancestors: [ancestor] }] },
      },
      'prod-web',
    );
    expect(request !== undefined).toBe(starts);
  });

  test.for([
    ['one that lists its own as an ancestor', ['v2'], true],
    ['one that is too far from its own to tell', [], false],
  ])('has a dependency on another commit: %s', ([, ancestors, starts]) => {
    const ticket = { digest: 'another', revisions: ['abcdef'], outcome: { state: 'Healthy', at: ago(5) } };
    const pipeline = pipelineOf({
      apps: { 'dev-db': { like: 'passed', ticket } },
      records: { dev: 'Passed' },
      commands: { pins: [{ ...main, revision: 'abcdef', ancestors }] },
    });
    const prerequisites = [{ name: 'dev-db', digest: 'needed', after: 0 }];
    const dependant = { step: 'prod', outdated: false, prerequisites, pins: [{ ...main, revision: 'v2' }] };
    expect(obstacleOf(pipeline.observed.dependencyNamed('dev-db', 'web'), dependant) === undefined).toBe(starts);
  });

  test.for([
    ['argoproj.io', -1, true],
    ['argoproj.io', 0, true],
    ['argoproj.io', 1, true],
    ['argoproj.io', 2, undefined],
    ['fleetstep.dev', 0, undefined],
  ])(
    'has a Healthy dependency of %s without a ticket, compared %i s after its sync: asks again, %s',
    ([group, after, asks]) => {
      const spec = { destination: {}, source: main };
      const status = {
        health: { status: 'Healthy' },
        sync: { status: 'Synced', comparedTo: spec },
        operationState: { phase: 'Succeeded', finishedAt: ago(10) },
        reconciledAt: ago(10 - after),
      };
      expect(statusHindrance({ apiVersion: `${group}/v1alpha1`, spec, status }, undefined)?.unseen).toBe(asks);
    },
  );

  test('leaves the only slot to another', () => {
    const story = storyOf(undefined, { dev: { maxUpdate: 1 } });
    const starts = JSON.stringify(startsOn({ ...story, apps: { ...story.apps, 'dev-worker': 'old' } }));
    expect([starts.includes('dev-worker'), starts.includes('dev-web')]).toEqual([true, false]);
  });

  test('fails its step at the deadline', () => {
    const { waits } = decisionOn(storyOf(undefined, { stuckFor: 600 }));
    expect(waits.get('dev')).toMatchObject({ reason: 'BudgetExceeded', message: expect.stringContaining('dev-db') });
  });

  test.for([
    ['does not wait for a step that is bypassed', 'dev-db', false],
    ['still waits for its own step', 'prod-db', true],
  ])('that is promoted %s', ([, after, waits]) => {
    const { apps } = pipelineOf({
      apps: { [after]: 'failed', 'prod-web': { like: 'old', after } },
      records: { dev: 'Failed', prod: 'Progressing' },
      commands: { promotions: [{ step: 'prod' }] },
    });
    expect(apps.get('prod-web').request === undefined).toBe(waits);
  });
});

describe('the order', () => {
  const steps = ['dev', 'prod'].map((name) => ({
    name,
    matchExpressions: [{ key: 'env', operator: 'In', values: [name] }],
  }));
  const set = {
    metadata: { name: 'shop' },
    spec: { strategy: { type: 'RollingSync', rollingSync: { lanes: { by: 'service' }, steps } } },
  };
  /** `dev-cart` is in step dev of lane cart, and `a` in no set. */
  const verticesOf = (dependencies) =>
    Object.entries(dependencies).map(([name, after]) => {
      const [env, service] = name.split('-');
      return vertexOf(service && set, { name, labels: { env, service }, annotations: { [DEPENDS_ON]: after } });
    });

  test.for([
    ['one that depends on itself', { a: 'a' }, ['a → a']],
    ['a ring, and not what hangs on it', { a: 'b', b: 'c', c: 'a', d: 'a' }, ['a → b → c → a']],
    ['a diamond', { a: 'b, c', b: 'd', c: 'd', d: 'unknown' }, []],
    ['dev on prod', { 'dev-x': 'prod-x', 'prod-x': '' }, ['dev-x → prod-x → step dev → dev-x']],
    ['dev on the prod of another lane', { 'dev-x': 'prod-y', 'dev-y': '', 'prod-y': '' }, []],
    [
      "two lanes, each on the other's prod",
      { 'dev-x': 'prod-y', 'dev-y': 'prod-x', 'prod-x': '', 'prod-y': '' },
      ['dev-x → prod-y → step dev → dev-y → prod-x → step dev → dev-x'],
    ],
  ])('has these cycles for %s', ([, dependencies, paths]) =>
    expect(cyclesAmong(verticesOf(dependencies)).map(({ path }) => path)).toEqual(paths),
  );

  test('counts steps as well as dependencies', () =>
    expect(roundsOf(verticesOf({ 'dev-x': 'a', 'prod-x': 'a', a: '', alone: '' }))).toEqual([
      ['a'],
      ['dev-x'],
      ['prod-x'],
    ]));

  test('of a ring of 20,000 is refused in one short line', () => {
    const ring = Array.from({ length: 20_000 }, (_, index) => [`a${index}`, `a${(index + 1) % 20_000}`]);
    const [{ path, dependants }] = cyclesAmong(verticesOf(Object.fromEntries(ring)));
    expect([path, dependants.length]).toEqual([expect.stringMatching(/^a0 → a1 .{0,60} … → a0$/), 20_000]);
  });
});

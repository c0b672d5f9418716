import { expect } from 'vitest';
import { APPLICATION_SETS, APPLICATIONS, ROLLOUTS, STRATEGIES } from '../../src/api/resources.js';
import { MAX_COMMAND_BYTES } from '../../src/api/rollout.js';
import { test } from '../support/fixture.js';

const application = {
  project: 'default',
  destination: { name: 'in-cluster' },
  source: { repoURL: 'https://git.test/a' },
};

function create(t, resource, fields, options = { dryRun: true }) {
  const metadata = { namespace: t.namespace, name: 'a' };
  return t.api.create(
    resource,
    { apiVersion: 'fleetstep.dev/v1alpha1', kind: resource.kind, metadata, ...fields },
    options,
  );
}

const setWith = (steps, more = {}) => ({
  spec: {
    generators: [{ list: { elements: [] } }],
    template: { metadata: { name: 'a' }, spec: application },
    strategy: { type: 'RollingSync', rollingSync: { steps } },
    ...more,
  },
});

const window = (schedule) => ({ windows: [{ kind: 'allow', schedule, duration: '8h' }] });
const [http, prometheus] = [{ url: 'https://a.test' }, { address: 'https://a.test', query: 'up' }];

test('the CRDs go in with a plain kubectl apply, and kubectl explains their fields', async ({ t }) => {
  const applied = await t.kubectl(['apply', '--dry-run=server', '-f', 'crds/']);
  expect(applied.match(/server dry run/g)).toHaveLength(5);
  const explain = () => t.kubectl(['explain', 'fset.spec.strategy.rollingSync.steps.soak']);
  await t.eventually(async () => expect(await explain()).toContain('Unbroken health'));
});

test('kubectl get shows the state of an application', async ({ t }) => {
  const status = { sync: { status: 'OutOfSync' }, health: { status: 'Degraded' } };
  await create(t, APPLICATIONS, { spec: application, status }, {});
  expect(await t.kubectl(['get', 'fapp'])).toMatch(/SYNC +HEALTH.*\na +OutOfSync +Degraded/);
});

test('the server refuses bad lanes, a bad reference to a strategy, and a promotion without a reason', async ({ t }) => {
  const steps = [{}];
  const set = (strategy) =>
    create(t, APPLICATION_SETS, setWith(steps, { strategy: { type: 'RollingSync', ...strategy } }));
  for (const [lanes, message] of [
    [{ by: 'not a key' }, /lanes.by.*must be the key of a label/],
    [{ by: 'a/b/c' }, /must be the key of a label/],
    [{ maxConcurrent: 2 }, /lanes.by: Required/],
    [{ by: 'service', maxConcurrent: 0 }, /maxConcurrent/],
    [{ by: 'service', maxConcurrent: '2' }, /maxConcurrent/],
  ]) {
    await expect(set({ rollingSync: { steps, lanes } })).rejects.toThrow(message);
    await expect(create(t, STRATEGIES, { spec: { steps, lanes } })).rejects.toThrow(message);
  }
  await expect(set({ ref: 'standard', rollingSync: { steps } })).rejects.toThrow('either ref or rollingSync');
  await expect(set({ ref: 'other/standard' })).rejects.toThrow("in the set's own namespace");
  await expect(create(t, STRATEGIES, { spec: { steps: [] } })).rejects.toThrow('at least one entry');
  await expect(create(t, STRATEGIES, { spec: { steps: [{ soak: 'long' }] } })).rejects.toThrow('must be a duration');
  const rollout = { format: 1, set: 'a', number: 1, steps: [], plan: { format: 1, digest: 'd' } };
  await expect(create(t, ROLLOUTS, { spec: { ...rollout, promotions: [{ step: 'a', by: 'b' }] } })).rejects.toThrow(
    'reason: Required',
  );

  await set({ ref: 'standard.v2' });
  await create(t, STRATEGIES, { spec: { steps, lanes: { by: 'example.com/Team_1', maxConcurrent: 3 } } }, {});
  expect(await t.kubectl(['get', 'fstrat'])).toMatch(/LANES BY.*\na +example.com\/Team_1/);
});

test('the server refuses a bad step, and says why', async ({ t }) => {
  const cases = [
    [[{ soak: '10 minutes' }], /soak.*must be a duration/],
    [[{ progressDeadline: '600' }], /progressDeadline.*must be a duration/],
    [[{ maxFailures: '101%' }], /maxFailures/],
    [[{ maxFailures: -1 }], /maxFailures/],
    [[{ maxUpdate: 'half' }], /maxUpdate/],
    [[window('0 9 * *')], /five cron fields/],
    [[{ name: 'a' }, {}, { name: 'a' }], /step names must be unique/],
    [[{ checks: [{ name: 'a' }] }], /exactly one of prometheus and http/],
    [[{ checks: [{ name: 'a', http, prometheus }] }], /exactly one of prometheus and http/],
    [
      [
        {
          checks: [
            { name: 'a', http },
            { name: 'a', http },
          ],
        },
      ],
      /check names must be unique/,
    ],
  ];
  for (const [steps, cause] of cases) await expect(create(t, APPLICATION_SETS, setWith(steps))).rejects.toThrow(cause);
  const guard = setWith([], { syncPolicy: { deletionGuard: { max: '200%' } } });
  await expect(create(t, APPLICATION_SETS, guard)).rejects.toThrow('a percentage up to 100%');
});

test("the server takes good steps, and Argo CD's own values of maxUpdate", async ({ t }) => {
  const set = setWith([
    ...[0, 3, '25%', '150%', -1].map((maxUpdate) => ({ maxUpdate })),
    {
      name: 'a',
      soak: '1h30m',
      maxFailures: '10%',
      checks: [
        { name: 'a', http },
        { name: 'b', prometheus },
      ],
    },
    ...['0 9 * * MON-THU', '5/15 0,12 ? * *', '@daily'].map(window),
  ]);
  expect((await create(t, APPLICATION_SETS, set)).spec).toEqual(set.spec);
});

test('an unknown field of a set or an application is kept, for the controller to report', async ({ t }) => {
  const spec = { ...application, later: 1, source: { repoURL: 'x', helm: { valueFile: 'typo' } } };
  const generators = [{ later: {} }, { matrix: { generators: [{ git: { repoURL: 'x', file: [] } }] } }];
  const set = setWith([{ aproval: true }], { generators, template: { metadata: {}, spec } });
  expect((await create(t, APPLICATION_SETS, set)).spec).toEqual(set.spec);
  expect((await create(t, APPLICATIONS, { spec })).spec).toEqual(spec);
});

test("a Rollout's identity and plan cannot change, but its approvals can", async ({ t }) => {
  const spec = {
    format: 1,
    set: 'a',
    number: 2,
    steps: ['prod'],
    restores: 1,
    plan: { format: 1, digest: 'x', inline: '{}' },
  };
  const { metadata } = await create(t, ROLLOUTS, { spec }, {});
  const patch = (change) => t.api.patch(ROLLOUTS, metadata, { merge: { spec: change } });
  const changes = [
    { format: 2 },
    { set: 'b' },
    { number: 3 },
    { steps: [] },
    { restores: 0 },
    { restores: null },
    { supersedes: true },
    { plan: { inline: '[]' } },
  ];
  for (const change of changes) await expect(patch(change)).rejects.toThrow('is immutable');
  expect((await patch({ approvals: [{ step: 'prod', by: 'admin' }] })).spec.approvals).toHaveLength(1);
});

test('a Rollout takes 100 ordinary skips, and no commands that would take more than their share of it', async ({
  t,
}) => {
  const base = { format: 1, set: 'a', number: 1, steps: ['prod'], plan: { format: 1, digest: 'x', inline: '{}' } };
  const attempt = (commands) => create(t, ROLLOUTS, { spec: { ...base, ...commands } });
  const entries = (length: number, fields) =>
    Array.from({ length }, () => ({ by: 'ada@example.test', at: '2030-01-01T00:00:00Z', ...fields }));
  await attempt({ skips: entries(100, { application: 'shop-eu-west-1', reason: 'The cluster is "down" today' }) });

  const subjects = {
    approvals: { step: 'prod' },
    expedites: { step: 'prod', soak: '1h'.repeat(16), ignoreWindows: false },
    skips: { application: 'a' },
  };
  for (const letter of ['x', '語', '\u0001', '\\']) {
    const fields = (list: string) => ({ ...subjects[list], reason: letter.repeat(512) });
    for (const list of Object.keys(subjects)) {
      const tooMany = Math.ceil(MAX_COMMAND_BYTES / Buffer.byteLength(JSON.stringify(entries(1, fields(list)))));
      await expect(attempt({ [list]: entries(tooMany, fields(list)) })).rejects.toThrow('32 KiB together');
    }
  }
});

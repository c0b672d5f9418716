import { expect } from 'vitest';
import { APPLICATION_SETS, APPLICATIONS, CONFIG_MAPS, LEASES } from '../../src/api/resources.js';
import { shardHolderOf } from '../../src/controller/process/sharding/leases.js';
import { shardOf } from '../../src/controller/process/sharding/shards.js';
import { configMap, job, SYNCED_AND_HEALTHY, test } from '../support/engine.js';
import { samplesOf } from '../support/metrics.js';

const SOLE = ['--leader-elect'];
const SHARING = [...SOLE, '--share-clusters'];

/** The sum of a metric's series, for each replica. */
const figures = (replicas, metric: string) =>
  Promise.all(
    replicas.map(async (replica) =>
      samplesOf(await replica.metrics()).reduce((sum, { name, value }) => sum + (name === metric ? value : 0), 0),
    ),
  );

const applying =
  (name: string) =>
  ({ path, body, write }) =>
    write && path.includes(`/${name}?`) && !path.includes('dryRun') && body.startsWith('{');

/** Proxies in front of the one API server, each a cluster in a shard of its own. */
async function addClusters(t, count: number) {
  const byShard = new Map();
  while (byShard.size < count) {
    const proxy = await t.startProxy();
    byShard.set(shardOf(proxy.access.server), proxy);
  }
  const clusters = [...byShard].map(([shard, proxy], index) => ({ name: `edge-${index}`, shard, proxy }));
  for (const { name, proxy } of clusters) await t.addCluster(name, proxy.access);
  return clusters;
}

const setOf = (t, name: string, elements: object[], strategy?: object) => ({
  apiVersion: 'fleetstep.dev/v1alpha1',
  kind: 'ApplicationSet',
  metadata: { name, namespace: t.namespace },
  spec: {
    generators: [{ list: { elements } }],
    strategy,
    template: {
      metadata: { name: '{{app}}' },
      spec: {
        project: 'default',
        source: { repoURL: t.repo.url, targetRevision: 'main', path: '{{app}}' },
        destination: { name: '{{cluster}}', namespace: t.namespace },
        syncPolicy: { automated: {} },
      },
    },
  },
});

const folders = (names: string[], objectsOf: (name: string) => object[]) =>
  Object.fromEntries(
    names.map((name) => [
      `${name}/all.yaml`,
      objectsOf(name)
        .map((object) => `---\n${JSON.stringify(object)}\n`)
        .join(''),
    ]),
  );

async function announcePush(t, replica) {
  const body = JSON.stringify({ ref: 'refs/heads/main', repository: { html_url: t.repo.url, default_branch: 'main' } });
  const headers = { 'x-github-event': 'push' };
  expect((await fetch(`${replica.url}/api/webhook`, { method: 'POST', headers, body })).status).toBeLessThan(300);
}

test.concurrent(
  'three processes share six clusters, and when one is killed mid-sync no hook runs twice',
  async ({ t }) => {
    const clusters = await addClusters(t, 6);
    const names = clusters.map(({ name }) => name);
    await t.repo.commit(folders(names, (name) => [configMap(name, { version: '1' })]));
    const strategy = { type: 'RollingSync', rollingSync: { steps: [{ name: 'all', matchExpressions: [] }] } };
    const elements = names.map((name) => ({ app: name, cluster: name }));
    await t.api.create(APPLICATION_SETS, setOf(t, 'shop', elements, strategy));
    const args = [...SHARING, '--poll-interval=1h'];
    const leader = await t.startController({ args });
    for (const name of names) await t.until(SYNCED_AND_HEALTHY, name);

    const others = await Promise.all([t.startController({ args }), t.startController({ args })]);
    const replicas = [leader, ...others];
    await t.eventually(async () => expect(await figures(replicas, 'fleetstep_engine_clusters')).toEqual([2, 2, 2]));
    expect(await figures(replicas, 'fleetstep_engine_applications')).toEqual([2, 2, 2]);
    expect(await figures(replicas, 'fleetstep_leader')).toEqual([1, 0, 0]);
    const lease = await t.api.get(LEASES, { namespace: t.namespace, name: 'fleetstep-engine-0' });
    const doomed = clusters.filter(({ shard }) => shardHolderOf(lease).shards.has(shard));

    // It dies with one hook made but not recorded, and another run and deleted while its operation is still open.
    const cuts = [
      doomed[0].proxy.holdReply(applying(`${doomed[0].name}-migrate`), { times: 1 }),
      doomed[1].proxy.holdReply({ method: 'DELETE', path: `${doomed[1].name}-migrate` }, { times: 1 }),
    ];
    const hook = (name, type) => job(name, 'job:v2', { hook: type, 'hook-delete-policy': 'HookSucceeded' });
    const revision = await t.repo.commit(
      folders(names, (name) => [
        hook(`${name}-migrate`, 'PreSync'),
        configMap(name, { version: '2' }),
        hook(`${name}-smoke`, 'PostSync'),
      ]),
    );
    await announcePush(t, others[0]);
    await Promise.all(cuts.map(({ reached }) => reached));
    await leader.kill();

    expect(await t.fleetstep(['wait', 'shop', '--revision', revision, '--timeout', '90s'])).toMatchObject({ code: 0 });
    for (const { name, proxy } of clusters) {
      const runs = ['migrate', 'smoke'].map((hook) => proxy.writes.filter(applying(`${name}-${hook}`)).length);
      expect([name, ...runs, (await t.live(CONFIG_MAPS, name)).data]).toEqual([name, 1, 1, { version: '2' }]);
    }
    const ended = (replica) => replica.logs().filter(({ msg }) => msg === 'operation ended');
    expect(others.map((replica) => ended(replica).length)).toEqual([3, 3]);
    expect(await figures(others, 'fleetstep_engine_clusters')).toEqual([3, 3]);
    expect((await t.api.list(LEASES, { namespace: t.namespace })).items).toHaveLength(4);
  },
);

test.concurrent('an upgrade to sharing and back never gives a cluster two writers', async ({ t }) => {
  const [{ name, proxy: cluster }] = await addClusters(t, 1);
  await t.push([configMap('app', { version: '1' })]);
  await t.create({ destination: { server: null, name }, syncPolicy: { automated: {} } });
  const old = await t.startController({ args: SOLE });
  await t.until(SYNCED_AND_HEALTHY);

  const home = await t.startProxy();
  home.refuse({ path: '/leases/fleetstep?', write: true }, 409);
  const sharer = await t.startController({ args: SHARING, kubeconfig: home.kubeconfig });
  await t.eventually(() => home.writes.filter(({ body }) => body.includes('fleetstep.dev/deal')).length > 1);
  expect(await figures([old, sharer], 'fleetstep_engine_shards')).toEqual([1024, 0]);
  expect(await old.stop()).toBe(0);

  const write = cluster.hold(applying('app'));
  await t.push([configMap('app', { version: '2' })]);
  await announcePush(t, sharer);
  await write.reached;
  const sole = await t.startController({ args: SOLE, waitFor: '/healthz' });
  await t.eventually(async () => expect(await figures([sharer], 'fleetstep_engine_shards')).toEqual([1]));
  expect(await (await fetch(`${sole.url}/readyz`)).text()).toContain('to hand them over');
  expect(await figures([sole], 'fleetstep_engine_clusters')).toEqual([0]);

  write.clear();
  await t.eventually(async () => expect(await figures([sharer, sole], 'fleetstep_engine_clusters')).toEqual([0, 1]));
  await t.until({ status: { sync: { revision: await t.repo.head() }, operationState: { phase: 'Succeeded' } } });
  expect(write.hits).toHaveLength(1);
});

test.concurrent('an application has one owner while its destination is unknown, appears and changes', async ({ t }) => {
  const [proxy] = [await t.startProxy()];
  const replicas = await Promise.all([1, 2].map(() => t.startController({ args: [...SHARING, '--poll-interval=1h'] })));
  const held = async () => {
    const { items } = await t.api.list(LEASES, { namespace: t.namespace });
    return items.flatMap((lease) => shardHolderOf(lease)?.shards ?? []);
  };
  await t.eventually(async () => Math.min(...(await figures(replicas, 'fleetstep_engine_shards'))) > 400);
  const hands = await held();
  const together = (a, b) => hands.some((shards) => shards.has(shardOf(a)) && shards.has(shardOf(b)));
  const name = Array.from({ length: 64 }, (_, index) => `edge-${index}`).find(
    (one) => !together(one, proxy.access.server),
  );
  const owners = (expected?) =>
    t.eventually(async () => {
      const counts = await figures(replicas, 'fleetstep_engine_applications');
      expect(expected ? counts : counts.toSorted()).toEqual(expected ?? [0, 1]);
      return counts;
    });

  await t.push([configMap('app', { version: '1' })]);
  await t.create({ destination: { server: null, name }, syncPolicy: { automated: {} } });
  await t.until({ status: { conditions: [{ message: expect.stringContaining('unknown cluster') }] } });
  const first = await owners();
  await t.addCluster(name, proxy.access);
  await t.until(SYNCED_AND_HEALTHY);
  await owners(first.toReversed());

  await t.push([configMap('app', { version: '2' })]);
  await announcePush(t, replicas[first.indexOf(1)]);
  await t.eventually(async () => expect((await t.live(CONFIG_MAPS, 'app')).data).toEqual({ version: '2' }));

  await t.patch({ spec: { destination: { name: 'in-cluster' } } });
  await t.until({ status: { sync: { status: 'Synced', comparedTo: { destination: { name: 'in-cluster' } } } } });
  await owners();
  await t.eventually(async () => expect((await figures(replicas, 'fleetstep_engine_clusters')).sort()).toEqual([0, 1]));
});

test.concurrent('a replica whose watch lags does not repeat a hook of a cluster that it takes over', async ({ t }) => {
  const [{ name, proxy: cluster }] = await addClusters(t, 1);
  await t.push([
    job('migrate', 'job:v1', { hook: 'PreSync', 'hook-delete-policy': 'HookSucceeded' }),
    configMap('app'),
  ]);
  await t.create({ destination: { server: null, name } });
  const first = await t.startController({ args: SHARING });
  await t.until({ status: { sync: { status: 'OutOfSync' } } });
  const creation = cluster.hold(applying('migrate'), { times: 1 });
  await t.start();
  await creation.reached;

  const home = await t.startProxy();
  home.silence({ path: '/applications?', watch: true });
  await t.startController({ args: SHARING, kubeconfig: home.kubeconfig });
  creation.clear();
  expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
  const before = cluster.requests.length;
  await first.stop();
  await t.eventually(() => cluster.requests.slice(before).some(({ path }) => path.includes('/configmaps?')));
  await t.edit(CONFIG_MAPS, 'app', { data: { key: 'drifted' } });
  await t.until({ status: { sync: { status: 'OutOfSync' } } });
  expect(cluster.writes.filter(applying('migrate'))).toHaveLength(1);
});

test.concurrent(
  'a replica that cannot renew its own Lease exits 1, and sharing is refused where it cannot work',
  async ({ t }) => {
    const home = await t.startProxy();
    const replica = await t.startController({ args: SHARING, kubeconfig: home.kubeconfig });
    home.refuse({ path: '/leases/fleetstep-engine-0', write: true }, 500);
    for (const [flag, need] of [
      ['--engine=argocd', '--engine builtin'],
      ['--leader-elect=false', '--leader-elect'],
    ]) {
      const { code, stderr } = await t.fleetstep(['controller', '--share-clusters', flag]);
      expect([code, stderr]).toEqual([1, expect.stringContaining(`--share-clusters needs ${need}`)]);
    }
    expect(await replica.process.exited).toBe(1);
    expect(replica.logs().at(-1).msg).toBe(
      `lost the Lease ${t.namespace}/fleetstep-engine-0: it could not be renewed for 10s`,
    );
  },
);

test("a small set is served early among a huge one's applications, on the same cluster and repository", async ({
  t,
}) => {
  const [{ name: cluster, proxy }] = await addClusters(t, 1);
  const huge = Array.from({ length: 200 }, (_, index) => `huge-${index}`);
  await t.repo.commit(folders([...huge, 'small'], (name) => [configMap(name)]));
  const outage = proxy.hold('/version');
  await t.startController({ args: ['--cluster-concurrency=2'] });
  for (const [name, apps] of Object.entries({ huge, small: ['small'] })) {
    await t.api.create(
      APPLICATION_SETS,
      setOf(
        t,
        name,
        apps.map((app) => ({ app, cluster })),
      ),
    );
    await t.eventually(async () => expect(await t.names(APPLICATIONS)).toEqual(expect.arrayContaining(apps)));
  }
  outage.clear();
  await t.eventually(() => proxy.writes.some(applying('small')));
  const applied = proxy.writes.filter(({ path }) => !path.includes('dryRun'));
  expect(applied.findIndex(applying('small'))).toBeLessThan(32);
});

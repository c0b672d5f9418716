import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { SECRETS } from '../../src/api/resources.js';
import { replacePace } from '../../src/lib/concurrency/turns.js';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { LargeSetServer, SERVICES, SET } from '../support/large-set-server.js';
import { LargeSet } from '../support/large-set.js';
import { clusterSecret } from '../support/launchers/clusters.js';
import { startGitServer } from '../support/launchers/git-server.js';

let git, cache;
beforeAll(async () => ([git, cache] = await Promise.all([startGitServer(), scratchFolder('large-set')])));
afterAll(() => Promise.all([git.stop(), cache.remove()]));

async function open(size: number) {
  const repository = await git.createRepository(`of-${size}`);
  const manifest = (name, version) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { version } });
  const commit = (version: string) =>
    repository.commit(
      Object.fromEntries(SERVICES.map((name) => [`${name}/all.json`, JSON.stringify(manifest(name, version))])),
    );
  const server = new LargeSetServer(size, repository.url);
  return { commit, server, fleet: new LargeSet(server.api, cache.path) };
}

test('no reconcile waits for the sources of a newcomer', async () => {
  const { commit, server, fleet } = await open(200);
  const hung = { revision: undefined, asked: 0 };
  const withSources = (sources) => ({
    ...sources,
    inputs(application, revisions) {
      if (revisions[0] !== hung.revision) return sources.inputs(application, revisions);
      hung.asked += 1;
      return new Promise(() => {});
    },
  });
  await commit('v1');
  const controller = fleet.startController({ connectCluster: server.connectCluster, withSources });
  onTestFinished(controller.stop);
  await fleet.ready();
  const released = await commit('v2');
  await fleet.refresh();
  await fleet.ready();

  hung.revision = released;
  await commit('v3');
  const access = { server: 'https://new.example.test', token: 'token' };
  server.server.create(
    SECRETS,
    clusterSecret(access, { name: 'new', namespace: SET.namespace, labels: { env: 'dev' } }),
  );
  await fleet.until(() => hung.asked > 0);
  await fleet.rollBack();
  expect((await fleet.newestRollout()).spec).toMatchObject({ number: 3, restores: 1 });
});

/** `npm run ceiling` measures the stalls. Here each look-up in the cache and each read of a source counts as work. */
test('a large set is generated, planned and assessed in short stretches', async () => {
  const { commit, fleet } = await open(2000);
  const work = { now: 0, most: 0, all: 0 };
  const counted =
    (call) =>
    (...args) => {
      work.most = Math.max(work.most, (work.now += 1));
      work.all += 1;
      return call(...args);
    };
  let turn;
  const tick = () => {
    work.now = 0;
    turn = setImmediate(tick);
  };
  tick();
  onTestFinished(() => clearImmediate(turn));
  onTestFinished(replacePace(() => (work.now < 100 ? undefined : new Promise(setImmediate))));

  await commit('v1');
  const { context, stop } = fleet.startController({
    withSources: (sources) => ({ ...sources, inputs: counted(sources.inputs) }),
  });
  onTestFinished(stop);
  context.applications.get = counted(context.applications.get.bind(context.applications));
  await fleet.refresh();
  await commit('v2');
  await fleet.refresh();
  expect((await fleet.set()).status.rollout).toBe(2);
  expect(work.all).toBeGreaterThan(4 * 2000);
  expect(work.most).toBeLessThan(500);
});

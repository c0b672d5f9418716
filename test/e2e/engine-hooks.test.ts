import { describe, expect } from 'vitest';
import { RESOURCES_FINALIZER } from '../../src/api/annotations.js';
import { APPLICATIONS, CONFIG_MAPS } from '../../src/api/resources.js';
import { HOOK_FINALIZER } from '../../src/sync/hooks.js';
import { MANAGED, TRACKING_ID } from '../../src/sync/tracking.js';
import {
  configMap,
  deployment,
  DEPLOYMENTS,
  job,
  JOBS,
  SYNCED_AND_HEALTHY,
  test,
  withCondition,
} from '../support/engine.js';
import type { FaultProxy } from '../support/fault-proxy.js';

/** What was really applied or deleted, in order. */
function changes({ writes }: FaultProxy): string[] {
  const real = writes.filter(
    ({ path, method, body }) => !/dryRun|applications|events/.test(path + (method === 'DELETE' ? body : '')),
  );
  return real
    .filter(({ body }) => !body.startsWith('['))
    .map(({ method, path }) => `${method === 'DELETE' ? '-' : ''}${path.split('?')[0]!.split('/').at(-1)}`);
}

const TERMINATE = { status: { operationState: { phase: 'Terminating' } } };

describe.concurrent('hooks and waves', () => {
  test("run by phase, wave and kind, with Helm's annotations and generated names", async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    const generated = job('', 'job:v1', { hook: 'PostSync', 'hook-delete-policy': 'HookSucceeded' });
    const revision = await t.push([
      { ...generated, metadata: { generateName: 'smoke-', annotations: generated.metadata.annotations } },
      configMap('late', {}, { 'sync-wave': '1' }),
      deployment('web'),
      configMap('settings'),
      job('second', 'job:v1', { 'helm.sh/hook': 'pre-install,pre-upgrade', 'helm.sh/hook-weight': '5' }),
      configMap('first', {}, { hook: 'PreSync' }),
      job('alarm', 'job:v1', { hook: 'SyncFail' }),
      job('chart-test', 'job:v1', { 'helm.sh/hook': 'test' }),
      configMap('skipped', {}, { hook: 'Skip' }),
    ]);
    await t.create();
    const status = await t.sync();
    const smoke = `smoke-${revision.slice(0, 7)}-postsync-${Date.parse(status.startedAt) / 1000}`;
    expect(status).toMatchObject({ phase: 'Succeeded', ...SYNCED_AND_HEALTHY.status });
    expect(changes(proxy)).toEqual(['first', 'second', 'settings', 'web', 'late', smoke, `-${smoke}`]);
    expect(status.history![0]!.hooks).toEqual([
      'PreSync ConfigMap/first',
      'PreSync Job/second',
      `PostSync Job/${smoke}`,
    ]);
    expect(status.resources!.map(({ name }) => name).sort()).toEqual(['late', 'settings', 'web']);
    expect((await t.read()).metadata.finalizers).toBeUndefined();
  });

  test('F2: the next wave waits for the new Job and the new generation, although no event arrives', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    const release = (tag: string) => [
      job('migrate', `job:${tag}`, { hook: 'PreSync' }),
      deployment('web', `web:${tag}`),
      configMap('late', { tag }, { 'sync-wave': '1' }),
    ];
    await t.push(release('v1'));
    await t.create();
    await t.sync();
    const old = (await t.live(JOBS, 'migrate'))!;

    const [jobs, deployments] = [proxy.silence('/jobs'), proxy.silence('/deployments')];
    await t.push(release('v2-hold'));
    await t.start();
    const { status } = await t.message('Waiting for PreSync hook Job migrate');
    const { uid } = (await t.live(JOBS, 'migrate'))!.metadata;
    expect(uid).not.toBe(old.metadata.uid);
    expect(status!.operationState!.syncResult!.resources).toMatchObject([
      { hookType: 'PreSync', hookPhase: 'Running', uid },
    ]);
    jobs.clear();
    await t.refresh();
    expect((await t.live(DEPLOYMENTS, 'web'))!.metadata.generation).toBe(1);

    await t.setPods('ok', { labelSelector: `batch.kubernetes.io/controller-uid=${uid}` });
    await t.message('Deployment web is Progressing');
    deployments.clear();
    await t.refresh();
    expect(await t.live(CONFIG_MAPS, 'late')).toMatchObject({ data: { tag: 'v1' } });
    await t.eventually(async () => {
      await t.setPods('ok', { labelSelector: 'app=web' });
      expect(await t.live(CONFIG_MAPS, 'late')).toMatchObject({ data: { tag: 'v2-hold' } });
    });
  });

  test("a hook that no operation accounts for is freed, but not a namesake's in another namespace", async ({ t }) => {
    const elsewhere = await t.createNamespace('elsewhere');
    const finalizers = [HOOK_FINALIZER];
    for (const namespace of [elsewhere, t.namespace]) {
      const annotations = { [TRACKING_ID]: `${t.namespace}:batch/Job:${namespace}/left` };
      const metadata = { name: 'left', namespace, finalizers, annotations, labels: { [MANAGED]: 'true' } };
      await t.api.create(JOBS, { ...job('left', 'job:v1-hold'), metadata });
    }
    await t.startEngine();
    await t.push([job('migrate', 'job:v1', { hook: 'PreSync' })], t.namespace);
    await t.create({}, { name: t.namespace });
    await t.eventually(async () => expect((await t.live(JOBS, 'left'))!.metadata.finalizers).toBeUndefined());
    await t.refresh(t.namespace);
    expect((await t.live(JOBS, 'left', elsewhere))!.metadata.finalizers).toEqual(finalizers);
  });

  test('S1: a Job with a zero TTL is read before it goes, and a failure leaves no finalizer', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await t.push([
      job('brief', 'job:v1', { hook: 'PreSync' }, { ttlSecondsAfterFinished: 0 }),
      job('broken', 'job:v1-fail', { hook: 'PostSync' }),
      job('alarm', 'job:v1', { hook: 'SyncFail', 'hook-delete-policy': 'HookFailed' }),
    ]);
    await t.create();
    const late = proxy.silence('/jobs');
    await t.start();
    // The sandbox runs no TTL controller, so the test does its work before the engine has heard of the result.
    await t.eventually(async () => expect(await t.live(JOBS, 'brief')).toHaveProperty('status.completionTime'));
    await t.kubectl(['delete', 'job', 'brief', '--wait=false']);
    late.clear();
    const status = await t.ended();
    expect(status).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/^PostSync hook Job broken failed/),
    });
    expect(status.syncResult!.resources!.map(({ name, hookPhase }) => `${name} ${hookPhase}`)).toEqual([
      'brief Succeeded',
      'broken Failed',
      'alarm Succeeded',
    ]);
    await t.eventually(async () => expect(await t.names(JOBS)).toEqual(['broken']));
    expect([(await t.live(JOBS, 'broken'))!.metadata.finalizers, (await t.read()).metadata.finalizers]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test('a hook that cannot pull its image fails the operation with that reason, and cannot start later', async ({
    t,
  }) => {
    await t.startEngine({ timings: { degradedAfter: 1000 } });
    await t.push([job('migrate', 'job:unpullable', { hook: 'PreSync' }), configMap('one')]);
    await t.create();
    expect(await t.sync()).toMatchObject({
      phase: 'Failed',
      message: 'PreSync hook Job migrate failed: container main cannot pull image job:unpullable (ImagePullBackOff)',
    });
    expect([await t.names(JOBS), await t.names(CONFIG_MAPS)]).toEqual([[], []]);
  });

  test('a retry runs a failed hook again, at the same revision', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    const revision = await t.push([
      job('migrate', 'job:fail', { hook: 'PreSync', 'hook-delete-policy': 'HookSucceeded' }),
    ]);
    await t.create();
    await t.start({ revision: 'main' }, { retry: { limit: 1, backoff: { duration: '1' } } });
    await t.eventually(() => changes(proxy).length > 0);
    await t.push([configMap('fixed')]);
    expect(await t.ended()).toMatchObject({ phase: 'Failed', retryCount: 1, syncResult: { revision } });
    expect(changes(proxy)).toEqual(['migrate', '-migrate', 'migrate']);
    const states = proxy.writes
      .filter(({ method }) => method === 'PUT')
      .map(({ body }) => JSON.parse(body).status.operationState);
    expect(states).toContainEqual(expect.objectContaining({ phase: 'Running', finishedAt: expect.any(String) }));
  });

  test('terminating stops a running hook, and nothing follows', async ({ t }) => {
    await t.startEngine();
    await t.push([
      job('migrate', 'job:hold', { hook: 'PreSync' }),
      job('alarm', 'job:v1', { hook: 'SyncFail' }),
      configMap('one'),
    ]);
    await t.create();
    await t.start({}, { retry: { limit: 3 } });
    await t.message('Job migrate');
    await t.patch(TERMINATE);
    expect(await t.ended()).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/terminated.*Job migrate/),
    });
    expect([await t.names(JOBS), await t.names(CONFIG_MAPS), (await t.read()).operation]).toEqual([[], [], undefined]);
  });

  test('a controller that is killed after any of its writes repeats no hook', async ({ t }) => {
    const hook = (name: string, type: string) =>
      job(name, 'job:v1', { hook: type, 'hook-delete-policy': 'HookSucceeded' });
    await t.push([hook('migrate', 'PreSync'), configMap('one'), hook('smoke', 'PostSync')]);
    await t.create();
    await t.start();
    // Each engine dies with its first new write carried out and unanswered, so together they die at every point.
    const made = new Set<string>();
    const signature = ({ method, path, body }: { method: string; path: string; body: string }) => {
      const { progress, syncResult, phase } = (method === 'PUT' && JSON.parse(body).status.operationState) || {};
      return JSON.stringify(
        progress
          ? [phase, progress.stage, syncResult.resources?.filter((one: object) => 'hookType' in one)]
          : [method, path, body[0]],
      );
    };
    let deaths = 0;
    for (; (await t.read()).operation; deaths += 1) {
      const own = await t.startProxy();
      let last: unknown;
      own.reset((request) => last !== undefined && request !== last);
      const rule = own.holdReply((request) => {
        if (last || !request.write || request.path.includes('dryRun') || made.has(signature(request))) return false;
        made.add(signature(request));
        last = request;
        return true;
      });
      const engine = await t.startEngine({ kubeconfig: own.kubeconfig });
      await rule.reached;
      await own.stop();
      await engine.stop();
    }
    expect(deaths).toBeGreaterThan(10);
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
    const created = (await t.auditedWrites()).filter(
      ({ objectRef, responseStatus, requestURI }) =>
        objectRef.resource === 'jobs' && responseStatus.code === 201 && !requestURI.includes('dryRun'),
    );
    expect(created.map(({ objectRef }) => objectRef.name)).toEqual(['migrate', 'smoke']);
    expect(await t.names(JOBS)).toEqual([]);
  });
});

describe.concurrent('deleting an Application', () => {
  const cascading = { finalizers: [RESOURCES_FINALIZER] };

  test('runs PreDelete hooks, deletes in reverse waves, then runs PostDelete hooks', async ({ t }) => {
    const proxy = await t.startProxy();
    await t.startEngine({ kubeconfig: proxy.kubeconfig });
    await t.push([
      configMap('low', {}, { 'sync-wave': '-1' }),
      configMap('high', {}, { 'sync-wave': '1' }),
      configMap('kept', {}, { 'sync-options': 'Delete=false' }),
      configMap('kept-by-helm', {}, { 'helm.sh/resource-policy': 'keep' }),
      job('drain', 'job:v1', { hook: 'PreDelete' }),
      job('report', 'job:v1', { 'helm.sh/hook': 'post-delete', 'helm.sh/hook-delete-policy': 'hook-succeeded' }),
    ]);
    await t.create({}, { finalizers: [`${RESOURCES_FINALIZER}/background`] });
    await t.sync();
    proxy.writes.length = 0;
    await t.kubectl(['delete', 'fapp', 'app', '--wait=false']);
    await t.eventually(async () => !(await t.live(APPLICATIONS, 'app')));
    expect(changes(proxy)).toEqual(['drain', '-high', '-low', 'report', '-report']);
    expect(await t.names(CONFIG_MAPS)).toEqual(['kept', 'kept-by-helm']);
  });

  test('stops at a failed PreDelete hook, and goes on once it is mended and refreshed', async ({ t }) => {
    await t.startEngine();
    await t.push([configMap('one'), job('drain', 'job:fail', { hook: 'PreDelete' })]);
    await t.create({}, cascading);
    await t.sync();
    await t.kubectl(['delete', 'fapp', 'app', '--wait=false']);
    await t.until(withCondition('DeletionError', 'PreDelete hook Job drain failed'));
    expect(await t.names(CONFIG_MAPS)).toEqual(['one']);
    const targetRevision = await t.push([configMap('one'), job('drain', 'job:v2', { hook: 'PreDelete' })]);
    await t.patch({
      spec: { source: { targetRevision } },
      metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } },
    });
    await t.eventually(async () => !(await t.live(APPLICATIONS, 'app')));
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
  });

  test('waits for a confirmation under Delete=confirm', async ({ t }) => {
    await t.startEngine();
    await t.push([configMap('one')]);
    await t.create({ syncPolicy: { syncOptions: ['Delete=confirm'] } }, cascading);
    await t.sync();
    await t.kubectl(['delete', 'fapp', 'app', '--wait=false']);
    const { metadata } = await t.until({
      status: { deletion: { message: expect.stringContaining('confirm the deletion of ConfigMap one') } },
    });
    await t.patch({
      metadata: { annotations: { 'argocd.argoproj.io/deletion-approved': metadata.deletionTimestamp } },
    });
    await t.eventually(async () => !(await t.live(APPLICATIONS, 'app')));
    expect(await t.names(CONFIG_MAPS)).toEqual([]);
  });

  test('without the finalizer cancels its operation and leaves its objects', async ({ t }) => {
    await t.startEngine();
    await t.push([configMap('one'), job('smoke', 'job:hold', { hook: 'PostSync' })]);
    await t.create();
    await t.start();
    await t.message('Job smoke');
    await t.kubectl(['delete', 'fapp', 'app', '--wait=false']);
    await t.eventually(async () => !(await t.live(APPLICATIONS, 'app')));
    expect([await t.names(CONFIG_MAPS), await t.names(JOBS)]).toEqual([['one'], []]);
  });
});

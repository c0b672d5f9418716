import { connect, createServer } from 'node:net';
import { describe, expect } from 'vitest';
import { REFRESH } from '../../../src/api/annotations.js';
import { CONFIG_MAPS } from '../../../src/api/resources.js';
import { ticketOf } from '../../../src/api/ticket.js';
import { LOOPBACK } from '../../../src/sandbox/ports.js';
import { JOBS } from '../../support/engine.js';
import { ARGO, step, test, type Fleet } from '../../support/fleet.js';

const dev = { members: ['dev'], steps: [step('dev')] };
const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';

const stateOf = async (fleet: Fleet) => (await fleet.application('dev')).status.operationState;
const operationIs = (fleet: Fleet, expected: object) =>
  fleet.t.eventually(async () => expect(await stateOf(fleet)).toMatchObject(expected));
const inSmokeTest = (fleet: Fleet) =>
  operationIs(fleet, { phase: 'Running', message: expect.stringContaining('smoke') });

/** A sync whose hook has a fixed name, and which succeeds while no controller runs. */
async function syncHookUnseen(fleet: Fleet) {
  await fleet.establish(dev);
  await fleet.push('v2', { pods: 'hold', smoke: 'ok' });
  await operationIs(fleet, { phase: 'Running' });
  await fleet.controller.kill();
  await fleet.pods('dev', 'v2');
  await operationIs(fleet, { phase: 'Succeeded' });
}

/** What a reconcile of Argo CD's that was in flight does to a termination. */
const overwriteTermination = (fleet: Fleet) => fleet.patch('dev', { status: { operationState: { phase: 'Running' } } });
const suspendArgo = (fleet: Fleet, suspended: boolean) =>
  fleet.patch('dev', { metadata: { annotations: { [SKIP_RECONCILE]: suspended ? 'true' : null } } });
const mayBeSuspended = { spec: { preservedFields: { annotations: [SKIP_RECONCILE] } } };

describe.concurrent('on Argo CD', () => {
  test("Succeeded beside the last version's Healthy passes nothing", async ({ fleet, t }) => {
    await fleet.establish({ release: { pods: 'ok' }, ...mayBeSuspended, steps: [step('dev'), step('prod')] });
    const proxy = await t.startProxy();
    await fleet.controller.restart({ kubeconfig: proxy.kubeconfig });
    const ticket = proxy.holdReply({ method: 'PUT', path: fleet.full('dev'), body: '"operation"' }, { times: 1 });
    const v2 = await fleet.commit('v2', { pods: 'hold' });
    await fleet.annotate({ 'argocd.argoproj.io/application-set-refresh': 'now' });
    await ticket.reached;
    await fleet.controller.kill();
    await t.eventually(async () =>
      expect((await fleet.application('dev')).status).toMatchObject({
        operationState: { phase: 'Succeeded' },
        sync: { status: 'Synced', revision: v2 },
        health: { status: 'Progressing' },
      }),
    );

    // The race is too short to wait for, so Argo CD is stopped on the status that it has shown in it.
    await suspendArgo(fleet, true);
    await fleet.controller.restart({ kubeconfig: t.kubeconfig });
    await t.eventually(async () => {
      await fleet.patch('dev', { status: { health: { status: 'Healthy' } } });
      expect((await fleet.application('dev')).metadata.annotations[REFRESH]).toBe('normal');
    });
    await fleet.refresh();
    await fleet.memberIs('dev', { status: 'Progressing', message: expect.stringContaining('confirming') });

    await suspendArgo(fleet, false);
    await fleet.memberIs('dev', { status: 'Progressing', message: expect.stringContaining('Progressing') });
    expect(await fleet.versions()).toEqual({ dev: 'v2', prod: 'v1' });
    await fleet.pods('dev', 'v2');
    await fleet.runs({ prod: 'v2' });
  });

  test('Running with finishedAt is a wait between attempts, and two retries are the default', async ({ fleet, t }) => {
    await fleet.establish({ ...dev, application: { syncPolicy: {} } });
    await fleet.push('v2', { smoke: 'hold' });
    await fleet.pods('dev', 'v2', 'fail');
    await operationIs(fleet, { phase: 'Running', finishedAt: expect.any(String), operation: { retry: { limit: 2 } } });
    await fleet.refresh();
    expect((await fleet.ticket('dev')).outcome).toBeUndefined();

    await operationIs(fleet, { retryCount: 1, message: expect.stringMatching(/waiting for completion of hook/) });
    await t.eventually(async () => {
      await fleet.pods('dev', 'v2');
      expect(await fleet.ticket('dev')).toMatchObject({ attempt: 1, outcome: { state: 'Healthy' } });
    });
  });

  test('a self-heal that erases our result neither undoes a pass nor repeats the operation', async ({ fleet, t }) => {
    await fleet.establish(dev);
    const passed = await fleet.ticket('dev');
    await t.api.patch(
      CONFIG_MAPS,
      { namespace: t.namespace, name: fleet.full('dev') },
      { merge: { data: { version: 'edited' } } },
    );
    await fleet.runs({ dev: 'v1' });
    await t.eventually(async () => expect((await stateOf(fleet)).operation.info).toBeUndefined());
    await fleet.refresh();
    await fleet.reaches('Ready');
    expect(await fleet.ticket('dev')).toEqual(passed);

    // Erased before it was judged, the result is found in history.
    await fleet.push('v2', { smoke: 'hold' });
    await inSmokeTest(fleet);
    await fleet.controller.kill();
    await fleet.pods('dev', 'v2');
    await operationIs(fleet, { phase: 'Succeeded' });
    await fleet.syncByHand('dev', { resources: [{ kind: 'ConfigMap', name: fleet.full('dev') }] });
    await fleet.controller.restart();
    await fleet.stepIs('dev', { released: 2 });
    expect(await fleet.ticket('dev')).toMatchObject({ rollout: 2, attempt: 1, outcome: { state: 'Healthy' } });
  });

  test.for([
    ['ok', { state: 'Healthy' }],
    ['fail', { state: 'Failed', reason: 'SyncFailed', message: expect.stringMatching(/hook Job.*smoke.* failed/) }],
  ])('a hook that still runs when its sync has succeeded decides: %s', async ([behavior, outcome], { fleet, t }) => {
    await syncHookUnseen(fleet);

    // What is there when Argo CD has taken the last run's Job for this one.
    const { name } = (await stateOf(fleet)).syncResult.resources.find(({ hookType }) => hookType);
    const address = { namespace: t.namespace, name };
    const ran = await t.api.get(JOBS, address);
    const containers = [{ name: 'main', image: 'example.test/web:v2-hold' }];
    await t.api.delete(JOBS, address, { uid: ran.metadata.uid });
    const labels = { app: fleet.full('dev'), version: 'again' };
    const template = { metadata: { labels }, spec: { restartPolicy: 'Never', containers } };
    const metadata = { ...address, annotations: ran.metadata.annotations };
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { backoffLimit: 0, template } };
    await t.eventually(() => t.api.create(JOBS, job));

    await fleet.controller.restart();
    await fleet.memberIs('dev', { status: 'Progressing', message: expect.stringContaining('has not finished') });
    await fleet.pods('dev', 'again', behavior);
    await t.eventually(async () => expect(await fleet.ticket('dev')).toMatchObject({ rollout: 2, outcome }));
  });

  test('a hook that cannot be read holds its application until it can', async ({ fleet, t }) => {
    await syncHookUnseen(fleet);
    const proxy = await t.startProxy();
    const outage = proxy.refuse({ path: '/jobs/' }, 500);
    await fleet.controller.restart({ kubeconfig: proxy.kubeconfig });
    await fleet.memberIs('dev', { status: 'Progressing', message: expect.stringContaining('hooks cannot be read') });
    outage.clear();
    await fleet.stepIs('dev', { released: 2 });
  });

  test('a hook that Fleetstep has no right to read holds nothing', async ({ fleet, t }) => {
    await syncHookUnseen(fleet);
    const proxy = await t.startProxy();
    const refusal = proxy.refuse({ path: '/jobs/' }, 403);
    await fleet.controller.restart({ kubeconfig: proxy.kubeconfig });
    await fleet.stepIs('dev', { released: 2 });
    expect(refusal.hits).not.toEqual([]);
  });

  test("a person's operation keeps the slot until it ends, and `terminate` outlasts an overwrite", async ({
    fleet,
    t,
  }) => {
    await fleet.establish({ ...dev, ...mayBeSuspended });
    const theirs = await t.repo
      .commit({ 'README.md': 'words' }, 'Branch off')
      .then(() => fleet.commit('v2', { smoke: 'hold' }));
    await fleet.controller.kill();
    await fleet.command('sync', ['--revision', theirs, '--no-wait'], 'dev');
    await inSmokeTest(fleet);
    await fleet.commit('v3');
    await fleet.controller.restart();
    await fleet.memberIs('dev', { status: 'Waiting', reason: 'OperationInTheWay' });
    expect((await fleet.application('dev')).operation.sync.revision).toBe(theirs);

    await suspendArgo(fleet, true);
    const terminating = fleet.command('terminate', [], 'dev');
    await operationIs(fleet, { phase: 'Terminating' });
    await overwriteTermination(fleet);
    await operationIs(fleet, { phase: 'Terminating' });
    await suspendArgo(fleet, false);
    await fleet.patch('dev', { metadata: { annotations: { [REFRESH]: 'normal' } } });
    await terminating;
    await fleet.runs({ dev: 'v3' });
    await fleet.reaches('Ready');
    expect(await fleet.command('sync', [], 'dev')).toContain(`application ${fleet.full('dev')} synced`);
  });

  test('a termination that Argo CD overwrites is written again', async ({ fleet }) => {
    await fleet.establish({ ...dev, ...mayBeSuspended });
    await fleet.push('v2', { smoke: 'hold' });
    await inSmokeTest(fleet);
    await suspendArgo(fleet, true);
    await fleet.command('abort');
    await operationIs(fleet, { phase: 'Terminating' });
    await overwriteTermination(fleet);
    await operationIs(fleet, { phase: 'Terminating' });
    await suspendArgo(fleet, false);
    await operationIs(fleet, { phase: 'Failed', message: expect.stringMatching(/terminated/i) });
  });

  test('an empty render gets no pin and no operation, again after a retry, and a revert mends it', async ({
    fleet,
    t,
  }) => {
    const v1 = await fleet.establish(dev);
    const empty = await fleet.push('v2', { files: { 'dev/all.yaml': '# nothing\n' } });
    await fleet.memberIs('dev', { status: 'Failed', reason: 'EmptyRender' });
    await fleet.reaches('Stalled');
    await fleet.command('retry');
    const application = await t.eventually(async () => {
      const live = await fleet.application('dev');
      expect(ticketOf(live)).toMatchObject({ attempt: 2, outcome: { reason: 'EmptyRender' } });
      return live;
    });
    expect([application.spec.source.targetRevision, application.operation, application.status.history.length]).toEqual([
      v1,
      undefined,
      1,
    ]);
    await t.repo.revert(empty);
    await fleet.refresh();
    await fleet.reaches('Ready');
    expect(await fleet.versions()).toEqual({ dev: 'v1' });
  });

  test('a cluster that Argo CD cannot reach is reported apart, and caught up when it answers', async ({
    fleet,
    t,
    onTestFinished,
  }) => {
    const { access } = t.plane;
    await fleet.addCluster(fleet.full('edge'), { ...access, server: `https://${LOOPBACK}:${ARGO!.sparePort}` });
    const elements = [
      ['dev-a', 'in-cluster'],
      ['dev-b', fleet.full('edge')],
    ].map(([member, cluster]) => ({ member, cluster, env: 'dev' }));
    fleet.members = ['dev-a', 'dev-b'];
    await fleet.commit('v1');
    await fleet.apply({
      steps: [step('dev', { maxFailures: 1 })],
      spec: { generators: [{ list: { elements } }] },
      application: { destination: { name: '{{cluster}}', namespace: t.namespace } },
    });
    await fleet.startController();
    await fleet.stepIs('dev', { phase: 'Passed', failed: 0, unreachable: 1 });

    const relay = createServer((near) => {
      const far = connect(Number(new URL(access.server).port), LOOPBACK);
      near
        .on('error', () => far.destroy())
        .pipe(far)
        .on('error', () => near.destroy())
        .pipe(near);
    }).listen(ARGO!.sparePort, LOOPBACK);
    onTestFinished(() => void relay.close());
    await fleet.insist('dev-b', async () => {
      // In place of Argo CD's periodic refresh, which is minutes away.
      await fleet.patch('dev-b', { metadata: { annotations: { [REFRESH]: 'normal' } } });
      expect(await fleet.versions()).toEqual({ 'dev-a': 'v1', 'dev-b': 'v1' });
    });
    await fleet.reaches('Ready', 'RolloutComplete');
    await fleet.removeCluster(fleet.full('edge'));
  });

  test("a plugin's source is pinned to the whole commit, and rendered by Argo CD alone", async ({ fleet, t }) => {
    fleet.members = ['dev'];
    await fleet.commit('v1');
    const source = { repoURL: t.repo.url, targetRevision: 'main', path: 'dev', plugin: { name: 'absent' } };
    await fleet.apply({ steps: dev.steps, application: { source } });
    await fleet.startController();
    await fleet.memberIs('dev', { status: 'Failed', message: expect.stringMatching(/CMP processing failed/) });
    const elsewhere = await fleet.push('v1', { files: { 'README.md': 'words' } });
    await t.eventually(async () =>
      expect(await fleet.ticket('dev')).toMatchObject({ rollout: 2, revisions: [elsewhere] }),
    );
  });
});

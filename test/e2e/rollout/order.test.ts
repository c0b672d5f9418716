import { describe, expect } from 'vitest';
import { CONFIG_MAPS } from '../../../src/api/resources.js';
import { ARGO, step, test } from '../../support/fleet.js';

describe.concurrent('the order of a rollout', () => {
  test("R1: prod waits for dev's proof on the new commit, however green dev was before", async ({ fleet }) => {
    const v1 = await fleet.establish({ release: { pods: 'ok' } });
    const v2 = await fleet.push('v2', { pods: 'hold' });
    await fleet.memberIs('dev', { status: 'Progressing', targetRevisions: [v2] });
    await fleet.memberIs('prod', { status: 'Waiting', reason: 'AwaitingEarlierStep' });
    await fleet.runs({ dev: 'v2', prod: 'v1' });
    expect((await fleet.application('prod')).spec.source.targetRevision).toBe(v1);
    expect((await fleet.application('dev')).spec.syncPolicy.automated.enabled).toBe(false);

    await fleet.pods('dev', 'v2');
    await fleet.pods('prod', 'v2');
    await fleet.reaches('Ready', 'RolloutComplete');
    const { spec } = await fleet.application('prod');
    expect(spec.source.targetRevision).toBe(v2);
    expect(spec.syncPolicy.automated).toEqual({ prune: true, selfHeal: true });
  });

  test('R2: under a cap of 1, a controller killed between claim and ticket still starts one at a time', async ({
    fleet,
    t,
  }) => {
    const proxy = await t.startProxy();
    await fleet.establish({
      members: ['dev-a', 'dev-b'],
      steps: [step('dev', { maxUpdate: 1 })],
      controller: { kubeconfig: proxy.kubeconfig },
    });
    const lateTicket = proxy.holdReply({ method: 'PUT', path: fleet.full('dev-a'), body: '"operation"' }, { times: 1 });
    await fleet.commit('v2', { pods: 'hold' });
    await fleet.annotate({ 'argocd.argoproj.io/application-set-refresh': 'now' });
    await lateTicket.reached;
    expect((await fleet.rollout(2)).status.steps[0].claims).toEqual([fleet.full('dev-a')]);
    await fleet.crash();

    await fleet.stepIs('dev', { rollout: 2, progressing: 1, waiting: 1 });
    await fleet.runs({ 'dev-a': 'v2', 'dev-b': 'v1' });
    await fleet.pods('dev-a', 'v2');
    await fleet.pods('dev-b', 'v2');
    await fleet.reaches('Ready');
    expect(await fleet.ticket('dev-a')).toMatchObject({ rollout: 2, attempt: 1 });
    expect((await fleet.application('dev-a')).status.history).toHaveLength(2);
  });

  test('R3: a second commit leaves the first to finish, and starts at step 1 while prod rolls the first', async ({
    fleet,
  }) => {
    await fleet.establish();
    const v2 = await fleet.push('v2', { pods: 'hold' });
    const v3 = await fleet.push('v3', { pods: 'hold' });
    await fleet.runs({ dev: 'v2', prod: 'v1' });
    expect(await fleet.ticket('dev')).toMatchObject({ rollout: 2, revisions: [v2] });

    await fleet.pods('dev', 'v2');
    await fleet.runs({ dev: 'v3', prod: 'v2' });
    for (const [member, version] of [
      ['prod', 'v2'],
      ['dev', 'v3'],
      ['prod', 'v3'],
    ])
      await fleet.pods(member, version);
    await fleet.reaches('Ready');
    expect((await fleet.application('prod')).status.history.slice(1).map(({ revision }) => revision)).toEqual([v2, v3]);
  });

  test('R8: a change to the template alone reaches prod at its turn, and a new label needs no operation', async ({
    fleet,
  }) => {
    await fleet.establish({ steps: [step('dev'), step('prod', { approval: true })] });
    await fleet.apply({ application: { info: [{ name: 'owner', value: 'shop' }] }, labels: { team: 'shop' } });
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });
    expect((await fleet.application('dev')).spec.info).toHaveLength(1);
    const waiting = await fleet.application('prod');
    expect(waiting.spec.info).toBeUndefined();
    expect(waiting.metadata.labels.team).toBe('shop');
    expect(waiting.status.history).toHaveLength(1);

    await fleet.command('approve');
    await fleet.reaches('Ready');
    expect((await fleet.application('prod')).spec.info).toHaveLength(1);
  });

  test('a Git revert undoes a half-applied release, and touches nothing else', async ({ fleet, t }) => {
    const v1 = await fleet.establish({
      members: ['dev-a', 'dev-b', 'prod'],
      steps: [step('dev', { maxUpdate: 1 }), step('prod')],
    });
    const bad = await fleet.push('v2', { smoke: 'fail' });
    await fleet.reaches('Stalled', 'BudgetExceeded');
    expect(await fleet.versions()).toEqual({ 'dev-a': 'v2', 'dev-b': 'v1', prod: 'v1' });

    await t.repo.revert(bad);
    await fleet.refresh();
    await fleet.reaches('Ready', 'RolloutComplete');
    expect(await fleet.versions()).toEqual({ 'dev-a': 'v1', 'dev-b': 'v1', prod: 'v1' });
    for (const member of ['dev-b', 'prod'])
      expect(await fleet.ticket(member)).toMatchObject({ rollout: 1, revisions: [v1] });
    expect((await fleet.rollout(2)).status.phase).toBe('Superseded');
  });

  test('a commit that changes no application makes no Rollout, and one that is left alone keeps its pin', async ({
    fleet,
    t,
  }) => {
    await fleet.establish();
    await fleet.push('v1', { files: { 'README.md': 'words' } });
    expect(await fleet.rollout(2)).toBeUndefined();
    const before = await fleet.application('prod');

    await fleet.push('v2', { only: ['dev'] });
    await t.eventually(async () => (await fleet.rollout(2)).status?.phase === 'Completed');
    expect(await fleet.application('prod')).toEqual(before);
  });

  test('R6: self-heal restores the released revision while a newer one waits', async ({ fleet, t }) => {
    await fleet.establish({ steps: [step('dev'), step('prod', { approval: true })] });
    await fleet.push('v2');
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
    await t.api.patch(
      CONFIG_MAPS,
      { namespace: t.namespace, name: fleet.full('prod') },
      { merge: { data: { version: 'edited' } } },
    );
    await fleet.runs({ dev: 'v2', prod: 'v1' });

    await fleet.patch('prod', { spec: { source: { path: 'elsewhere' } } });
    await t.eventually(async () => (await fleet.application('prod')).spec.source.path === 'prod');
  });

  test('R7: step 2 does not start while a smoke test runs, nor after it fails', async ({ fleet }) => {
    await fleet.establish();
    await fleet.push('v2', { smoke: 'hold' });
    await fleet.memberIs('dev', { status: 'Progressing', message: expect.stringContaining('smoke') });
    await fleet.pods('dev', 'v2', 'fail');
    const { message } = await fleet.reaches('Stalled', 'BudgetExceeded');
    expect(message).toContain(fleet.full('dev'));
    await fleet.memberIs('dev', { status: 'Failed', reason: 'SyncFailed' });
    expect(await fleet.versions()).toEqual({ dev: 'v2', prod: 'v1' });
  });

  test("R9: a bad image fails with the pod's reason, and the fix replaces it", async ({ fleet }) => {
    await fleet.establish({ release: { pods: 'ok' } });
    await fleet.push('v2', { pods: 'unpullable', smoke: 'ok' });
    // Argo CD's health does not look at pods, so there it takes the deadline. Its sync waits for the Deployment,
    // unless its cache still shows the old one: then the sync succeeds, and the health alone holds the application.
    const onArgo = /waiting for healthy state of apps\/Deployment|health is Progressing/;
    const message = expect.stringMatching(ARGO ? onArgo : /pull/i);
    await fleet.memberIs('dev', { message });
    if (ARGO) await fleet.apply({ steps: [step('dev', { progressDeadline: '1s' }), step('prod')] });
    await fleet.memberIs('dev', { status: 'Failed', message });
    await fleet.apply({ steps: [step('dev'), step('prod')] });
    await fleet.push('v3', { pods: 'ok', smoke: 'ok' });
    await fleet.reaches('Ready');
    expect((await fleet.application('prod')).status.history).toHaveLength(2);
    expect(await fleet.versions()).toEqual({ dev: 'v3', prod: 'v3' });
  });

  test('R9: a newer rollout ends no running hook; its deadline does', async ({ fleet, t }) => {
    await fleet.establish({ members: ['dev-a', 'dev-b'], steps: [step('dev')] });
    await fleet.commit('v2', { only: ['dev-a'], smoke: 'hold' });
    await fleet.push('v2', { only: ['dev-b'], smoke: 'hold' });
    await fleet.memberIs('dev-a', { message: expect.stringContaining('smoke') });
    await fleet.pods('dev-b', 'v2', 'fail');
    await fleet.reaches('Stalled');
    await fleet.push('v3');
    await fleet.memberIs('dev-b', { status: 'Healthy' });
    await fleet.memberIs('dev-a', { status: 'Waiting', reason: 'OperationInTheWay' });
    expect((await fleet.application('dev-a')).status.operationState.phase).toBe('Running');

    await fleet.apply({ steps: [step('dev', { progressDeadline: '1s' })] });
    await t.eventually(async () => (await fleet.ticket('dev-a')).rollout === 3);
    await fleet.runs({ 'dev-b': 'v3' });
  });

  test('R12: an empty step passes visibly, or stalls if it is required', async ({ fleet }) => {
    await fleet.establish({ steps: [step('canary'), step('dev'), step('prod')] });
    expect((await fleet.reaches('Ready')).message).toContain('step canary, 0/0 healthy; it matches no application');

    await fleet.apply({ steps: [step('canary', { required: true }), step('dev'), step('prod')] });
    await fleet.push('v2');
    await fleet.reaches('Stalled', 'RequiredStepEmpty');
    await fleet.crash();
    await fleet.refresh();
    expect(await fleet.versions()).toEqual({ dev: 'v1', prod: 'v1' });
  });

  test('an application in no step is pinned last, left to people, and never blocks Ready', async ({ fleet }) => {
    const v1 = await fleet.establish({ members: ['dev', 'prod', 'lab'] });
    await fleet.memberIs('lab', { step: '', status: 'Pending', reason: 'AwaitingManualSync' });
    const { spec, operation } = await fleet.application('lab');
    expect([spec.source.targetRevision, operation]).toEqual([v1, undefined]);
    expect((await fleet.set()).status.unmatched).toBe(1);
    expect(await fleet.versions()).toEqual({ dev: 'v1', prod: 'v1', lab: undefined });
  });

  test('moving an application between steps supersedes what is unfinished', async ({ fleet, t }) => {
    await fleet.establish({ steps: [step('dev'), step('prod', { approval: true })] });
    await fleet.push('v2');
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });
    await fleet.apply({
      steps: [
        { ...step('prod', { approval: true }), name: 'dev' },
        { ...step('dev'), name: 'prod' },
      ],
    });
    await fleet.stepIs('dev', { rollout: 3, reason: 'AwaitingApproval' });
    await t.eventually(async () => (await fleet.rollout(2)).status.phase === 'Superseded');
    expect(await fleet.versions()).toEqual({ dev: 'v2', prod: 'v1' });
  });
});

import { describe, expect } from 'vitest';
import { step, test } from '../../support/fleet.js';

async function awaitApproval(fleet, options = {}) {
  await fleet.establish({ steps: [step('dev'), step('prod', { approval: true })], ...options });
  await fleet.push('v2', { pods: 'ok' });
  await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });
}

describe.concurrent('an earlier step must be healthy now', () => {
  test('a crash loop that is Ready for a moment releases nothing, until a retry waives the wait', async ({ fleet }) => {
    await awaitApproval(fleet);
    await fleet.pods('dev', 'v2', 'crash');
    await fleet.memberIs('dev', { status: 'Failed' });
    await fleet.command('approve', ['--step', 'prod']);
    const recovering = { status: 'Failed', message: expect.stringContaining('Healthy again') };

    await fleet.pods('dev', 'v2', 'ok');
    await fleet.memberIs('dev', recovering);
    await fleet.crash();
    await fleet.pods('dev', 'v2', 'crash');
    await fleet.memberIs('dev', { status: 'Failed', message: expect.not.stringContaining('Healthy again') });
    // This one is spent, since dev is not Healthy.
    await fleet.command('retry');
    await fleet.t.eventually(async () => expect((await fleet.ticket('dev')).relapse.retry).toBeDefined());
    await fleet.pods('dev', 'v2', 'ok');
    await fleet.memberIs('dev', recovering);
    await fleet.stepIs('prod', { reason: 'EarlierStepDegraded' });
    expect((await fleet.versions()).prod).toBe('v1');

    await fleet.command('retry');
    await fleet.reaches('Ready', 'RolloutComplete');
    expect((await fleet.versions()).prod).toBe('v2');
  });

  test('an only pod that fails readiness holds prod and shows in status, but rolls nothing back', async ({ fleet }) => {
    await awaitApproval(fleet, { onFailure: 'Rollback' });
    await fleet.pods('dev', 'v2', 'unready');
    await fleet.memberIs('dev', { status: 'Progressing' });
    await fleet.command('approve', ['--step', 'prod']);
    await fleet.memberIs('dev', {
      status: 'Failed',
      reason: 'Unavailable',
      message: expect.stringContaining('no pod'),
    });
    await fleet.stepIs('dev', { healthy: 0, failed: 1 });
    await fleet.stepIs('prod', { reason: 'EarlierStepDegraded' });

    // Whoever holds it to look into it has not released anything.
    await fleet.command('hold', [], 'dev');
    await fleet.memberIs('dev', { reason: 'Held' });
    await fleet.refresh();
    expect([(await fleet.versions()).prod, await fleet.rollout(3)]).toEqual(['v1', undefined]);

    await fleet.command('unhold', [], 'dev');
    await fleet.command('rollback');
    await fleet.reaches('Stalled', 'RolledBack');
    expect(await fleet.versions()).toEqual({ dev: 'v1', prod: 'v1' });
  });

  test('a soak neither ends on a release that was undone by hand, nor counts that time', async ({ fleet, t }) => {
    const syncPolicy = { ...fleet.manifest().spec.template.spec.syncPolicy, automated: {} };
    await fleet.establish({ steps: [step('dev', { soak: '1h' }), step('prod')], application: { syncPolicy } });
    await fleet.push('v2');
    await fleet.stepIs('dev', { reason: 'Soaking' });
    await t.kubectl(['patch', 'configmap', fleet.full('dev'), '-p', '{"data":{"version":"v1"}}']);
    await fleet.stepIs('dev', { reason: 'AwaitingManualSync', message: expect.stringContaining('OutOfSync') });
    const mendedAt = Date.now();
    await fleet.syncByHand('dev');
    await fleet.stepIs('dev', { reason: 'Soaking' });
    expect(Date.parse((await fleet.rollout(2)).status.steps[0].soak.since)).toBeGreaterThanOrEqual(mendedAt);

    await t.kubectl(['patch', 'configmap', fleet.full('dev'), '-p', '{"data":{"version":"v1"}}']);
    await fleet.stepIs('dev', { reason: 'AwaitingManualSync' });
    await fleet.command('expedite', ['--step', 'dev', '--soak', '0s']);
    await fleet.refresh();
    expect((await fleet.versions()).prod).toBe('v1');
    await fleet.syncByHand('dev');
    await fleet.runs({ dev: 'v2', prod: 'v2' });
  });

  test('an autoscaler that adds pods, and a scale to zero, hold up nothing', async ({ fleet, t }) => {
    await awaitApproval(fleet, { members: ['dev-a', 'dev-b', 'prod'] });
    const scale = (member, replicas) =>
      t.kubectl(['scale', 'deployment', fleet.full(member), `--replicas=${replicas}`]);
    await scale('dev-a', 2);
    await t.eventually(async () => {
      const [pod, other] = (await t.kubectl(['get', 'pods', '-l', `app=${fleet.full('dev-a')}`, '-o', 'name'])).split(
        /\s+/,
      );
      expect(other).toBeTruthy();
      await t.kubectl(['annotate', '--overwrite', pod, 'sandbox.fleetstep.dev/behavior=unready']);
    });
    await scale('dev-b', 0);
    await fleet.insist('dev-a', async () => (await fleet.ticket('dev-a')).unhealthySince !== undefined);
    await fleet.memberIs('dev-a', { status: 'Progressing', reason: 'AwaitingHealth' });

    await fleet.command('approve');
    await fleet.runs({ prod: 'v2' });
    expect((await fleet.ticket('dev-a')).unavailableSince).toBeUndefined();
  });
});

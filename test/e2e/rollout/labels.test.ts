import { describe, expect } from 'vitest';
import { step, test } from '../../support/fleet.js';

/** The generator, with other `env` labels for some members. */
const labelled = (fleet, labels = {}) => ({
  generators: [
    { list: { elements: fleet.members.map((member) => ({ member, env: labels[member] ?? member.split('-')[0] })) } },
  ],
});

const GATED = [step('dev'), step('prod', { approval: true })];

describe.concurrent('a pass releases only to the applications that were in the step', () => {
  test('a typo on all of a step stalls the set, and once it is mended the approval is still needed', async ({
    fleet,
  }) => {
    await fleet.establish({ members: ['dev', 'prod-a', 'prod-b'], steps: GATED });
    await fleet.push('v2');
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });

    await fleet.apply({ spec: labelled(fleet, { 'prod-a': 'prdo', 'prod-b': 'prdo' }) });
    const { message } = await fleet.reaches('Stalled', 'StepDeserted');
    expect(message).toContain(`${fleet.full('prod-a')}, ${fleet.full('prod-b')}`);
    await fleet.crash();
    await fleet.push('v3', { only: ['dev'] });
    await fleet.stepIs('dev', { rollout: 4, phase: 'Passed' });
    await fleet.reaches('Stalled', 'StepDeserted');

    await fleet.apply({ spec: labelled(fleet) });
    await fleet.stepIs('prod', { rollout: 5, reason: 'AwaitingApproval' });
    expect(await fleet.versions()).toEqual({ dev: 'v3', 'prod-a': 'v1', 'prod-b': 'v1' });
    await fleet.command('approve');
    await fleet.runs({ 'prod-a': 'v2', 'prod-b': 'v2' });
  });

  test('what one application missed in no step is work when it returns, and nothing else is', async ({ fleet }) => {
    await fleet.establish({ members: ['dev', 'prod-a', 'prod-b'], steps: GATED });
    const stray = () => fleet.apply({ spec: labelled(fleet, { 'prod-b': 'prdo' }) }).then(() => fleet.reaches('Ready'));
    await stray();
    await fleet.apply({ spec: labelled(fleet) });
    await fleet.reaches('Ready');

    await stray();
    await fleet.push('v2', { only: ['dev', 'prod-b'] });
    await fleet.memberIs('prod-b', { reason: 'AwaitingManualSync' });
    await fleet.apply({ spec: labelled(fleet) });
    await fleet.stepIs('prod', { rollout: 6, reason: 'AwaitingApproval' });
    await fleet.memberIs('prod-b', { status: 'Waiting', reason: 'AwaitingGate' });

    // Rollout 5 passed every step, but without this application.
    await fleet.command('rollback', ['--to', '5']);
    await fleet.reaches('Stalled', 'RolledBack');
    expect((await fleet.versions())['prod-b']).toBe('v1');
  });

  test('an application that was held in one step does not bring its release into another', async ({ fleet }) => {
    await fleet.establish({ members: ['dev-a', 'dev-b', 'prod'], steps: GATED });
    await fleet.command('hold', [], 'dev-b');
    await fleet.push('v2', { only: ['dev-a', 'dev-b'] });
    await fleet.reaches('Ready', 'CompletedWithExceptions');
    await fleet.apply({ spec: labelled(fleet, { 'dev-b': 'prod' }) });
    await fleet.stepIs('prod', { rollout: 3, reason: 'AwaitingApproval' });
    await fleet.command('unhold', [], 'dev-b');
    await fleet.memberIs('dev-b', { status: 'Waiting', reason: 'AwaitingGate' });
    expect((await fleet.versions())['dev-b']).toBe('v1');
  });

  test('an adopted application soaks before a later step gets what it runs', async ({ fleet, t }) => {
    await fleet.establish({ steps: null });
    await fleet.memberIs('prod', { status: 'Healthy' });
    await t.kubectl(['delete', 'fset', fleet.name, '--cascade=orphan']);
    await fleet.patch('prod', { spec: { syncPolicy: { automated: null } } });
    const v2 = await fleet.commit('v2');
    await fleet.patch('dev', { metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } } });
    await fleet.insist('dev', async () => {
      const { operation, status } = await fleet.application('dev');
      return !operation && status.sync.revision === v2 && status.sync.status === 'Synced';
    });

    await fleet.apply({ steps: [step('dev', { soak: '1h' }), step('prod')] });
    await fleet.stepIs('dev', { reason: 'Soaking' });
    expect([(await fleet.ticket('dev')).kind, await fleet.versions()]).toEqual(['adopted', { dev: 'v2', prod: 'v1' }]);
  });
});

import { describe, expect } from 'vitest';
import { STRATEGIES } from '../../../src/api/resources.js';
import { step, test, type Fleet } from '../../support/fleet.js';
import { applyStrategy } from '../../support/strategy.js';

const following = (ref: string) => ({ spec: { strategy: { type: 'RollingSync', ref } } });
const invalidity = async (fleet: Fleet) =>
  (await fleet.set()).status.conditions.find(({ type }) => type === 'InvalidRolloutConfig');

describe.concurrent('a RolloutStrategy', () => {
  test('is read live, and while it is missing or invalid nothing moves', async ({ fleet, t }) => {
    // One of that name in another namespace is not the set's to borrow.
    await applyStrategy(t, { steps: [{}] }, await t.createNamespace('other'));
    await fleet.commit('v1');
    await fleet.apply(following('standard'));
    await fleet.startController();
    await fleet.reaches('Stalled', 'InvalidSpec');
    expect(await invalidity(fleet)).toMatchObject({
      status: 'True',
      message: `there is no RolloutStrategy standard in namespace ${t.namespace}`,
    });
    expect(await fleet.application('dev')).toBeUndefined();

    const { metadata } = await applyStrategy(t, { steps: [step('dev'), step('prod', { approval: true })] });
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
    await fleet.command('approve');
    await fleet.reaches('Ready');

    await t.api.delete(STRATEGIES, metadata, { uid: metadata.uid });
    await fleet.reaches('Stalled', 'InvalidSpec');
    await fleet.commit('v2');
    await fleet.crash();
    await applyStrategy(t, { steps: [step('dev'), { matchExpressions: [{ key: 'env', operator: 'Among' }] }] });
    await t.eventually(async () =>
      expect((await invalidity(fleet)).message).toMatch(/RolloutStrategy standard: step 2: operator "Among"/),
    );
    expect(await fleet.versions()).toEqual({ dev: 'v1', prod: 'v1' });

    await applyStrategy(t, { steps: [step('dev'), step('prod', { approval: true })] });
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });
    await applyStrategy(t, { steps: [step('dev'), step('prod')] });
    await fleet.runs({ dev: 'v2', prod: 'v2' });
  });
});

import { describe, expect } from 'vitest';
import { step, test } from '../../support/fleet.js';

const members = ['dev', 'staging', 'prod', 'rest'];

describe.concurrent('promote', () => {
  test('gets a fix to prod while staging is broken, and no further', async ({ fleet, t }) => {
    const steps = [step('dev'), step('staging'), step('prod', { approval: true, soak: '1h' }), step('rest')];
    await fleet.establish({ members, steps });
    await fleet.commit('v2', { only: ['staging'], smoke: 'fail' });
    await fleet.push('v2', { only: ['prod'] });
    await fleet.stepIs('staging', { phase: 'Failed' });
    await fleet.push('fix', { only: ['prod', 'rest'] });
    await fleet.stepIs('staging', { rollout: 3, phase: 'Failed' });

    expect((await t.fleetstep(['promote', fleet.name, '--step', 'prod'])).stderr).toContain('--reason');
    const flags = ['--step', 'prod', '--reason', 'the checkout is down'];
    const shown = await fleet.command('promote', [...flags, '--dry-run']);
    expect(shown).toMatch(/bypasses:\n {2}step staging: Failed.*\nWhat rides along:\n {2}rollout 2 .*Release v2/);
    expect(shown).toMatch(new RegExp(`a soak of 1h[^]*${fleet.full('prod')}`));
    expect((await fleet.rollout(3)).spec.promotions).toBeUndefined();

    await fleet.controller.kill();
    expect(await fleet.command('promote', flags)).toContain('rollout 3 promoted to step prod by admin');
    await fleet.controller.restart();
    await fleet.reaches('Reconciling', 'Soaking');
    await fleet.command('expedite', ['--soak', '0s']);
    await fleet.stepIs('prod', { released: 3 });
    await fleet.stepIs('rest', { reason: 'AwaitingEarlierStep' });
    expect(await fleet.command('history')).toMatch(/prod promoted by admin .*the checkout is down/);
    expect(fleet.controller.logs()).toContainEqual(expect.objectContaining({ reason: 'RolloutPromoted' }));

    // Neither a restart nor a deletion by hand takes prod back.
    await fleet.crash();
    const uid = await fleet.remove('prod');
    await t.eventually(async () => expect((await fleet.application('prod')).metadata.uid).not.toBe(uid));
    await t.eventually(async () => (await fleet.ticket('prod'))?.outcome?.state === 'Healthy');
    expect(await fleet.versions()).toMatchObject({ prod: 'fix', rest: 'v1' });
    expect((await t.fleetstep(['promote', fleet.name, ...flags, '--rollout', '2'])).stderr).toContain(
      'never goes back',
    );
  });

  test('gets a fix to prod that the broken step has rolled back already', async ({ fleet }) => {
    await fleet.establish({ onFailure: 'Rollback' });
    await fleet.commit('fix', { only: ['prod'] });
    await fleet.push('broken', { only: ['dev'], smoke: 'fail' });
    await fleet.reaches('Stalled', 'RolledBack');

    await fleet.controller.kill();
    const shown = await fleet.command('promote', ['--step', 'prod', '--reason', 'urgent']);
    expect(shown).toMatch(/gets rollout 2 .*\nIt was aborted or rolled back, so a new rollout repeats it/);
    await fleet.controller.restart();
    await fleet.stepIs('prod', { released: 4 });
    await fleet.reaches('Stalled', 'BudgetExceeded');
    await fleet.refresh();
    expect([await fleet.rollout(5), (await fleet.versions()).prod]).toEqual([undefined, 'fix']);
    expect(await fleet.command('history')).toContain('as admin asked on rollout 2: urgent');
  });

  test('a failure in the step that was bypassed does not roll the hotfix back', async ({ fleet }) => {
    await fleet.establish({ onFailure: 'Rollback' });
    await fleet.commit('fix', { only: ['prod'] });
    await fleet.push('fix', { only: ['dev'], smoke: 'hold' });
    await fleet.command('promote', ['--step', 'prod', '--reason', 'urgent']);
    await fleet.stepIs('prod', { released: 2 });
    await fleet.pods('dev', 'fix', 'fail');
    await fleet.reaches('Stalled', 'BudgetExceeded');
    await fleet.refresh();
    expect([await fleet.rollout(3), (await fleet.versions()).prod]).toEqual([undefined, 'fix']);
  });
});

import { expect } from 'vitest';
import { buildCommit, hasCommit } from '../support/build-commit.js';
import { cliPath } from '../support/cli.js';
import { step, test } from '../support/fleet.js';

/** The first release. */
const RELEASE = 'c9d5f33';
const inHistory = await hasCommit(RELEASE);
if (!inHistory) console.warn(`The upgrade test is skipped: this checkout has no commit ${RELEASE}.`);

test.runIf(inHistory)(
  'a set that the first release left in mid-rollout carries on, and can then gain lanes',
  async ({ fleet, t }) => {
    const members = ['dev-cart', 'prod-cart', 'prod-search'];
    const steps = [step('dev'), step('prod', { approval: true, maxUpdate: 1 })];
    await fleet.establish({ members, steps, controller: { program: await buildCommit(RELEASE, t.folder) } });
    await fleet.commit('v2');
    await fleet.push('v2', { only: ['prod-cart'], smoke: 'hold' });
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
    await fleet.command('approve');
    await fleet.runs({ 'prod-cart': 'v2' });
    await fleet.controller.kill();
    const [dev, inFlight] = await fleet.operations();

    await fleet.controller.restart({ program: cliPath() });
    await fleet.refresh();
    expect(await fleet.versions()).toMatchObject({ 'prod-search': 'v1' });
    await fleet.pods('prod-cart', 'v2');
    expect((await fleet.reaches('Ready')).message).toContain('rollout 2 passed every step');
    const after = await fleet.operations();
    expect(after.slice(0, 2)).toEqual([dev, inFlight]);

    await fleet.apply({ lanes: { by: 'service' } });
    await fleet.laneIs('search', { state: 'Ready' });
    await fleet.reaches('Ready');
    expect(await fleet.operations()).toEqual(after);
  },
);

import { describe, expect } from 'vitest';
import { Fleet, step, test } from '../../support/fleet.js';

describe.concurrent('a freeze', () => {
  test('stops many sets, and lifting it leaves alone one that was paused for another reason', async ({ fleet, t }) => {
    const other = Object.assign(new Fleet(t), { members: ['dev-other'] });
    await fleet.establish();
    await other.commit('v1');
    await other.apply();
    await other.reaches('Ready');
    await other.command('pause', ['--reason', 'an incident']);
    const run = async (...args: string[]) => (await t.fleetstep(args)).stdout;
    expect(await run('pause', '--all', '--reason', 'year end', '--for', '1h')).toMatch(
      /: paused until .*\n.*: paused until/,
    );
    await fleet.crash();
    for (const one of [fleet, other]) await one.push('v2');
    await fleet.stepIs('dev', {
      reason: 'Paused',
      message: expect.stringContaining('year end'),
      until: expect.any(String),
    });

    const lifted = await run('resume', '--all');
    expect(lifted).toContain(`${fleet.name}: resumed`);
    expect(lifted).toContain(`${other.name}: still paused for another reason: by admin, an incident`);
    await fleet.runs({ prod: 'v2' });
    await other.stepIs('dev', { reason: 'Paused', message: expect.not.stringContaining('year end') });
    expect(await other.versions()).toEqual({ 'dev-other': 'v1' });
  });

  test('fails if a set goes on syncing, and still stops the others', async ({ fleet, t }) => {
    const plain = new Fleet(t);
    await Promise.all([fleet.apply(), plain.apply({ steps: null })]);
    expect(await t.fleetstep(['pause', '--all'])).toMatchObject({
      code: 1,
      stdout: `${fleet.name}: paused\n`,
      stderr: expect.stringContaining(`${plain.name}: NOT paused`),
    });
  });

  test('takes sets by their labels, or one lane, and ends by itself', async ({ fleet, t }) => {
    await fleet.establish({ members: ['dev-cart', 'dev-search'], steps: [step('dev')], lanes: { by: 'service' } });
    expect(await t.fleetstep(['pause', '-l', 'team=shop'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no set'),
    });
    await t.kubectl(['label', 'fset', fleet.name, 'team=shop']);
    await fleet.command('pause', ['--lane', 'cart']);
    expect(await t.fleetstep(['pause', '-l', 'team=shop', '--for', '8s', '--reason', 'brief'])).toMatchObject({
      code: 0,
    });
    await fleet.push('v2');
    expect((await t.fleetstep(['resume', '--all'])).stdout).toContain('still paused for another reason');
    await fleet.runs({ 'dev-search': 'v2' });
    await fleet.laneIs('cart', {
      reason: 'Paused',
      message: expect.stringContaining(`resume ${fleet.name} --lane cart`),
    });
    expect(await fleet.versions()).toMatchObject({ 'dev-cart': 'v1' });
    await fleet.command('resume', ['--lane', 'cart']);
    await fleet.runs({ 'dev-cart': 'v2' });
  });
});

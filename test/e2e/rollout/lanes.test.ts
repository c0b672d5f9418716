import { describe, expect } from 'vitest';
import { ROLLOUTS } from '../../../src/api/resources.js';
import { step, test } from '../../support/fleet.js';
import { serve } from '../../support/loopback-server.js';

const members = ['dev-cart', 'dev-search', 'prod-cart', 'prod-search'];
const lanes = { by: 'service' };
const gated = [step('dev'), step('prod', { approval: true })];
const of = (service: string) => members.filter((member) => member.endsWith(service));

describe.concurrent('lanes', () => {
  test('one service fails and is rolled back, while the other is approved and ships', async ({ fleet, t }) => {
    await fleet.establish({ members, lanes, steps: gated, onFailure: 'Rollback' });
    await fleet.commit('v2', { only: of('search') });
    const v2 = await fleet.push('v2', { only: of('cart'), smoke: 'fail' });
    await fleet.laneIs('search', { reason: 'AwaitingApproval' });
    await fleet.crash();
    await fleet.laneIs('cart', { state: 'Stalled', reason: 'RolledBack' });
    expect((await fleet.reaches('Stalled')).message).toContain('1 stalled, 1 reconciling; lane cart: rolled back');
    expect(await fleet.command('status')).toMatch(
      /LANE +STATE +REASON +DEV +PROD.*\ncart +Stalled.*\nsearch .*Passed +#\d AwaitingApproval/,
    );

    expect(await fleet.command('approve')).toContain('in lane search');
    await fleet.command('wait', ['--lane', 'search', '--revision', v2]);
    expect(await fleet.versions()).toEqual({
      'dev-cart': 'v1',
      'prod-cart': 'v1',
      'dev-search': 'v2',
      'prod-search': 'v2',
    });
    for (const flags of [[], ['--lane', 'cart']])
      expect(await t.fleetstep(['wait', fleet.name, ...flags])).toMatchObject({
        code: 2,
        stdout: expect.stringContaining('RolledBack'),
      });
    expect((await t.fleetstep(['wait', fleet.name, '--lane', 'crat'])).stderr).toContain('its lanes are cart, search');
    expect((await t.fleetstep(['rollback', fleet.name])).stderr).toContain('choose one with --lane');
    expect(await fleet.command('history', ['--lane', 'search'])).not.toContain('cart');
    const metrics = await fleet.controller.metrics();
    expect(metrics).toMatch(/fleetstep_lanes\{.*state="Stalled"\} 1/);
    expect(metrics).not.toContain('search');
    await fleet.t.eventually(() =>
      expect(fleet.controller.logs()).toContainEqual(
        expect.objectContaining({ lane: 'search', reason: 'ApprovalNeeded' }),
      ),
    );
  });

  test("a check that names its lane fails that service's step alone", async ({ fleet, onTestFinished }) => {
    const answer = ({ url }, response) => response.writeHead(url === '/cart' ? 500 : 200).end();
    const { url } = await serve(answer, undefined, onTestFinished);
    await fleet.establish({ members, lanes });
    const checks = [{ name: 'errors', http: { url: `${url}/{{lane}}` } }];
    await fleet.apply({ lanes, steps: [step('dev', { checks }), step('prod')] });
    await fleet.command('wait', ['--lane', 'search', '--revision', await fleet.push('v2')]);
    await fleet.laneIs('cart', { reason: 'CheckFailed', message: expect.stringContaining('500') });
    expect(await fleet.versions()).toMatchObject({ 'prod-cart': 'v1', 'prod-search': 'v2' });
  });

  test('a commit to one lane writes nothing for the other, and a broken file freezes only its own', async ({
    fleet,
    t,
  }) => {
    const fileOf = (member: string) => ({
      member,
      env: member.split('-')[0],
      service: member.split('-')[1],
      after: '',
    });
    const files = Object.fromEntries(members.map((member) => [`fleet/${member}.json`, JSON.stringify(fileOf(member))]));
    const generators = [{ git: { repoURL: t.repo.url, revision: 'main', files: [{ path: 'fleet/*.json' }] } }];
    await fleet.establish({ members, lanes, release: { files }, spec: { generators } });
    const ofCart = async () => {
      const { items } = await t.api.list(ROLLOUTS, { namespace: t.namespace });
      const rollouts = items.filter(({ spec }) => spec.lane === 'cart').map(({ metadata }) => metadata.resourceVersion);
      return [rollouts, await Promise.all(of('cart').map(fleet.ticket))];
    };
    const before = await ofCart();
    await fleet.command('wait', ['--revision', await fleet.push('v2', { only: of('search') })]);
    expect(await ofCart()).toEqual(before);

    const v3 = await fleet.push('v3', { files: { 'fleet/dev-cart.json': '{"member": [' } });
    await fleet.command('wait', ['--lane', 'search', '--revision', v3]);
    await fleet.laneIs('cart', { reason: 'GenerationFailed', message: expect.stringContaining('dev-cart.json') });
    expect(await fleet.versions()).toMatchObject({ 'dev-cart': 'v1', 'prod-search': 'v3' });
    await fleet.command('wait', ['--revision', await fleet.push('v3', { files })]);
  });

  test('maxConcurrent bounds the lanes in flight, across a crash, and a failed lane gives up its place', async ({
    fleet,
  }) => {
    await fleet.establish({
      members: ['dev-cart', 'dev-search'],
      steps: [step('dev')],
      lanes: { ...lanes, maxConcurrent: 1 },
    });
    await fleet.push('v2', { smoke: 'hold' });
    await fleet.runs({ 'dev-cart': 'v2' });
    await fleet.crash();
    await fleet.refresh();
    await fleet.laneIs('search', { reason: 'AwaitingOtherLanes' });
    expect(await fleet.versions()).toMatchObject({ 'dev-search': 'v1' });
    await fleet.pods('dev-cart', 'v2', 'fail');
    await fleet.pods('dev-search', 'v2');
    await fleet.laneIs('search', { state: 'Ready' });
    await fleet.laneIs('cart', { reason: 'BudgetExceeded' });
  });

  test('gaining and losing lanes in mid-rollout syncs nothing and skips no approval', async ({ fleet }) => {
    await fleet.establish({ members, steps: gated });
    await fleet.push('v2');
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
    const before = await fleet.operations();
    await fleet.apply({ lanes });
    await fleet.crash();
    for (const lane of ['cart', 'search']) await fleet.laneIs(lane, { reason: 'AwaitingApproval' });
    expect(await fleet.operations()).toEqual(before);
    // The new lane can return to what was good before there were lanes.
    expect(await fleet.command('rollback', ['--lane', 'search', '--dry-run'])).toMatch(
      /Back to rollout 1 [^]*dev-search/,
    );

    await fleet.command('approve', ['--lane', 'cart']);
    await fleet.laneIs('cart', { state: 'Ready' });
    const between = await fleet.operations();
    await fleet.apply({ lanes: undefined });
    await fleet.reaches('Reconciling', 'AwaitingApproval');
    expect([(await fleet.set()).status.lanes, await fleet.operations()]).toEqual([undefined, between]);
    expect(await fleet.versions()).toMatchObject({ 'prod-cart': 'v2', 'prod-search': 'v1' });
    await fleet.command('approve');
    await fleet.reaches('Ready');
  });

  test('a set that was rolled back stays there when it gains lanes', async ({ fleet }) => {
    await fleet.establish({ members, onFailure: 'Rollback' });
    await fleet.push('v2', { only: of('cart'), smoke: 'fail' });
    await fleet.reaches('Stalled', 'RolledBack');
    const before = await fleet.operations();
    await fleet.apply({ lanes });
    await fleet.laneIs('cart', { reason: 'Aborted' });
    await fleet.laneIs('search', { state: 'Ready' });
    expect(await fleet.operations()).toEqual(before);
  });

  test('an application that changes lane still waits for the step that came before it', async ({ fleet }) => {
    await fleet.establish({ members, lanes });
    await fleet.push('v2', { only: of('cart'), smoke: 'fail' });
    await fleet.laneIs('cart', { reason: 'BudgetExceeded' });
    fleet.rows = { 'prod-cart': { service: 'search' } };
    await fleet.apply();
    await fleet.laneIs('search', {
      reason: 'AwaitingFormerLane',
      message: expect.stringContaining(fleet.full('dev-cart')),
    });
    await fleet.crash();
    await fleet.refresh();
    expect(await fleet.versions()).toMatchObject({ 'prod-cart': 'v1' });
    await fleet.command('wait', ['--revision', await fleet.push('v3', { only: of('cart') })]);
    expect(await fleet.versions()).toMatchObject({ 'prod-cart': 'v3', 'prod-search': 'v1' });
  });

  test('held deletions can be confirmed for one lane alone', async ({ fleet, t }) => {
    const spec = { syncPolicy: { deletionGuard: { max: 1 } } };
    await fleet.establish({ members, lanes, spec });
    fleet.members = ['dev-cart', 'dev-search'];
    await fleet.apply();
    await fleet.reaches('Stalled', 'DeletionsHeld');
    await fleet.command('confirm-deletion', ['--lane', 'cart']);
    await fleet.laneIs('cart', { state: 'Ready' });
    await fleet.refresh();
    await fleet.laneIs('search', { reason: 'DeletionsHeld' });
    expect([await fleet.application('prod-cart'), await fleet.application('prod-search')]).toEqual([
      undefined,
      expect.anything(),
    ]);
    await fleet.command('confirm-deletion');
    await t.eventually(async () => (await fleet.application('prod-search')) === undefined);
  });
});

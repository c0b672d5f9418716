import { describe, expect } from 'vitest';
import { Fleet, step, test } from '../../support/fleet.js';

const steps = [step('dev')];

/** Keeps an Application from going, until the result is called. */
async function keep(fleet: Fleet, member: string) {
  const edit = (change: (finalizers: string[]) => string[]) =>
    fleet.t.eventually(async () => {
      const { finalizers = [], resourceVersion } = (await fleet.application(member)).metadata;
      return fleet.patch(member, { metadata: { resourceVersion, finalizers: change(finalizers) } });
    });
  await edit((finalizers) => [...finalizers, 'example.test/keep']);
  return () => edit((finalizers) => finalizers.filter((name) => name !== 'example.test/keep'));
}

const isDeleted = async (fleet: Fleet, member: string) => {
  const live = await fleet.application(member);
  return live === undefined || live.metadata.deletionTimestamp !== undefined;
};

const saying = (text: string) => expect.stringContaining(text);

describe.concurrent('dependencies', () => {
  test('a new cluster comes up in order with no person, and is torn down in reverse', async ({ fleet, t }) => {
    const site = (name: string) => ({ [`dev-issuer-${name}`]: { after: fleet.full(`dev-manager-${name}`) } });
    fleet.rows = { ...site('a'), ...site('b') };
    const [old, added] = ['a', 'b'].map((name) => [`dev-issuer-${name}`, `dev-manager-${name}`]);
    await fleet.commit('v1', { only: added, pods: 'hold' });
    await fleet.establish({ members: old, lanes: { by: 'service' }, steps: [step('dev', { approval: true })] });

    fleet.members = [...old, ...added];
    await fleet.apply();
    await fleet.memberIs('dev-issuer-b', {
      reason: 'AwaitingDependency',
      message: saying(fleet.full('dev-manager-b')),
    });
    await fleet.crash();
    await fleet.refresh();
    expect(await fleet.application('dev-issuer-b')).toBeUndefined();
    for (const member of added.toReversed()) await fleet.pods(member, 'v1');
    await fleet.reaches('Ready');

    await fleet.apply({ steps });
    await fleet.command('pause');
    fleet.members = old;
    await fleet.apply();
    await fleet.memberIs('dev-issuer-b', { reason: 'AwaitingDeletion' });
    const release = await keep(fleet, 'dev-issuer-b');
    await fleet.command('resume');
    await fleet.laneIs('manager', { message: saying(`${fleet.full('dev-issuer-b')} must go first`) });
    await t.eventually(() => isDeleted(fleet, 'dev-issuer-b'));
    await fleet.crash();
    await fleet.refresh();
    expect(await isDeleted(fleet, 'dev-manager-b')).toBe(false);
    await release();
    await t.eventually(() => isDeleted(fleet, 'dev-manager-b'));
  });

  test('across sets, one commit reaches the dependency first, though its set has not heard of it', async ({
    fleet,
    t,
  }) => {
    const users = new Fleet(t);
    await fleet.establish({
      members: ['dev-base'],
      steps: [step('dev', { approval: true })],
      controller: { args: ['--poll-interval=1h'] },
    });
    Object.assign(users, { members: ['dev-user'], rows: { 'dev-user': { after: fleet.full('dev-base') } } });
    await users.commit('v1');
    await users.apply({ steps: [step('dev', { progressDeadline: '30s' })] });
    await users.reaches('Ready');

    await fleet.commit('v2');
    await users.push('v2');
    await users.memberIs('dev-user', {
      reason: 'AwaitingDependency',
      message: saying('AwaitingApproval'),
      status: 'Waiting',
    });
    await fleet.crash();
    await users.refresh();
    await users.memberIs('dev-user', { message: saying('AwaitingApproval') });
    expect((await users.set()).status.applicationStatus[0].lastTransitionTime).toBeUndefined();
    expect(await users.versions()).toEqual({ 'dev-user': 'v1' });
    await fleet.command('approve');
    await users.runs({ 'dev-user': 'v2' });
    expect((await fleet.ticket('dev-base')).outcome.state).toBe('Healthy');

    // Deleting both sets deletes the dependant first.
    await users.reaches('Ready');
    await t.eventually(async () => (await fleet.set()).metadata.finalizers?.length === 1);
    await fleet.controller.kill();
    const release = await keep(users, 'dev-user');
    await t.kubectl(['delete', 'fset', fleet.name, users.name, '--wait=false']);
    await fleet.controller.restart();
    await t.eventually(() => isDeleted(users, 'dev-user'));
    expect(await isDeleted(fleet, 'dev-base')).toBe(false);
    await release();
    await t.eventually(async () => (await fleet.set()) === undefined);
  });

  test('a missing dependency is a wait that names it and takes no slot, fails at the deadline, and ends by itself', async ({
    fleet,
  }) => {
    await fleet.establish({
      members: ['dev-a', 'dev-b'],
      steps: [step('dev', { maxUpdate: 1, progressDeadline: '25s' })],
    });
    await fleet.commit('v2', { only: ['dev-a', 'dev-b', 'dev-late'] });
    fleet.rows = { 'dev-a': { after: fleet.full('dev-late') } };
    await fleet.apply();
    const waiting = await fleet.memberIs('dev-a', {
      reason: 'AwaitingDependency',
      message: saying(`${fleet.full('dev-late')} does not exist`),
    });
    await fleet.memberIs('dev-b', { status: 'Healthy' });
    await fleet.crash();
    await fleet.memberIs('dev-a', {
      status: 'Failed',
      reason: 'DependencyFailed',
      lastTransitionTime: waiting.lastTransitionTime,
    });
    await fleet.reaches('Stalled', 'BudgetExceeded');

    fleet.members = ['dev-a', 'dev-b', 'dev-late'];
    await fleet.apply();
    await fleet.reaches('Ready');
    expect(await fleet.versions()).toMatchObject({ 'dev-a': 'v2' });
  });

  test('a cycle through the order of steps is an error that names the path, and a rollback waits for nobody', async ({
    fleet,
  }) => {
    await fleet.establish();
    await fleet.command('wait', ['--revision', await fleet.push('v2')]);
    fleet.rows = { dev: { after: fleet.full('prod') } };
    await fleet.apply();
    const { message } = await fleet.reaches('Stalled', 'DependencyCycle');
    expect(message).toContain(`${fleet.full('dev')} → ${fleet.full('prod')} → step dev → ${fleet.full('dev')}`);
    expect((await fleet.set()).status.conditions).toContainEqual(
      expect.objectContaining({ type: 'InvalidRolloutConfig', status: 'True' }),
    );
    await fleet.push('v3');
    await fleet.stepIs('dev', { rollout: 3, reason: 'DependencyCycle' });
    expect(await fleet.versions()).toEqual({ dev: 'v2', prod: 'v2' });
    await fleet.command('rollback', ['--to', '1']);
    await fleet.runs({ dev: 'v1', prod: 'v1' });
  });

  test('a set without steps creates a dependant once its dependency is Healthy', async ({ fleet }) => {
    Object.assign(fleet, { members: ['dev-a', 'dev-b'], rows: { 'dev-a': { after: fleet.full('dev-b') } } });
    await fleet.commit('v1', { pods: 'hold' });
    await fleet.apply({ steps: null });
    await fleet.startController();
    await fleet.runs({ 'dev-b': 'v1' });
    await fleet.reaches('Reconciling', 'AwaitingDependency');
    expect(await fleet.application('dev-a')).toBeUndefined();
    await fleet.pods('dev-b', 'v1');
    await fleet.runs({ 'dev-a': 'v1' });
  });
});

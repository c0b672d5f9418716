import { describe, expect } from 'vitest';
import { SECRET_TYPE, SET_REFRESH } from '../../src/api/annotations.js';
import { APPLICATION_SETS, SECRETS } from '../../src/api/resources.js';
import { Fleet, step, test } from '../support/fleet.js';
import { startGitServer } from '../support/launchers/git-server.js';

/** Ready sets of one application, each with a repository of its own on a second Git host. */
async function neighbours(t, count: number, onTestFinished) {
  const host = await startGitServer();
  onTestFinished(host.stop);
  const fleets = [];
  for (let index = 0; index < count; index++) {
    const fleet = new Fleet({ ...t, repo: await host.createRepository(`repo-${index}`) });
    fleet.members = ['dev'];
    await fleet.commit('v1');
    await fleet.apply({ steps: index % 2 === 0 ? [step('dev')] : null });
    fleets.push(fleet);
  }
  for (const fleet of fleets) await fleet.reaches('Ready');
  return { host, fleets };
}

describe.concurrent('a Git host that hangs', () => {
  test('holds up no commit on another host, and its sets say since when', async ({ fleet, t, onTestFinished }) => {
    await fleet.establish();
    const { host, fleets } = await neighbours(t, 36, onTestFinished);
    const rolling = fleets.filter((_, index) => index % 2 === 0);
    host.outage = 'hang';
    const asked = host.requests.length;
    for (const other of rolling) await other.annotate({ [SET_REFRESH]: 'now' });
    await t.eventually(() => host.requests.length >= asked + 8);

    await fleet.push('v2');
    await fleet.runs({ dev: 'v2', prod: 'v2' });
    // No look at the other host has ended yet, so nothing has had to time out.
    const { items } = await t.api.list(APPLICATION_SETS, { namespace: t.namespace });
    expect(items.filter(({ metadata }) => metadata.annotations?.[SET_REFRESH])).toHaveLength(rolling.length);
    for (const other of rolling) {
      const { message } = await other.reaches('Reconciling', 'AwaitingSources');
      expect(message).toMatch(new RegExp(`^${other.t.repo.url} has not answered since \\d{4}-`));
    }
  });

  test('keeps no restarted controller from a deadline, an abort or a rollback', async ({ fleet, t }) => {
    const first = await fleet.establish({ release: { pods: 'ok' } });
    await fleet.push('v2', { pods: 'hold' });
    await fleet.memberIs('dev', { reason: 'AwaitingHealth' });
    await fleet.apply({ steps: [step('dev', { progressDeadline: '4s' }), step('prod')] });
    await fleet.refresh();
    await fleet.controller.kill();
    t.git.outage = 'hang';
    await fleet.annotate({ [SET_REFRESH]: 'now' });
    await fleet.controller.restart();

    await fleet.memberIs('dev', { status: 'Failed', reason: 'DeadlineExceeded' });
    await fleet.command('abort');
    await fleet.reaches('Stalled', 'Aborted');
    await fleet.command('rollback');
    await fleet.reaches('Stalled', 'RolledBack');
    expect([await fleet.versions(), (await fleet.ticket('dev')).revisions]).toEqual([
      { dev: 'v1', prod: 'v1' },
      [first],
    ]);
    expect((await fleet.set()).metadata.annotations[SET_REFRESH]).toBe('now');
  });

  test('lets an edited set roll back, but not go on with what the edit may be meant to stop', async ({ fleet, t }) => {
    await fleet.establish({ release: { pods: 'ok' } });
    await fleet.push('v2', { pods: 'hold' });
    await fleet.memberIs('dev', { reason: 'AwaitingHealth' });
    const { generation } = (await fleet.set()).metadata;
    t.git.outage = 'hang';
    await fleet.apply({ labels: { team: 'shop' } });

    await fleet.pods('dev', 'v2');
    await fleet.stepIs('prod', { reason: 'AwaitingSources' });
    expect([await fleet.versions(), (await fleet.set()).status.observedGeneration]).toEqual([
      { dev: 'v2', prod: 'v1' },
      generation,
    ]);
    await fleet.command('rollback');
    await fleet.runs({ dev: 'v1', prod: 'v1' });
    expect((await fleet.set()).status.observedGeneration).toBe(generation);
  });
});

test('a repository Secret makes only those look again that it may serve', async ({ fleet, t, onTestFinished }) => {
  await fleet.establish();
  const { host, fleets } = await neighbours(t, 4, onTestFinished);
  for (const other of fleets) await other.runs({ dev: 'v1' });
  const secret = (name: string, url: string) =>
    t.api.create(SECRETS, {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: t.namespace, name, labels: { [SECRET_TYPE]: 'repository' } },
      stringData: { url },
    });
  await fleet.commit('v2');
  host.requests.length = 0;
  await secret('unrelated', `${host.url}/another.git`);
  await secret('ours', t.repo.url);
  await fleet.runs({ dev: 'v2', prod: 'v2' });
  expect(host.requests).toEqual([]);

  await fleets[1].commit('v2');
  await secret('without-steps', fleets[1].t.repo.url);
  await fleets[1].runs({ dev: 'v2' });
  expect(host.requests.filter((request) => !request.includes('/repo-1.git'))).toEqual([]);
});

import { describe, expect } from 'vitest';
import { PERMIT_ALL } from '../../../src/api/project.js';
import { EVENTS } from '../../../src/api/resources.js';
import { step, test } from '../../support/fleet.js';
import { serve } from '../../support/loopback-server.js';
import { webhookReceiver } from '../../support/webhook-receiver.js';

const always = { kind: 'deny', schedule: '* * * * *', duration: '1h' };

function drop(fleet, ...members) {
  fleet.members = fleet.members.filter((member) => !members.includes(member));
  return fleet.apply();
}

/** After a generate run that used no cache, which is all that a delete would still need. */
async function stays(fleet, member) {
  await fleet.refresh();
  expect((await fleet.application(member)).metadata.deletionTimestamp).toBeUndefined();
}

const goes = (fleet, member) => fleet.t.eventually(async () => (await fleet.application(member)) === undefined);

describe.concurrent('leaving is work', () => {
  test("a dropped row waits for its step's approval and window, and is named everywhere", async ({
    fleet,
    t,
    onTestFinished,
  }) => {
    const receiver = await webhookReceiver(t, 'team', onTestFinished);
    const steps = [step('dev'), step('prod', { approval: true, windows: [always], soak: '1h' })];
    await fleet.establish({ members: ['dev', 'prod-a', 'prod-b'], steps });
    await fleet.annotate({ 'fleetstep.dev/notify': 'team' });
    const name = fleet.full('prod-b');
    const naming = expect.stringContaining(name);

    await drop(fleet, 'prod-b');
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval', message: naming });
    await fleet.memberIs('prod-b', { step: 'prod', status: 'Waiting', message: expect.stringContaining('deleted') });
    await stays(fleet, 'prod-b');

    await fleet.command('approve');
    await fleet.stepIs('prod', { phase: 'Passed', reason: 'WindowClosed', message: naming });
    await fleet.reaches('Reconciling', 'WindowClosed');
    await fleet.crash();
    await stays(fleet, 'prod-b');

    await fleet.command('expedite', ['--ignore-windows']);
    await goes(fleet, 'prod-b');
    await fleet.reaches('Ready', 'RolloutComplete');
    expect(await fleet.command('history')).toContain(`deletes ${name}`);
    await t.eventually(async () => {
      const { items } = await t.api.list(EVENTS, { namespace: t.namespace });
      expect(items).toContainEqual(expect.objectContaining({ reason: 'ApplicationsDeleted', message: naming }));
      expect(receiver.seen.map(({ body }) => JSON.parse(body))).toEqual(
        expect.arrayContaining([
          expect.objectContaining({ event: 'RolloutStarted', message: naming }),
          expect.objectContaining({ event: 'ApprovalNeeded', message: naming }),
          expect.objectContaining({ event: 'ApplicationsDeleted', applications: [name] }),
        ]),
      );
    });
  });

  test("a delete waits for a pause and for its project's window, and a row that comes back stays", async ({
    fleet,
  }) => {
    await fleet.applyProject(PERMIT_ALL);
    await fleet.establish({ members: ['dev', 'prod-a', 'prod-b', 'prod-c'], application: { project: fleet.name } });
    const { uid } = (await fleet.application('prod-c')).metadata;
    await fleet.command('pause');
    await drop(fleet, 'prod-b', 'prod-c');
    expect((await fleet.reaches('Reconciling', 'Paused')).message).toContain(fleet.full('prod-b'));
    await stays(fleet, 'prod-b');

    fleet.members.push('prod-c');
    await fleet.apply();
    await fleet.applyProject({ ...PERMIT_ALL, syncWindows: [{ ...always, applications: ['*'] }] });
    await fleet.memberIs('prod-b', { reason: 'WindowClosed' });
    await fleet.command('resume');
    await fleet.reaches('Reconciling', 'WindowClosed');
    await stays(fleet, 'prod-b');

    await fleet.applyProject(PERMIT_ALL);
    await goes(fleet, 'prod-b');
    await fleet.reaches('Ready');
    expect((await fleet.application('prod-c')).metadata.uid).toBe(uid);
  });

  test('a spell under a policy that deletes nothing does not stand in for the approval', async ({ fleet }) => {
    await fleet.establish({ members: ['prod-a', 'prod-b'], steps: [step('prod', { approval: true })] });
    await drop(fleet, 'prod-b');
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });
    await fleet.apply({ spec: { syncPolicy: { applicationsSync: 'create-update' } } });
    await fleet.reaches('Ready');
    await fleet.apply({ spec: {} });
    await fleet.stepIs('prod', { rollout: 4, reason: 'AwaitingApproval' });
    await stays(fleet, 'prod-b');
  });

  test('a delete takes a slot, and frees it at its deadline', async ({ fleet, t }) => {
    const prod = (fields = {}) => ({ steps: [step('prod', { maxUpdate: 1, ...fields })] });
    await fleet.establish({ members: ['prod-a', 'prod-b', 'prod-c'], ...prod() });
    await fleet.command('pause');
    await drop(fleet, 'prod-a', 'prod-b');
    await fleet.reaches('Reconciling', 'Paused');
    const { finalizers } = (await fleet.application('prod-a')).metadata;
    await fleet.patch('prod-a', { metadata: { finalizers: [...finalizers, 'example.test/slow'] } });
    await fleet.command('resume');
    await fleet.memberIs('prod-a', { reason: 'BeingDeleted' });
    await fleet.crash();
    await stays(fleet, 'prod-b');

    await fleet.apply(prod({ progressDeadline: '1s' }));
    await goes(fleet, 'prod-b');
    await fleet.reaches('Stalled', 'DeletionStuck');
    await fleet.patch('prod-a', { metadata: { finalizers: null } });
    await t.eventually(() => fleet.reaches('Ready'));
  });

  test("a row under a new name takes over a leaver's destination, and so takes its turn", async ({ fleet }) => {
    await fleet.commit('v1', { only: ['prod-new'] });
    await fleet.establish({
      members: ['dev', 'prod-a', 'prod-old'],
      steps: [step('dev'), step('prod', { approval: true })],
    });
    fleet.members.push('prod-new');
    await drop(fleet, 'prod-old');
    await fleet.stepIs('prod', { rollout: 2, reason: 'AwaitingApproval' });
    await fleet.memberIs('prod-new', { reason: 'AwaitingGate' });
    await stays(fleet, 'prod-old');
    expect(await fleet.application('prod-new')).toBeUndefined();
    await fleet.command('approve');
    await goes(fleet, 'prod-old');
    await fleet.runs({ 'prod-new': 'v1' });
  });

  test('a closed pull request needs no approval, even behind a change that does', async ({ fleet, onTestFinished }) => {
    let open = [1, 2];
    const answer = ({ url }, response) => {
      const request = (number) => ({
        number,
        title: `Change ${number}`,
        user: { login: 'author' },
        labels: [],
        head: { ref: `change-${number}`, sha: 'a'.repeat(40) },
        base: { ref: 'main' },
      });
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify(/page=[2-9]/.test(url) ? [] : open.map(request)));
    };
    const host = await serve(answer, undefined, onTestFinished);
    const template = { metadata: { name: fleet.full('prod-{{number}}'), labels: { env: 'prod' } } };
    const { spec } = fleet.manifest().spec.template;
    await fleet.establish({
      members: ['prod-1', 'prod-2'],
      steps: [step('prod', { approval: true })],
      spec: {
        generators: [{ pullRequest: { github: { owner: 'shop', repo: 'web', api: host.url } } }],
        template: { ...template, spec: { ...spec, source: { ...spec.source, path: 'prod-{{number}}' } } },
      },
    });
    await fleet.push('v2');
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
    open = [1];
    await fleet.refresh();
    await goes(fleet, 'prod-2');
    await fleet.stepIs('prod', { rollout: 3, reason: 'AwaitingApproval' });
    expect((await fleet.versions())['prod-1']).toBe('v1');
  });
});

import { describe, expect } from 'vitest';
import { PAUSED } from '../../../src/api/annotations.js';
import { ARGO, step, test } from '../../support/fleet.js';
import { webhookReceiver } from '../../support/webhook-receiver.js';

describe.concurrent('the record', () => {
  test('has each command once, with who, when and why, even if no controller ran', async ({
    fleet,
    t,
    onTestFinished,
  }) => {
    const receiver = await webhookReceiver(t, 'hook', onTestFinished);
    await fleet.establish({
      members: ['dev', 'prod', 'prod-old'],
      steps: [step('dev', { soak: '1h' }), step('prod')],
      spec: { syncPolicy: { deletionGuard: { max: 0 } } },
      controller: { args: ['--log-level=warn'] },
    });
    await fleet.annotate({ 'fleetstep.dev/notify': 'hook' });
    const run = (command: string, member?: string, ...args: string[]) =>
      fleet.command(command, ['--reason', `why ${command}`, ...args], member);

    await fleet.controller.kill();
    await run('pause');
    await fleet.command('pause', ['--reason', 'a second']);
    expect(await fleet.command('status')).toMatch(/why pause.*a second/);
    await run('resume');
    await run('hold', 'prod');
    expect(await fleet.command('history')).toMatch(/admin +paused +why pause[^]*held +why hold/);
    await fleet.controller.restart();

    await run('unhold', 'prod');
    await run('sync', 'dev', '--no-wait');
    await fleet.insist('dev', async () => (await fleet.application('dev')).operation === undefined);
    fleet.members = ['dev', 'prod'];
    await fleet.apply();
    await fleet.reaches('Stalled', 'DeletionsHeld');
    await fleet.memberIs('prod-old', { reason: 'DeletionsHeld', leaving: true });
    await run('confirm-deletion');
    await fleet.reaches('Ready');
    await fleet.push('v2');
    await fleet.stepIs('dev', { reason: 'Soaking' });
    await run('promote', undefined, '--step', 'prod');
    await fleet.runs({ prod: 'v2' });

    const reasons = [
      'why pause',
      'a second',
      ...['resume', 'hold', 'unhold', 'sync', 'confirm-deletion', 'promote'].map((one) => `why ${one}`),
    ];
    const signed = reasons.map((reason) => ({ by: 'admin', at: expect.stringMatching(/^20.*Z$/), reason }));
    const told = () => receiver.seen.flatMap(({ body }) => JSON.parse(body).command ?? []);
    await t.eventually(() => expect(told()).toMatchObject(signed));
    await t.eventually(async () => {
      const events = await t.kubectl(['get', 'events', `--field-selector=involvedObject.name=${fleet.name}`]);
      for (const reason of reasons) expect(events).toMatch(new RegExp(`by admin.*: ${reason}`));
    });

    await fleet.crash();
    await fleet.refresh();
    await fleet.annotate({ [PAUSED]: 'with kubectl' });
    const all = [...signed, { action: 'pause', reason: 'with kubectl', unsigned: true }];
    await t.eventually(() =>
      expect(fleet.controller.logs().filter(({ audit }) => audit)).toMatchObject(
        all.map((one) => ({ ...one, set: fleet.name })),
      ),
    );
    expect(JSON.parse(await fleet.command('history', ['-o', 'json'])).record).toMatchObject(all);
  });

  test.skipIf(ARGO)('is kept for a set without steps too', async ({ fleet, t }) => {
    await fleet.establish({ steps: null });
    await fleet.command('hold', ['--reason', 'first'], 'dev');
    await fleet.command('hold', ['--reason', 'second'], 'dev');
    expect((await fleet.application('dev')).metadata.annotations['fleetstep.dev/hold']).toMatch(/second.*first/);
    await t.eventually(async () => expect((await fleet.set()).status.record.entries).toHaveLength(2));
    expect(await fleet.command('history')).toMatch(/^WHEN.*\n.*first\n.*second\n$/);
  });
});

import { expect, onTestFinished } from 'vitest';
import { SECRETS } from '../../src/api/resources.js';
import { object, SYNCED_AND_HEALTHY, test, withCondition } from '../support/engine.js';
import { Fleet, step } from '../support/fleet.js';
import { openSidecars, pluginConfig, shell, SOPS_PLUGIN } from '../support/plugin-sidecar.js';

const secret = (password: string, notes?) => object('v1', 'Secret', 'db', { stringData: { password } }, notes);
const passwordIn = async (t) => atob((await t.live(SECRETS, 'db')).data.password);

test('the controller applies what the SOPS sidecar decrypts, and shows none of it', async ({ t }) => {
  const sidecars = openSidecars();
  onTestFinished(sidecars.stop);
  const key = await sidecars.sopsKey();
  await t.repo.commit({ 'app/db.sops.yaml': await key.encrypt(secret('first-password')) });
  const controller = await t.startController({
    args: [`--plugin-socket-dir=${sidecars.socketDir}`, '--plugin-count=1'],
  });
  await t.create({ syncPolicy: { automated: {} } });
  await t.until(withCondition('ComparisonError', '0 of the 1 plugin sidecars'));
  expect(await t.names(SECRETS)).toEqual([]);

  await sidecars.start(SOPS_PLUGIN, key.env);
  await t.refresh();
  await t.until({ status: { ...SYNCED_AND_HEALTHY.status, sourceType: 'Plugin' } });
  expect(await passwordIn(t)).toBe('first-password');
  expect(await t.fleetstep(['diff', 'app'])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('plugin'),
  });

  // The server quotes the value of a field that it refuses.
  const service = object('v1', 'Service', 'web', { spec: { type: 'second-password', ports: [{ port: 80 }] } });
  await t.repo.commit({ 'app/web.yaml': JSON.stringify(service) });
  await t.refresh();
  const failed = await t.until({ status: { operationState: { message: expect.stringContaining('spec.type') } } });
  const events = await t.kubectl(['get', 'events', '--output=json']);
  expect(JSON.stringify(failed) + events + controller.lines.join()).not.toMatch(/(first|second)-password/);
});

test('a manifest that no plugin has filled leaves the live Secret alone', async ({ t }) => {
  await t.push([secret('real')]);
  await Promise.all([t.startEngine(), t.create()]);
  expect(await t.sync()).toMatchObject({ phase: 'Succeeded' });

  await t.push([secret('<password>', { 'avp.kubernetes.io/path': 'secret/data/db' })]);
  expect(await t.sync()).toMatchObject({
    phase: expect.stringMatching(/Failed|Error/),
    message: expect.stringContaining('placeholder in stringData.password'),
  });
  expect(await passwordIn(t)).toBe('real');
});

test("of a plugin's output, what a step would receive has only the names", async ({ t }) => {
  const sidecars = openSidecars();
  onTestFinished(sidecars.stop);
  await sidecars.start(
    pluginConfig('opener', { discover: { fileName: './all.yaml' }, generate: shell('sed s/sealed/opened/ all.yaml') }),
  );
  const fleet = new Fleet(t);
  await fleet.establish({
    members: ['prod'],
    steps: [step('prod', { approval: true })],
    controller: { args: [`--plugin-socket-dir=${sidecars.socketDir}`, '--plugin-count=1'] },
  });
  await fleet.push('sealed', { pods: 'ok' });
  const shown = await fleet.command('changes', ['--step', 'prod', '--timeout', '2m']);
  expect(shown).toMatch(/ConfigMap\S+ changes.*\n.*Deployment\S+ is created/);
  expect(shown + fleet.controller.lines.join()).not.toContain('opened');
});

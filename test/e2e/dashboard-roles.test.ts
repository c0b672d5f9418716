import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { describeInBrowser, openPage } from '../support/browser.js';
import { CHART, helm, serviceAccountKubeconfig } from '../support/chart.js';
import { startUi } from '../support/dashboard.js';
import { Fleet, step, test } from '../support/fleet.js';

const PEOPLE = ['viewer', 'operator', 'approver'];
const button = (within, name: string) => within.getByRole('button', { name, exact: true });
const shows = (part, hasText: string | RegExp) => part.filter({ hasText }).first().waitFor();

/** Installs the chart, and gives the options for a controller that runs under its ServiceAccount. */
async function installChart({ t }: Fleet) {
  const roles = Object.fromEntries(PEOPLE.map((name) => [name, [{ kind: 'User', name }]]));
  await helm(t, ['install', 'fleetstep', CHART], { crds: { install: false }, roles });
  return { kubeconfig: await serviceAccountKubeconfig(t), args: ['--leader-elect=true'] };
}

const pageOf = async ({ t }: Fleet, user: string) =>
  openPage(await startUi(await t.kubeconfigOf(user)), { viewport: { width: 1280, height: 800 } });

/** With SCREENSHOTS set to a folder, each scene is saved there. */
async function capture(page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  await mkdir(folder, { recursive: true });
  await page.screenshot({ path: join(folder, `${name}.png`) });
}

/** Whether a click on its far corner would reach it, without any scrolling. */
const isInView = (locator) =>
  locator.evaluate((element) => {
    const { right, bottom } = element.getBoundingClientRect();
    return element.contains(element.ownerDocument.elementFromPoint(right - 5, bottom - 5));
  });

describeInBrowser("the dashboard under the chart's roles", () => {
  test('an approver sees what they approve and what runs, and a viewer is offered nothing', async ({ t, fleet }) => {
    const extra = (kind: string, fields: object) =>
      JSON.stringify({ apiVersion: 'v1', kind, metadata: { name: 'extra' }, ...fields });
    await fleet.establish({
      controller: await installChart(fleet),
      members: ['dev-cart', 'staging-cart', 'prod-cart', 'dev-search', 'prod-search'],
      steps: [step('dev'), step('staging'), step('prod', { approval: true })],
      release: {
        pods: 'ok',
        files: {
          'prod-cart/legacy.json': extra('ConfigMap', {}),
          'prod-cart/db.json': extra('Secret', { stringData: { password: 'first-password' } }),
        },
      },
    });
    const [page, viewer] = await Promise.all(['approver', 'viewer'].map((user) => pageOf(fleet, user)));
    const [dialog, panel] = [page.getByRole('dialog'), page.locator('aside')];
    await t.repo.commit(
      {
        'prod-cart/legacy.json': null,
        'prod-cart/db.json': extra('Secret', { stringData: { password: 'other-password' } }),
      },
      'Tidy the cart up',
    );
    await fleet.push('v2', { pods: 'ok', smoke: 'ok' });
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
    await shows(page.locator('.sets a'), '5 of 5 healthy');

    await page.getByRole('searchbox').fill('prod-cart');
    await capture(page, 'filter');
    await page.getByRole('list', { name: 'Applications found' }).getByRole('link').click();
    await shows(panel, /Running.*Wanted.*web:v1-ok/);
    await panel.getByRole('button', { name: 'Compare with next' }).click();
    await shows(panel, 'web:v1-ok → example.test/web:v2-ok');
    await button(page, 'Approve #2…').scrollIntoViewIfNeeded();
    expect(await isInView(button(page, 'Approve #2…'))).toBe(true);
    expect(await page.locator('.pipeline').evaluate(({ scrollWidth, clientWidth }) => scrollWidth <= clientWidth)).toBe(
      true,
    );
    await capture(page, 'panel');

    await page.getByRole('navigation', { name: 'Parts of the set' }).getByRole('link', { name: 'Versions' }).click();
    await button(page, 'Close').click();
    await shows(
      page.getByRole('table', { name: 'Versions' }).getByRole('row'),
      /^cartweb:v2-okweb:v2-okweb:v1-okbehind \w{7}$/,
    );
    await capture(page, 'versions');
    const wide = await t.fleetstep([
      'status',
      fleet.name,
      '-o',
      'wide',
      '--kubeconfig',
      await t.kubeconfigOf('approver'),
    ]);
    expect(wide.stdout).toMatch(/prod-cart +prod +Waiting +\w{7} +\w{7} .*web:v1-ok/);

    await viewer.getByRole('link', { name: fleet.name }).click();
    await button(viewer, 'What it changes…').waitFor();
    await viewer.locator('button[title*="may not"]', { hasText: 'Pause' }).waitFor();
    for (const name of ['Approve #2…', 'Pause…', 'Retry…', 'Roll back…'])
      expect(await button(viewer, name).isDisabled(), name).toBe(true);
    await capture(viewer, 'viewer');
    await button(viewer, 'What it changes…').click();
    await shows(viewer.getByRole('dialog'), 'Tidy the cart up');

    expect(await button(page, 'Pause…').isDisabled()).toBe(true);
    await button(page, 'Approve #2…').click();
    await shows(dialog.getByLabel('Objects that will be pruned'), `ConfigMap/${t.namespace}/extra`);
    await shows(dialog.getByLabel('Commits'), /Release v2.*Tidy the cart up/);
    await shows(dialog.getByLabel('Hooks that will run'), 'PostSync');
    await shows(dialog.getByLabel('Manifests'), /password: '?\*\*\* \(after\)/);
    expect(await dialog.textContent()).not.toMatch(new RegExp(`other-password|${btoa('other-password')}`));
    expect(await isInView(button(dialog, 'Approve rollout 2'))).toBe(true);
    await capture(page, 'approve');
    await button(dialog, 'Cancel').click();

    // An open diff follows the change that it is about.
    await page.getByRole('button', { name: 'web:v1-ok' }).first().click();
    await panel.getByRole('button', { name: 'Compare with next' }).click();
    await shows(panel, 'Rollout 2 is on its way to step prod');
    await button(page, 'Approve #2…').click();
    await dialog.getByLabel('Reason').fill('looks right');
    await button(dialog, 'Approve rollout 2').click();
    await shows(panel, 'No change is on its way to it');
    await fleet.reaches('Ready');
    expect(await t.kubectl(['get', 'configmap/extra', '--ignore-not-found'])).toBe('');
    await button(page, 'Close').click();
    await page.getByRole('link', { name: 'History' }).click();
    await shows(page.getByRole('table', { name: 'Record' }), /approver.*approved for step prod.*looks right/);
    await capture(page, 'history');
  });

  test('an operator is told what is broken, what is leaving, and that the controller is dead', async ({ t, fleet }) => {
    await fleet.establish({
      controller: await installChart(fleet),
      members: ['prod', 'prod-a', 'prod-b'],
      steps: [step('prod', { approval: true })],
      release: { pods: 'ok' },
      spec: { syncPolicy: { deletionGuard: { max: 0 } } },
    });
    const plain = Object.assign(new Fleet(t), { members: ['dev'] });
    await plain.commit('v1', { pods: 'crash' });
    await plain.apply({ steps: null });
    const page = await pageOf(fleet, 'operator');
    const tile = (member: string, word: string) => page.getByRole('option', { name: `${fleet.full(member)}: ${word}` });
    await fleet.pods('prod', 'v1', 'crash');
    await shows(page.getByRole('link', { name: plain.name }), /Stalled.*1 of 1 applications have failed/);
    await page.getByRole('link', { name: fleet.name }).click();
    await tile('prod', 'Failed').waitFor();
    await page.locator('button[title*="health was lost afterwards"]:disabled').waitFor();
    expect(await fleet.command('retry')).toMatch(/^nothing is started for/);

    await fleet.push('v2', { pods: 'ok' });
    await shows(page.getByLabel('Step prod'), /Awaiting approval.*1 failed · 2 healthy and waiting/);
    await page.locator('.tile.bad', { hasText: fleet.full('prod') }).waitFor();
    await page.locator('button[title*="verb approve"]:disabled').waitFor();
    fleet.members = ['prod', 'prod-a'];
    await fleet.apply();
    await tile('prod-b', 'To be deleted').waitFor();
    await capture(page, 'trouble');

    await fleet.controller.kill();
    await shows(page.getByRole('alert'), 'is not running');
    await shows(page.locator('.masthead'), 'No controller');
    await capture(page, 'dead');
    for (const args of [[], [fleet.name]]) {
      const { stdout } = await t.fleetstep(['status', ...args, '--kubeconfig', await t.kubeconfigOf('viewer')]);
      expect(stdout).toMatch(/^warning: the controller .* is not running/m);
    }
    await fleet.controller.restart();
    await shows(page.locator('.masthead'), 'Live');
    await page.keyboard.press('f');
    await shows(page.getByRole('link', { name: fleet.name }), '1 failing');
    await capture(page, 'fleet');
  });
});

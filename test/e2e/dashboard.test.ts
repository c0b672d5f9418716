import { expect } from 'vitest';
import { describeInBrowser, openPage } from '../support/browser.js';
import { startUi } from '../support/dashboard.js';
import { step, test } from '../support/fleet.js';
import { applyStrategy } from '../support/strategy.js';

const MARKUP = '<img src=x> & <b>bold</b>';

const button = (within, name: string) => within.getByRole('button', { name, exact: true });

describeInBrowser('the dashboard', () => {
  test('a person inspects, approves, pauses, retries and rolls back a release', async ({ t, fleet }) => {
    const steps = [step('dev'), step('prod', { approval: true, soak: '1h' })];
    const [, address] = await Promise.all([
      fleet.establish({ steps, release: { smoke: 'ok' } }),
      startUi(t.kubeconfig),
    ]);
    const page = await openPage(address);
    const [dialog, panel, prod] = [page.getByRole('dialog'), page.locator('aside'), page.getByLabel('Step prod')];
    const shows = (part, hasText: string | RegExp) => part.filter({ hasText }).waitFor();
    const confirm = async (verb: string) => {
      await button(dialog, verb).click();
      await dialog.waitFor({ state: 'detached' });
    };
    await page.getByRole('link', { name: fleet.name }).click();

    await fleet.push(MARKUP.replaceAll(' ', '_'));
    await button(prod, 'Approve #2…').waitFor();
    await page.getByRole('option', { name: `${fleet.full('prod')}: Waiting` }).click();
    await panel.getByRole('button', { name: 'Compare with next' }).click();
    await shows(panel.locator('pre'), /-\s+version: v1\+\s+version: <img_src=x>/);

    // The approval stays with the Rollout that was shown, though a newer one arrives under the open dialog.
    await page.keyboard.press('a');
    await shows(dialog, 'Approve rollout 2 for prod?');
    await fleet.push('v3', { smoke: 'ok' });
    await shows(dialog, 'Rollout 3 is newer');
    await dialog.getByLabel('Reason').fill(MARKUP);
    await confirm('Approve rollout 2');
    expect((await fleet.rollout(2)).spec.approvals).toMatchObject([{ step: 'prod', reason: MARKUP }]);
    expect((await fleet.rollout(3)).spec.approvals).toBeUndefined();
    await shows(prod, /Soak ends in (1h 0m|5\dm \d+s)/);
    await page.keyboard.press('h');
    await shows(page.getByRole('table', { name: 'History' }), MARKUP);
    await shows(prod, 'Release <img_src=x>_&_<b>bold</b>');
    expect(await page.locator('main img, aside img').count()).toBe(0);

    await page.keyboard.press('p');
    await shows(dialog, `Pause ${fleet.name}?`);
    await page.keyboard.press('Enter');
    await dialog.waitFor({ state: 'detached' });
    await button(page, 'Pause…').click();
    await confirm('Pause');
    await button(page, 'Resume…').click();
    await confirm('Resume');

    // A rollback that was previewed before a newer Rollout started is refused.
    await button(page, 'Roll back…').click();
    await shows(dialog, 'This aborts #2 and #3.');
    await fleet.push('v4', { smoke: 'fail' });
    await fleet.stepIs('dev', { rollout: 4, phase: 'Failed' });
    await button(dialog, 'Roll back to rollout 1').click();
    await shows(dialog.getByRole('alert'), 'rollout 4 has started since this preview');
    await button(dialog, 'Cancel').click();

    await page.getByRole('link', { name: 'Applications', exact: true }).click();
    await page.getByRole('option', { name: `${fleet.full('dev')}: Failed` }).click();
    await shows(panel.getByRole('listitem'), new RegExp(`PostSync hook Job/${fleet.full('dev')}-smoke.*Failed`));
    await shows(panel.getByLabel('Resources'), `ConfigMap/${fleet.full('dev')}`);
    await button(page, 'Retry…').click();
    await shows(dialog, 'Step dev, 1 failed application');
    await confirm('Retry');
    expect((await fleet.rollout(4)).spec.retries).toBe(1);

    await button(page, 'Roll back…').click();
    await shows(dialog.getByRole('row'), `PostSync Job/${fleet.full('prod')}-smoke`);
    await confirm('Roll back to rollout 1');
    await shows(page.locator('main .verdict'), 'RolledBack');
    expect(await fleet.versions()).toEqual({ dev: 'v1', prod: 'v1' });
  });

  test('an open diff follows the cluster', async ({ t, fleet }) => {
    const application = { syncPolicy: { automated: {} } };
    const [, address] = await Promise.all([fleet.establish({ application }), startUi(t.kubeconfig)]);
    await t.kubectl(['patch', 'configmap', fleet.full('dev'), '-p', '{"data":{"version":"edited"}}']);
    await t.eventually(async () => (await fleet.application('dev')).status.sync.status === 'OutOfSync');
    const page = await openPage(address);
    await page.getByRole('link', { name: fleet.name }).click();
    await page.getByRole('option', { name: fleet.full('dev') }).click();
    await button(page, 'Compare with its spec').click();
    await page.locator('aside pre', { hasText: 'version: edited' }).waitFor();
    await fleet.command('sync', [], 'dev');
    await page.getByText('The cluster matches its present spec').waitFor();
  });

  test('a person may do only what their own RBAC allows', async ({ t, fleet }) => {
    const kubeconfig = await t.kubeconfigOf('viewer');
    const refused = await t.fleetstep(['ui', '--port=0', `--kubeconfig=${kubeconfig}`]);
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/cannot watch applicationsets.*forbidden/),
    });

    const [apiGroup, metadata] = ['rbac.authorization.k8s.io', { name: 'read' }];
    const rules = [{ apiGroups: ['fleetstep.dev'], resources: ['*'], verbs: ['get', 'list', 'watch'] }];
    const binding = { roleRef: { apiGroup, kind: 'Role', name: 'read' }, subjects: [{ kind: 'User', name: 'viewer' }] };
    await t.apply(
      { apiVersion: `${apiGroup}/v1`, kind: 'Role', metadata, rules },
      { apiVersion: `${apiGroup}/v1`, kind: 'RoleBinding', metadata, ...binding },
    );
    await fleet.apply();
    await t.eventually(() => t.kubectl(['get', 'fset', '--as=viewer']));
    const page = await openPage(await startUi(kubeconfig));
    await page.getByText(/^viewer · /).waitFor();
    await page.getByRole('link', { name: fleet.name }).click();
    expect(await page.getByRole('alert').count()).toBe(0);
    await page.locator('button[title*="patch on applicationsets"]:disabled', { hasText: 'Pause' }).waitFor();
    await page.keyboard.press('p');
    expect(await page.getByRole('dialog').count()).toBe(0);
  });

  test('lanes are rows against steps, the troubled first, and each opens for its own commands', async ({
    t,
    fleet,
  }) => {
    await applyStrategy(t, { steps: [step('dev'), step('prod')], lanes: { by: 'service' } });
    const members = ['dev-cart', 'prod-cart', 'dev-search', 'prod-search'];
    const [, address] = await Promise.all([
      fleet.establish({ members, spec: { strategy: { ref: 'standard' } } }),
      startUi(t.kubeconfig),
    ]);
    await applyStrategy(t, { steps: [step('dev'), step('prod', { approval: true })], lanes: { by: 'service' } });
    await fleet.commit('v2');
    await fleet.push('v2', { only: ['dev-search'], smoke: 'fail' });
    const page = await openPage(address);
    await page.getByRole('link', { name: fleet.name }).click();
    const rows = page.getByRole('table', { name: 'Lanes' }).getByRole('row');
    await rows
      .nth(1)
      .filter({ hasText: /^search\s*Stalled\s*Failed/ })
      .waitFor();
    await rows
      .nth(2)
      .filter({ hasText: /^cart.*Passed.*Awaiting approval/ })
      .waitFor();

    await page.getByRole('link', { name: 'cart', exact: true }).click();
    await page.getByRole('heading', { name: `${fleet.name} / cart` }).waitFor();
    expect(await page.getByRole('option').count()).toBe(2);
    await button(page, 'Approve #3…').click();
    await button(page.getByRole('dialog'), 'Approve rollout 3').click();
    await fleet.runs({ 'prod-cart': 'v2', 'prod-search': 'v1' });
    await button(page, 'Pause…').click();
    await button(page.getByRole('dialog'), 'Pause').click();
    await button(page, 'Resume…').waitFor();
    await page.getByRole('heading').getByRole('link').click();
    await button(page, 'Pause…').waitFor();
  });
});

import { expect, test } from 'vitest';
import { describeInBrowser, openPage } from '../support/browser.js';
import { ListedObjects, serveDashboard, shopSet, ticketed } from '../support/dashboard.js';
import { eventually } from '../support/eventually.js';

describeInBrowser('the dashboard page', () => {
  test('a grid of 10,000 draws one screenful, and can be walked, filtered and shared', async () => {
    const api = new ListedObjects([shopSet(), ...Array.from({ length: 10_000 }, (_, i) => ticketed(`site-${i}`))]);
    const { address, key } = await serveDashboard(api);
    const page = await openPage(address, { colorScheme: 'dark' });
    await page.getByText('1 set, 10,000 applications').waitFor();
    await page.keyboard.press('j');
    await page.keyboard.press('Enter');
    const tiles = page.locator('[role=option]');
    await tiles.first().waitFor();
    expect(await tiles.count()).toBeLessThan(3000);

    for (const key of ['g', 'End', 'ArrowLeft']) await page.keyboard.press(key);
    await page.locator('.cursor[aria-label="site-9998: Healthy"]').waitFor();
    await page.keyboard.press('Enter');
    await page.locator('aside h2', { hasText: 'site-9998' }).waitFor();
    await page.keyboard.press('Escape');
    await page.locator('aside').waitFor({ state: 'detached' });

    api.put(ticketed('site-5000', { outcome: { state: 'Failed', at: '2030-01-01T00:00:00Z', message: 'disk full' } }));
    await page.locator('.chips button', { hasText: '1 Failed' }).waitFor();
    await page.keyboard.press('/');
    await page.keyboard.type('disk');
    await eventually(async () => (await tiles.count()) === 1);
    await tiles.click();
    expect(page.url()).not.toContain(key);
    await page.reload();
    await page.locator('aside', { hasText: 'disk full' }).waitFor();
    expect(await tiles.getAttribute('aria-label')).toBe('site-5000: Failed');

    const background = () => page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
    expect(await background()).toBe('rgb(16, 19, 24)');
    await page.keyboard.press('t');
    expect(await background()).toBe('rgb(245, 246, 248)');
  });

  test('a link opens with its application in view', async () => {
    const api = new ListedObjects([shopSet(), ...Array.from({ length: 3000 }, (_, i) => ticketed(`site-${i}`))]);
    const { address, origin } = await serveDashboard(api);
    const page = await openPage(address);
    await page.goto(`${origin}/#/sets/fleet/shop?density=named&application=fleet/site-2500`);
    const tile = page.getByRole('option', { name: 'site-2500' });
    await eventually(async () => expect((await tile.boundingBox()).y).toSatisfy((y) => y > 0 && y < 820));
  });

  test('it says when it is out of date, and a shared link opens once the printed address has been', async () => {
    const api = new ListedObjects([shopSet(), ticketed('before')]);
    const first = await serveDashboard(api);
    const page = await openPage(first.address);
    await page.getByRole('link', { name: /shop/ }).click();
    await page.getByRole('option', { name: 'before' }).waitFor();

    first.stop();
    await page.getByRole('alert').getByText('out of date').waitFor();
    api.put(ticketed('before'), 'DELETED');
    api.put(ticketed('after'));
    const second = await serveDashboard(api, first.port);
    await page.getByRole('alert').getByText('Open the address').waitFor();
    await (await page.context().newPage()).goto(second.address);
    await page.getByRole('option', { name: 'after' }).waitFor();
    expect(await page.getByRole('option').count()).toBe(1);
  });
});

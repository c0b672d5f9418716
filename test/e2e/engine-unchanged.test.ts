import { describe, expect } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/resources.js';
import { configMap, job, SYNCED_AND_HEALTHY, test, withCondition } from '../support/engine.js';

const release = (version: string) => [configMap('changing', { version }), configMap('same'), configMap('other')];

/** Syncs v1 through a proxy. `written` gives the writes since then, dry runs included. */
async function established(t, spec = {}) {
  const proxy = await t.startProxy();
  await t.startEngine({ kubeconfig: proxy.kubeconfig });
  await t.push(release('v1'));
  await t.create(spec);
  await t.sync();
  await t.until(SYNCED_AND_HEALTHY);
  proxy.writes.length = 0;
  const written = (plural = 'configmaps') =>
    proxy.writes.flatMap(({ path }) => new RegExp(`/${plural}/([\\w-]+)`).exec(path)?.[1] ?? []);
  return { proxy, written };
}

describe.concurrent("a rollout's sync", () => {
  test('of one changed object is one write to it, and one to the Application', async ({ t }) => {
    const { written } = await established(t);
    await t.push(release('v2'));
    expect(await t.sync()).toMatchObject({ phase: 'Succeeded', sync: { status: 'Synced' } });
    expect([written(), written('applications')]).toEqual([['changing'], ['app']]);
  });

  test.for([
    ['has drifted', {}],
    ['differs in an ignored field', { ignoreDifferences: [{ kind: 'ConfigMap', jsonPointers: ['/data/key'] }] }],
  ])('also writes an object that %s', async ([, spec], { t }) => {
    const { written } = await established(t, spec);
    await t.edit(CONFIG_MAPS, 'same', { data: { key: 'by hand' } });
    await t.push(release('v2'));
    await t.sync();
    expect((await t.live(CONFIG_MAPS, 'same')).data).toEqual({ key: 'value' });
    expect(written()).not.toContain('other');
  });

  test('writes what a remote base has changed since the last release', async ({ t }) => {
    const base = await t.git.createRepository(`${t.namespace}-base`);
    const moveBase = (key: string) =>
      base.commit({
        'base/kustomization.yaml': 'resources: [map.json]',
        'base/map.json': JSON.stringify(configMap('based', { key })),
      });
    const overlay = (version: string) =>
      t.repo.commit({
        'app/kustomization.yaml': `resources: [own.json, "${base.url}//base"]`,
        'app/own.json': JSON.stringify(configMap('changing', { version })),
      });
    const engine = await t.startEngine();
    await Promise.all([moveBase('old'), overlay('v1')]);
    await t.create();
    await t.sync();
    await engine.stop();
    await moveBase('new');
    await t.startEngine();
    await t.until(withCondition('UnstableRenderWarning', 'ConfigMap based'));

    await overlay('v2');
    await t.sync();
    expect((await t.live(CONFIG_MAPS, 'based')).data).toEqual({ key: 'new' });
  });

  test('writes an object whose last write got no answer, though the watch shows it as wanted', async ({ t }) => {
    const { proxy } = await established(t);
    proxy.silence({ watch: true, path: 'configmaps' });
    const lost = proxy.loseReply({ write: true, path: 'configmaps/changing' });
    await t.push(release('v2'));
    await t.start();
    await lost.reached;
    const refused = proxy.refuse({ write: true, path: 'configmaps/changing' }, 403);
    await t.ended();
    refused.clear();
    expect((await t.live(CONFIG_MAPS, 'changing')).data).toEqual({ version: 'v2' });
    await t.push(release('v1'));
    await t.sync();
    expect((await t.live(CONFIG_MAPS, 'changing')).data).toEqual({ version: 'v1' });
  });

  test('puts back what was deleted while a hook ran, though the watch has not said so', async ({ t }) => {
    const { proxy } = await established(t);
    proxy.silence({ watch: true, path: 'configmaps' });
    await t.push([...release('v1'), job('migrate', 'migrate:hold', { hook: 'PreSync' })]);
    await t.start();
    await t.message('migrate');
    await t.kubectl(['delete', 'configmap', 'same']);
    await t.setPods('ok');
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
    expect(await t.live(CONFIG_MAPS, 'same')).toBeDefined();
  });

  test('of large objects says how far its dry runs have got on a slow server', async ({ t }) => {
    const { proxy } = await established(t);
    const large = Array.from({ length: 10 }, (_, index) => configMap(`large-${index}`, { key: 'x'.repeat(600_000) }));
    const refused = proxy.refuse({ path: /large-.*dryRun/ }, 504);
    await t.push([...release('v1'), ...large]);
    await t.start();
    await t.message('large-0 fails its dry run');
    const held = proxy.hold({ path: /large-9.*dryRun/ });
    refused.clear();
    await t.message(/Checked \d of 10 objects/);
    held.clear();
    expect(await t.ended()).toMatchObject({ phase: 'Succeeded' });
  });
});

test("a person's sync writes every object", async ({ t }) => {
  const { written } = await established(t);
  await t.sync({}, { info: [], initiatedBy: { username: 'someone' } });
  expect(written().sort()).toEqual(['changing', 'other', 'same']);
});

import { expect } from 'vitest';
import { CONFIG_MAPS, CRDS } from '../../src/api/resources.js';
import { resetManagedFields, WatchCache } from '../../src/kube/cache.js';
import { systemClock } from '../../src/kube/clock.js';
import { widgetKind } from '../support/engine.js';
import { configMap, log, test as kubeTest } from '../support/kube.js';

const WATCH = { watch: true };
const LIST = /configmaps\?.*limit=/;

/** `open()` gives a cache behind the fault proxy; the rest changes ConfigMaps behind its back. */
const test = kubeTest.extend({
  world: async ({ t, faulty }, use) => {
    const { namespace } = t;
    const caches = [];
    const put = (name, value = '1', labels?) => t.api.apply(CONFIG_MAPS, configMap(namespace, name, { value }, labels));
    await use({
      put,
      remove: ({ metadata }) => t.api.delete(CONFIG_MAPS, metadata, { uid: metadata.uid }),
      open({ scope = {}, ...transport } = {}) {
        const api = faulty.connect(transport);
        const cache = new WatchCache({
          api,
          clock: systemClock,
          log,
          resource: CONFIG_MAPS,
          scope: { namespace, ...scope },
        });
        caches.push(cache);
        const history = [];
        cache.onChange((key, _before, after) => history.push(`${key.split('/')[1]}=${after?.data.value ?? 'gone'}`));
        const value = (name) => cache.get(`${namespace}/${name}`)?.data.value;
        /** Events arrive in order, so once this one has, all before it have. */
        const caughtUp = async () => {
          await put('marker', 'end', { mine: 'yes' });
          await t.eventually(() => value('marker') === 'end');
          return history.filter((entry) => !entry.startsWith('marker'));
        };
        return { cache, value, caughtUp };
      },
    });
    for (const cache of caches) cache.stop();
  },
});

const lists = (proxy) => proxy.requests.filter(({ path }) => LIST.test(path)).length;
const watching = (t, proxy) => t.eventually(() => proxy.requests.some(({ watch, status }) => watch && status === 200));

test('it follows changes, keeps its indexes current and drops managedFields', async ({ world }) => {
  const a = await world.put('a');
  const { cache, caughtUp } = world.open();
  await cache.start();
  const byValue = cache.index((object) => [object.data.value]);
  cache.onChange(() => {
    throw new Error('a faulty listener');
  });
  expect(byValue.get('1')[0].metadata).not.toHaveProperty('managedFields');
  await world.put('b');
  await world.put('b', '2');
  await world.remove(a);
  expect(await caughtUp()).toEqual(['a=1', 'b=1', 'b=2', 'a=gone']);
  expect([byValue.get('1').length, byValue.get('2').length]).toEqual([0, 1]);
});

test('after a reset it resumes without listing again', async ({ t, faulty, world }) => {
  const { cache, value, caughtUp } = world.open();
  await cache.start();
  await world.put('a');
  await t.eventually(() => value('a') === '1');
  faulty.resetConnections();
  await world.put('a', '2');
  expect(await caughtUp()).toEqual(['a=1', 'a=2']);
  expect(lists(faulty)).toBe(1);
});

test('after a 410 it lists again, and reports only what differs', async ({ t, faulty, world }) => {
  const [, b] = [await world.put('a'), await world.put('b')];
  const { cache, caughtUp } = world.open();
  const dropped = faulty.dropEvents(WATCH, { times: 1 });
  await cache.start();
  await watching(t, faulty);
  await world.remove(b);
  await dropped.reached;
  faulty.expireWatches();
  await t.eventually(() => cache.size === 1);
  expect(await caughtUp()).toEqual(['a=1', 'b=1', 'b=gone']);
});

test('a watch that falls silent is replaced', async ({ t, faulty, world }) => {
  faulty.silence((request) => request === faulty.requests.find(({ watch }) => watch));
  const { cache, value } = world.open({ silence: 500 });
  await cache.start();
  await world.put('a');
  await t.eventually(() => expect(value('a')).toBe('1'));
  expect(lists(faulty)).toBe(1);
});

test('an outage shows as its error, and clears by itself', async ({ t, faulty, world }) => {
  const { cache, value } = world.open();
  const health = [];
  cache.onHealth((error) => health.push(error?.status ?? 'ok'));
  await cache.start();
  const outage = faulty.refuse('configmaps', 503);
  faulty.resetConnections();
  await t.eventually(() => cache.error?.status === 503);
  await world.put('a');
  outage.clear();
  await t.eventually(() => value('a') === '1' && !cache.error);
  expect(health).toEqual(['ok', 503, 'ok']);
});

test('a forbidden watch stays an error although listing works', async ({ t, faulty, world }) => {
  faulty.refuse(WATCH, 403);
  const { cache } = world.open();
  const health = [];
  cache.onHealth((error) => health.push(error?.status ?? 'ok'));
  await cache.start();
  await t.eventually(() => lists(faulty) >= 4);
  expect(health).toEqual(['ok', 403]);
});

test('its own writes show at once, and late events never take it back', async ({ t, faulty, world }) => {
  const { cache, value, caughtUp } = world.open();
  const late = faulty.silence(WATCH);
  await cache.start();
  const a = await cache.create(configMap(t.namespace, 'a', { value: '1' }));
  await cache.patch(await cache.update({ ...a, data: { value: '2' } }), { merge: { data: { value: '3' } } });
  await cache.patch(a, { merge: { data: { value: 'dry' } } }, { dryRun: true });
  cache.observe(a);
  expect(value('a')).toBe('3');
  late.clear();
  expect(await caughtUp()).toEqual(['a=1', 'a=2', 'a=3']);
});

test('late events neither bring back what it deleted nor remove what it created again', async ({
  t,
  faulty,
  world,
}) => {
  const { cache, caughtUp } = world.open();
  const late = faulty.silence(WATCH);
  await cache.start();
  const a = await cache.create(configMap(t.namespace, 'a', { value: '1' }));
  await world.put('a', 'unseen');
  await cache.delete(a);
  await cache.delete(await cache.create(configMap(t.namespace, 'b', { value: '1' })));
  await cache.create(configMap(t.namespace, 'b', { value: '2' }));
  late.clear();
  expect(await caughtUp()).toEqual(['a=1', 'a=gone', 'b=1', 'b=gone', 'b=2']);
});

test('a late reply does not bring back an object that was deleted meanwhile', async ({ t, faulty, world }) => {
  const a = await world.put('a');
  const { cache, value } = world.open();
  await cache.start();
  const slow = faulty.holdReply({ method: 'PATCH' });
  const patched = cache.patch(a, { merge: { data: { value: '2' } } });
  await slow.reached;
  await world.remove(a);
  await t.eventually(() => cache.size === 0);
  slow.clear();
  await patched;
  expect(value('a')).toBeUndefined();
});

test('a slow list does not undo the writes that overtook it', async ({ t, faulty, world }) => {
  const [changed, deleted] = [await world.put('changed'), await world.put('deleted')];
  const { cache, value } = world.open();
  faulty.silence(WATCH);
  const slow = faulty.holdReply(LIST);
  const started = cache.start();
  await slow.reached;
  await cache.create(configMap(t.namespace, 'created', { value: '1' }));
  await cache.patch(changed, { merge: { data: { value: '2' } } });
  await cache.delete(deleted);
  slow.clear();
  await started;
  expect(['created', 'changed', 'deleted'].map(value)).toEqual(['1', '2', undefined]);
});

test('a 404 evicts the object, and a conflict brings the live one', async ({ faulty, world }) => {
  const [a, b] = [await world.put('a'), await world.put('b')];
  const { cache, value } = world.open();
  faulty.dropEvents(WATCH);
  await cache.start();
  await world.remove(a);
  await world.put('b', '2');
  await expect(cache.patch(a, { merge: {} })).rejects.toMatchObject({ status: 404 });
  await expect(cache.update(b)).rejects.toMatchObject({ status: 409 });
  expect(['a', 'b'].map(value)).toEqual([undefined, '2']);
});

test('verify mends what the watch missed, and reads nothing more when all is well', async ({ t, faulty, world }) => {
  const [deleted] = [await world.put('deleted'), await world.put('changed'), await world.put('same')];
  const { cache, value, caughtUp } = world.open();
  const dropped = faulty.dropEvents(WATCH, { times: 3 });
  await cache.start();
  await world.remove(deleted);
  await world.put('changed', '2');
  await world.put('created');
  await t.eventually(() => dropped.hits.length === 3);
  await caughtUp();
  expect(await cache.verify()).toBe(3);
  expect(['deleted', 'changed', 'created'].map(value)).toEqual([undefined, '2', '1']);
  expect(await cache.verify()).toBe(0);
});

test('an object outside its selector is not kept, and may come back', async ({ world }) => {
  const a = await world.put('a', '1', { mine: 'yes' });
  const other = await world.put('other');
  const { cache, value, caughtUp } = world.open({ scope: { labelSelector: 'mine in (yes, too),!theirs' } });
  await cache.start();
  expect(await cache.refresh(other.metadata)).toBeDefined();
  await cache.patch(a, { merge: { metadata: { labels: { theirs: 'yes' } } } });
  expect(value('a')).toBeUndefined();
  await cache.patch(a, { merge: { metadata: { labels: { theirs: null } } } });
  expect(await caughtUp()).toEqual(['a=1', 'a=gone', 'a=1']);
});

test('lifting the last finalizer evicts the object at once', async ({ faulty, world }) => {
  const a = await world.put('a');
  const { cache, value } = world.open();
  faulty.silence(WATCH);
  await cache.start();
  await cache.patch(a, { merge: { metadata: { finalizers: ['a.test/b'] } } });
  await cache.delete(a);
  expect(value('a')).toBe('1');
  await cache.patch(a, { merge: { metadata: { finalizers: null } } });
  expect(value('a')).toBeUndefined();
});

test("an update sheds the managedFields of an object that only we manage, and keeps another manager's", async ({
  t,
}) => {
  const { api, namespace } = t;
  const options = { api, clock: systemClock, log, resource: CONFIG_MAPS, scope: { namespace } };
  const cache = new WatchCache({ ...options, trim: resetManagedFields });
  const managersAfterUpdates = async (name, fieldManager) => {
    const created = await cache.create(configMap(namespace, name, { value: '1', other: '1' }), { fieldManager });
    const updated = await cache.update({ ...created, data: { value: '2', other: '1' } });
    await cache.update({ ...updated, data: { value: '3', other: '1' } });
    return (await api.get(CONFIG_MAPS, created.metadata)).metadata.managedFields?.map(({ manager }) => manager).sort();
  };
  expect(await managersAfterUpdates('ours', 'fleetstep')).toBeUndefined();
  expect(await managersAfterUpdates('theirs', 'kubectl')).toEqual(['fleetstep', 'kubectl']);
});

test("a reply restores the field that a watch under the CRD's former schema left out", async ({
  t,
  onTestFinished,
}) => {
  const { api, namespace } = t;
  const [size, colour] = [{ type: 'integer' }, { type: 'string' }];
  const [first, second] = [{ size }, { size, colour }].map((spec) => widgetKind(`${namespace}.example.test`, { spec }));
  const put = (spec) => {
    const widget = first.widget('db', spec);
    return t.eventually(() => api.apply(first.resource, { ...widget, metadata: { name: 'db', namespace } }));
  };
  await api.apply(CRDS, first.crd);
  await put({ size: 1 });
  const cache = new WatchCache({ api, clock: systemClock, log, resource: first.resource });
  onTestFinished(() => cache.stop());
  await cache.start();
  const seen = (spec) => t.eventually(() => expect(cache.get(`${namespace}/db`).spec).toMatchObject(spec));
  await put({ size: 2 });
  await seen({ size: 2 });

  await api.apply(CRDS, second.crd);
  const reply = await put({ size: 3, colour: 'red' });
  await seen({ size: 3 });
  cache.observe(reply);
  expect(cache.get(`${namespace}/db`).spec).toEqual({ size: 3, colour: 'red' });
});

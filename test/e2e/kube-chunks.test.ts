import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { CONFIG_MAPS, CONTROLLER_REVISIONS } from '../../src/api/resources.js';
import { ChunkStore } from '../../src/kube/chunks.js';
import { digestOf } from '../../src/lib/json.js';
import { configMap, test } from '../support/kube.js';

/** It hardly compresses. */
const noise = (count: number, seed = '') =>
  Array.from({ length: count }, (_, index) => createHash('sha256').update(`${seed}${index}`).digest('base64'));
const ownerIn = (t, name = 'owner') => t.api.create(CONFIG_MAPS, configMap(t.namespace, name));
const chunksIn = async ({ api, namespace }) => (await api.list(CONTROLLER_REVISIONS, { namespace })).items;

test('a small value stays inline', async ({ t }) => {
  const [store, owner, value] = [new ChunkStore(t.api), await ownerIn(t), { b: [1, 2n ** 60n], a: 'é' }];
  const stored = await store.put(owner, value);
  expect(stored).toEqual({ format: 1, digest: digestOf(value), inline: '{"a":"é","b":[1,1152921504606846976]}' });
  expect(await store.get(owner, stored)).toEqual(value);
});

test('a value past the largest object is split into objects under 256 KiB, and written once', async ({ t, faulty }) => {
  const [store, owner, value] = [
    new ChunkStore(faulty.connect()),
    await ownerIn(t, 'a'.repeat(99) + '.b'.repeat(77)),
    noise(50_000),
  ];
  const stored = await store.put(owner, value);
  const sizes = (await chunksIn(t)).map((chunk) => JSON.stringify(chunk).length);
  expect(sizes.length).toBeGreaterThan(8);
  expect(Math.max(...sizes)).toBeLessThan(256 * 1024);
  expect(await new ChunkStore(t.api).get(owner, stored)).toEqual(value);
  expect(await store.put(owner, value)).toEqual(stored);
  expect(faulty.writes).toHaveLength(sizes.length);
});

test("a sweep deletes only its owner's unwanted chunks", async ({ t }) => {
  const store = new ChunkStore(t.api);
  const [one, other] = [await ownerIn(t), await ownerIn(t, 'other')];
  const [, kept, theirs] = await Promise.all([
    store.put(one, noise(200)),
    store.put(one, noise(201)),
    store.put(other, noise(200)),
  ]);
  await store.sweep(one, [kept]);
  expect((await chunksIn(t)).map(({ metadata }) => metadata.name).sort()).toEqual(
    [...kept.chunks, ...theirs.chunks].sort(),
  );
});

test('chunks go with their owner, and a new owner of that name keeps its own', async ({ t }) => {
  const store = new ChunkStore(t.api);
  const old = await ownerIn(t);
  const first = await store.put(old, noise(200));
  await t.api.delete(CONFIG_MAPS, old.metadata, { uid: old.metadata.uid });
  const second = await store.put(await ownerIn(t), noise(200));
  expect(second.chunks).not.toEqual(first.chunks);
  await t.eventually(async () =>
    expect((await chunksIn(t)).map(({ metadata }) => metadata.name)).toEqual(second.chunks),
  );
});

test('a missing chunk, a corrupt one and a newer format are clear errors, and a put mends the first two', async ({
  t,
}) => {
  const [store, owner, value] = [new ChunkStore(t.api), await ownerIn(t), noise(200)];
  const stored = await store.put(owner, value);
  const [{ metadata, ...chunk }] = await chunksIn(t);
  await expect(store.get(owner, { ...stored, format: 2 })).rejects.toThrow(/format 2.*upgrade Fleetstep/);
  await expect(store.get(owner, { format: 1, digest: stored.digest, inline: '[]' })).rejects.toThrow('corrupt');

  await t.api.delete(CONTROLLER_REVISIONS, metadata, { uid: metadata.uid });
  await expect(store.get(owner, stored)).rejects.toThrow(
    `${metadata.name}, with data of ConfigMap ${t.namespace}/owner, is missing`,
  );

  const damaged = {
    ...chunk,
    metadata: { namespace: t.namespace, name: metadata.name },
    data: { gzip: chunk.data.gzip.slice(0, 400) },
  };
  await t.api.create(CONTROLLER_REVISIONS, damaged);
  await expect(store.get(owner, stored)).rejects.toThrow(`${metadata.name} is corrupt`);
  expect(await store.get(owner, await store.put(owner, value))).toEqual(value);
});

test('a chunk of format 1, as first released, can still be read', async ({ t }) => {
  const data = { format: 1, gzip: 'H4sIAAAAAAAAA6tWSiwoyMlMTizJzM8rVrKKVkpJLVPSUSooyk9Riq0FACRs7JofAAAA' };
  const metadata = { namespace: t.namespace, name: 'frozen' };
  await t.api.create(CONTROLLER_REVISIONS, {
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata,
    revision: 0,
    data,
  });
  const stored = { format: 1, digest: '07e507ee862bdc9b46c42a58d8c740c4', chunks: ['frozen'] };
  expect(await new ChunkStore(t.api).get(await ownerIn(t), stored)).toEqual({ applications: ['dev', 'prod'] });
});

import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { fitted, readChanges, writeChanges } from '../../src/controller/changes/store.js';
import { summariseChanges } from '../../src/rollout/changes/summary.js';

const noise = (seed: string, lines: number) =>
  Array.from({ length: lines }, (_, line) => `+${createHash('sha256').update(`${seed} ${line}`).digest('hex')}`).join(
    '\n',
  );
const entry = (text: string, applications = ['web']) => ({ text, count: applications.length, applications });
const answerWith = (changes: object) => ({
  format: 1,
  plan: 'p',
  basis: 'b',
  provisional: false,
  changes: {
    counts: { create: 0, update: 1, delete: 0 },
    applications: [],
    commits: [],
    sections: {},
    cut: [],
    ...changes,
  },
});
const place = {
  rollout: { apiVersion: 'v1', kind: 'Rollout', metadata: { name: 'n'.repeat(253), uid: 'one' } },
  step: 'prod',
};

const SET = { apiVersion: 'v1', kind: 'ApplicationSet', metadata: { name: 'shop', uid: 'set' } };

function oneObject() {
  const api = { held: undefined, get: async () => api.held, create: async (_, object) => (api.held = object) };
  return api;
}

test('a huge answer fits into one object, keeps its deletions, and says what was cut', async () => {
  const names = Array.from({ length: 20_000 }, (_, index) => noise(`name ${index}`, 1));
  const whole = answerWith({
    applications: names.map((name) => ({ name, action: 'update', from: ['a'], to: ['b'] })),
    sections: {
      deleted: [entry('PersistentVolumeClaim/shop/data', names)],
      diffs: Array.from({ length: 40 }, (_, index) => entry(noise(`diff ${index}`, 1500))),
    },
  });
  const api = oneObject();
  await writeChanges(api, SET, place, fitted(whole));
  expect(JSON.stringify(api.held).length).toBeLessThan(256 * 1024);
  expect(api.held.metadata.name.length).toBeLessThanOrEqual(253);

  const { changes } = await readChanges(api, place);
  expect(changes.sections.deleted).toMatchObject([{ text: 'PersistentVolumeClaim/shop/data', count: 20_000 }]);
  expect(changes.cut.join('\n')).toMatch(
    /Applications: \d+ of 20000[^]*Manifests: 40 of 40 entries are shortened[^]*Manifests: \d+ of 40/,
  );
  expect(summariseChanges(changes)).toMatchObject({
    complete: false,
    text: expect.stringMatching(/data.*this is not all$/),
  });
});

test('an answer that fits is whole, and is not taken for that of a later set of the same name', async () => {
  const [api, whole] = [oneObject(), answerWith({ sections: { diffs: [entry(noise('one', 100))] } })];
  await writeChanges(api, SET, place, fitted(whole));
  expect(await readChanges(api, place)).toEqual(whole);
  expect(await readChanges(api, place, { metadata: { uid: 'another' } })).toBeUndefined();
});

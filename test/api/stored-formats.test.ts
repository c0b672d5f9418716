import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { HOLD, PAUSES, TICKET } from '../../src/api/annotations.js';
import { applicationSetStatus, heldList } from '../../src/api/application-set-status.js';
import { applicationStatus } from '../../src/api/application-status.js';
import { holdOn } from '../../src/api/hold.js';
import { pausesOn } from '../../src/api/pause.js';
import { openPlan, PLAN_FORMAT, storedPlan } from '../../src/api/plan.js';
import { signedOn } from '../../src/api/record.js';
import { ROLLOUT_FORMAT, rolloutSpec, rolloutStatus } from '../../src/api/rollout.js';
import { TICKET_FORMAT, ticketOf } from '../../src/api/ticket.js';
import { readChanges } from '../../src/controller/changes/store.js';
import { CHUNK_FORMAT, ChunkStore } from '../../src/kube/chunks.js';
import { declaredIn } from '../../src/sync/apply/declared.js';
import { decodeInventory, decodeNotes, encodeInventory } from '../../src/sync/inventory.js';
import { PROGRESS_FORMAT } from '../../src/sync/operation-state.js';

/** Captured from real runs by `npm run capture-formats`. Clusters hold such data, so a sample is never changed. */
const SAMPLES = new URL('../fixtures/stored/', import.meta.url);
const FOLDERS = readdirSync(SAMPLES);

test('the formats that this release writes have samples', () => {
  expect(FOLDERS).toContain(
    `format-${Math.max(ROLLOUT_FORMAT, PLAN_FORMAT, TICKET_FORMAT, CHUNK_FORMAT, PROGRESS_FORMAT)}`,
  );
});

describe.for(FOLDERS)('%s', (folder) => {
  const sample = (name: string) => JSON.parse(readFileSync(new URL(`${folder}/${name}.json`, SAMPLES), 'utf8'));
  const chunks = new ChunkStore({
    get: async (_, { name }) => sample('chunks').find(({ metadata }) => metadata.name === name),
  });

  test.for([
    ['rollout-inline', 'inline', 2],
    ['rollout-chunked', 'chunks', 16],
  ])('%s and its plan open whole', async ([name, form, size]) => {
    const rollout = sample(name);
    expect([rolloutSpec.parse(rollout.spec), rolloutStatus.parse(rollout.status)]).toEqual([
      rollout.spec,
      rollout.status,
    ]);
    expect(rollout.spec.plan).toHaveProperty(form);
    const plan = await chunks.get(rollout, rollout.spec.plan);
    expect(storedPlan.parse(plan)).toEqual(plan);
    expect(openPlan(storedPlan.parse(plan)).applications.size).toBe(size);
  });

  test.for([
    ['application-held', 'inline', 1],
    ['application-chunked', 'chunks', 91],
    ['application-running', 'chunks', 91],
  ])('the ticket, status and inventory of %s open whole', async ([name, form, size]) => {
    const application = sample(name);
    expect(ticketOf(application)).toEqual(JSON.parse(application.metadata.annotations[TICKET]));
    expect(applicationStatus.parse(application.status)).toEqual(application.status);
    expect(application.status.inventory).toHaveProperty(form);
    const stored = await chunks.get(application, application.status.inventory);
    expect(decodeInventory(stored).size).toBe(size);
    expect(encodeInventory(decodeInventory(stored))).toEqual(stored);
  });

  test('a relapse, and a plan with those that have joined and left, open whole', async () => {
    const [application, rollout] = [sample('application-relapsed'), sample('rollout-departures')];
    expect(ticketOf(application)).toEqual(JSON.parse(application.metadata.annotations[TICKET]));
    expect(ticketOf(application)!.relapse).toMatchObject({ reason: 'Unavailable' });
    expect(applicationStatus.parse(application.status)).toEqual(application.status);
    expect(rolloutSpec.parse(rollout.spec)).toEqual(rollout.spec);
    const plan = await chunks.get(rollout, rollout.spec.plan);
    expect(storedPlan.parse(plan)).toEqual(plan);
    expect(plan).toMatchObject({ leavers: [{}], dropouts: [{}], applications: [{ newcomer: true }, { former: {} }] });
  });

  test("notes on health, and a wait at a child's gate, open whole", async () => {
    const [noted, gated] = [sample('application-health-notes'), sample('application-child-gate')];
    const stored = await chunks.get(noted, noted.status.inventory);
    expect(decodeNotes(stored).map(([, { kind }]) => kind)).toEqual(['finished', 'unreported']);
    expect(encodeInventory(decodeInventory(stored), decodeNotes(stored))).toEqual(stored);
    expect(ticketOf(gated)).toEqual({ ...JSON.parse(gated.metadata.annotations[TICKET]), childGate: {} });
    expect(applicationStatus.parse(gated.status)).toEqual({ ...gated.status, childGate: expect.any(String) });
  });

  test('declared fields, and an object that is moving, open whole, and the fingerprints are made as they were', async () => {
    const application = sample('application-moving');
    const stored = await chunks.get(application, application.status.inventory);
    const inventory = decodeInventory(stored);
    expect(encodeInventory(inventory)).toEqual(stored);
    const { ref, declared, movingTo } = [...inventory.values()].find(({ ref }) => ref.name === 'moving');
    const manifest = { apiVersion: 'v1', kind: ref.kind, metadata: { name: ref.name }, data: { key: 'value' } };
    expect([declared, movingTo]).toEqual([declaredIn(manifest), expect.stringMatching(/-prod$/)]);
  });

  test('an operation in progress is one that this release carries on', () => {
    const { progress } = sample('application-running').status.operationState;
    expect(progress).toMatchObject({ format: PROGRESS_FORMAT, stage: 'PostSync' });
  });

  test('a hold opens whole, and ends at its time', () => {
    const application = sample('application-held');
    expect(holdOn(application, 0)).toEqual(JSON.parse(application.metadata.annotations[HOLD]));
    expect(holdOn(application, Date.parse('2100-01-01T00:00:00Z'))).toBeUndefined();
  });

  test('a Rollout after a change of lanes, and a set with lanes and pauses, open whole', async () => {
    const [rollout, set] = [sample('rollout-lane'), sample('set-lanes')];
    expect(rolloutSpec.parse(rollout.spec)).toEqual(rollout.spec);
    expect(rollout.spec).toMatchObject({ lane: 'search', regroups: true, follows: 1, promotions: [{ step: 'prod' }] });
    const plan = await chunks.get(rollout, rollout.spec.plan);
    expect(storedPlan.parse(plan)).toEqual(plan);
    expect(plan).toMatchObject({ formerMembers: [{}], applications: [{ arrival: {}, prerequisites: [{}] }] });
    expect(applicationSetStatus.parse(set.status)).toEqual({ ...set.status, laneCounts: expect.anything() });
    expect(pausesOn(set, 0)).toEqual(JSON.parse(set.metadata.annotations[PAUSES]).pauses);
    expect(pausesOn(set, Date.parse('2100-01-01T00:00:00Z'))).toEqual([]);
  });

  test('what a step received, the record and the signatures of commands open whole', async () => {
    const [holder, set] = [sample('changes'), sample('set-record')];
    const stored = await readChanges(
      { get: async () => holder },
      { rollout: { metadata: { name: 'any' } }, step: 'prod' },
    );
    expect(stored).toEqual(
      JSON.parse(gunzipSync(Buffer.from(holder.metadata.annotations['fleetstep.dev/changes'], 'base64')).toString()),
    );
    expect(applicationSetStatus.parse(set.status)).toEqual(set.status);
    expect(set.status.record.entries).toEqual(expect.arrayContaining(signedOn(set)));
    expect(signedOn(set).map(({ action }) => action)).toEqual(['confirm-deletion', 'pause']);
  });

  test('set status and its list of held deletions open whole', async () => {
    const set = sample('set-held-deletions');
    expect(applicationSetStatus.parse(set.status)).toEqual(set.status);
    const list = await chunks.get(set, set.status.heldDeletions.list);
    expect(heldList.parse(list)).toEqual(list);
    expect(list).toHaveLength(14);
  });
});

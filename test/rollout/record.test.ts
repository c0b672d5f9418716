import { expect, test } from 'vitest';
import { COMMANDS, CONFIRM_DELETION, HOLD, OPERATION_ID, PAUSED } from '../../src/api/annotations.js';
import { signedOn, withSignature } from '../../src/api/record.js';
import { describeEntry } from '../../src/rollout/record/describe.js';
import { entriesAddedTo, entriesOfApplication, entriesOfSet } from '../../src/rollout/record/entries.js';
import { isOnRecord, withEntries } from '../../src/rollout/record/merge.js';
import { ago, NOW } from './fixture.js';

const AT = '2030-01-07T12:00:00Z';
const marked = (annotations = {}, fields = {}) => ({ metadata: { name: 'web', annotations }, spec: {}, ...fields });
const entry = (id: number, fields = {}) => ({
  id: String(id),
  action: 'pause',
  by: 'ann',
  at: ago(1000 - id),
  ...fields,
});
const said = (entries) => entries.map(describeEntry).map((text) => text.replace(` at ${AT}`, ''));

test('a signature keeps any text, and its name cannot be overridden from inside', () => {
  const reason = 'two\nlines\tand "quotes"';
  const signed = marked({ [COMMANDS]: withSignature(marked(), entry(1, { reason })) });
  expect(signedOn(signed)).toEqual([entry(1, { reason })]);
  const forged = `bob\t${JSON.stringify({ format: 1, ...entry(2) })}\nnonsense`;
  expect(signedOn(marked({ [COMMANDS]: forged }))).toMatchObject([{ by: 'bob' }]);
});

const HELD = { status: { heldDeletions: { token: 't', count: 1, applications: ['db'] } } };
test.for([
  [{}, { [PAUSED]: 'upgrade' }, ['paused by someone (unsigned): upgrade']],
  [{ [PAUSED]: 'true' }, {}, ['resumed by someone (unsigned)']],
  [{ [PAUSED]: 'one' }, { [PAUSED]: 'two' }, ['paused by someone (unsigned): two']],
  [{}, { [CONFIRM_DELETION]: 't' }, ['deletion confirmed (1 application: db) by someone (unsigned)']],
  [{}, { [CONFIRM_DELETION]: 'stale' }, []],
  [{}, { [PAUSED]: 'x', [COMMANDS]: withSignature(marked(), entry(1, { at: AT })) }, ['paused by ann']],
])('a set that goes from %j to %j', ([before, after, expected]) => {
  expect(said(entriesOfSet(marked(before, HELD), marked(after, HELD), NOW))).toEqual(expected);
});

const syncing = (operation) => marked({}, { operation });
test.for([
  [
    'is held with kubectl',
    marked(),
    marked({ [HOLD]: '{"by":"ann","reason":"why"}' }),
    ['web held by ann (unsigned): why'],
  ],
  ['loses a hold that has expired', marked({ [HOLD]: JSON.stringify({ until: ago(1) }) }), marked(), []],
  [
    "is synced in Argo CD's UI",
    marked(),
    syncing({ sync: { prune: true }, initiatedBy: { username: 'ann' } }),
    ['web synced by hand (pruning) by ann (unsigned)'],
  ],
  ['heals itself', marked(), syncing({ sync: {}, initiatedBy: { automated: true } }), []],
  ['gets a ticket', marked(), syncing({ sync: {}, info: [{ name: OPERATION_ID, value: 'op' }] }), []],
  ['has a dry run', marked(), syncing({ sync: { dryRun: true } }), []],
])('an application that %s', ([, before, after, expected]) => {
  expect(said(entriesOfApplication(before, after, { now: NOW }))).toEqual(expected);
});

test("a Rollout's new commands are entries, but for those that the controller carries over", () => {
  const rollout = (generation: number, spec: object) => ({ metadata: { generation }, spec: { number: 7, ...spec } });
  const approvals = [{ step: 'dev', by: 'ann' }];
  const after = rollout(2, {
    approvals,
    promotions: [{ step: 'prod', by: 'bob', reason: 'outage' }],
    abort: { by: 'fleetstep' },
  });
  expect(said(entriesAddedTo(rollout(1, { approvals }), after, NOW))).toEqual([
    'rollout 7 promoted to step prod by bob: outage',
  ]);
});

test.for([
  ['', 100],
  ['\u0001'.repeat(512), 5],
])('a full record drops its oldest, and still knows that it has had them: %#', ([reason, kept]) => {
  const entries = Array.from({ length: 150 }, (_, id) => entry(id, { reason }));
  const record = entries.reduce((stored, one) => withEntries(stored, [one, one]), undefined);
  expect(record.entries).toEqual(entries.slice(-kept));
  expect([entries.every((one) => isOnRecord(record, one)), isOnRecord(record, entry(150))]).toEqual([true, false]);
});

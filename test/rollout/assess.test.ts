import { expect, test } from 'vitest';
import { BLOCKED_SINCE } from '../../src/api/annotations.js';
import { ago, NOW, pipelineOf } from './fixture.js';

const STARTED = { dev: 'Progressing' };
const DELETED = { deletionTimestamp: ago(1), finalizers: ['example.test/hold'] };
/** The flags that decide whether a step passes, fails or starts another application. */
const TELLING = ['awaitingOutcome', 'needsTicket', 'needsRetryTicket', 'inFlight', 'proven', 'failing', 'departing'];

test.for([
  ['its step has not started', 'old', { records: {} }, 'Waiting AwaitingGate', []],
  ['its step has started', 'old', {}, 'Waiting AwaitingSlot', ['awaitingOutcome', 'needsTicket']],
  ['its ticket is written', 'pending', {}, 'Pending AwaitingEngine', ['awaitingOutcome', 'inFlight']],
  ['its sync runs', 'syncing', {}, 'Progressing Progressing', ['awaitingOutcome', 'inFlight']],
  ['its pods start', 'starting', {}, 'Progressing AwaitingHealth', ['awaitingOutcome', 'inFlight']],
  ['it has passed', 'passed', {}, 'Healthy', ['proven']],
  [
    'it has passed, and is Degraded for a moment',
    'shaky',
    {},
    'Progressing AwaitingHealth',
    ['awaitingOutcome', 'proven'],
  ],
  ['it has passed, and stays Degraded', 'relapsed', {}, 'Failed Degraded', ['failing']],
  ['it has failed', 'failed', {}, 'Failed SyncFailed', ['failing']],
  [
    'a person retries it',
    'failed',
    { commands: { retries: 1 } },
    'Waiting AwaitingSlot',
    ['awaitingOutcome', 'needsRetryTicket'],
  ],
  ['a person skips it', 'failed', { commands: { skips: [{ application: 'dev-web' }] } }, 'Skipped Skipped', []],
  ['a person holds it', 'held', {}, 'Skipped Held', []],
  ["another's operation runs", 'busy', {}, 'Waiting OperationInTheWay', ['awaitingOutcome']],
  ['generation has missed it', 'frozen', {}, 'Waiting Frozen', []],
  ['it has left the set', 'leaver', {}, 'Waiting AwaitingGate', ['departing']],
  [
    'it has left, and is being deleted',
    { like: 'leaver', metadata: DELETED },
    {},
    'Progressing BeingDeleted',
    ['inFlight'],
  ],
  [
    'its finalizers do not clear',
    { like: 'old', metadata: DELETED, annotations: { [BLOCKED_SINCE]: `${ago(600)} deletion` } },
    {},
    'Failed DeletionStuck',
    ['failing'],
  ],
  [
    'another set owns it',
    {
      like: 'old',
      metadata: { ownerReferences: [{ kind: 'ApplicationSet', name: 'other', uid: 'other', controller: true }] },
    },
    {},
    'Waiting OwnedByAnother',
    ['awaitingOutcome'],
  ],
  [
    'the server refuses it',
    { like: 'old', refusal: { message: 'no', retryAt: NOW + 1 } },
    {},
    'Waiting WriteRefused',
    ['awaitingOutcome'],
  ],
])('an application, when %s', ([, look, story, shown, flags]) => {
  const app = pipelineOf({ apps: { 'dev-web': look }, records: STARTED, ...story }).apps.get('dev-web');
  expect([app.state, app.reason].join(' ').trim()).toBe(shown);
  expect(TELLING.filter((flag) => app.flags.includes(flag))).toEqual(flags);
});

import { beforeAll, expect, test, vi } from 'vitest';
import { transitionsOf } from '../../scripts/state-diagram.js';
import { BLOCKED_SINCE, HOLD } from '../../src/api/annotations.js';
import { ticketOf } from '../../src/api/ticket.js';

const NOW = Date.parse('2030-01-07T12:00:00Z');
const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();
const PASSED = { outcome: { state: 'Healthy', at: ago(300) } };
const LATE = { ticket: { issuedAt: ago(600) } };
const HELD = { annotations: { [HOLD]: 'looking into it' } };
const ABORTED = { commands: { abort: {} } };
const DELETED = { metadata: { deletionTimestamp: ago(1), finalizers: ['example.test/hold'] } };
const STUCK = { ...DELETED, annotations: { [BLOCKED_SINCE]: `${ago(600)} deletion` } };
const recovering = (seconds) => ({
  like: 'passed',
  ticket: {
    ...PASSED,
    relapse: { since: ago(200), reason: 'Degraded', message: '', recovery: { since: ago(seconds), health: 'then' } },
  },
});
const inHistory = (username, revision) => ({ status: { history: [{ revision, initiatedBy: { username } }] } });

/** What happens to `dev-web`, whose step works on v2, and the state that the machine then has it in. */
const STORIES = [
  ['it waits for a slot', 'old', 'Waiting'],
  ['its dependency does not exist', { like: 'old', after: 'db' }, 'Waiting'],
  ['that has lasted for its deadline', { like: 'old', after: 'db' }, 'Failed.Ended', { stuckFor: 600 }],
  ['the engine has not seen its ticket', 'pending', 'Pending'],
  ['its own operation runs', 'syncing', 'Progressing.Syncing'],
  ['a person syncs its pins', { like: 'syncing', by: 'foreign' }, 'Progressing.Syncing'],
  ['a person syncs another revision', { like: 'starting', by: 'foreign', revision: 'v1' }, 'Pending'],
  ['its own operation has synced another revision', { like: 'starting', revision: 'v1' }, 'Pending'],
  ['its sync has succeeded', 'starting', 'Progressing.Verifying'],
  ['history has its sync', { like: 'pending', ...inHistory('op', 'v2') }, 'Progressing.Verifying'],
  ["history has another's sync", { like: 'pending', ...inHistory('someone', 'v2') }, 'Pending'],
  ['history has its ID at another revision', { like: 'pending', ...inHistory('op', 'v1') }, 'Pending'],
  ['it is healthy after its sync', { like: 'starting', health: 'Healthy' }, 'Progressing.Passing'],
  ['its sync has failed', { like: 'starting', sync: 'Failed' }, 'Progressing.Failing'],
  [
    'a hook has failed',
    { like: 'starting', status: { hooks: { kind: 'failed', message: '' } } },
    'Progressing.Failing',
  ],
  [
    'it stays Degraded',
    { like: 'starting', health: 'Degraded', ticket: { degradedSince: ago(15) } },
    'Progressing.Failing',
  ],
  ...['pending', 'syncing', 'starting'].flatMap((like) => [
    [`its deadline passes while it is ${like}`, { like, ...LATE }, 'Progressing.Failing'],
    [`its Rollout is aborted while it is ${like}`, like, 'Progressing.Failing', ABORTED],
    [`it is held while it is ${like}`, { like, ...HELD }, 'Skipped'],
  ]),
  ['it has passed', 'passed', 'Healthy'],
  ['it turns unhealthy', { like: 'passed', health: 'Progressing' }, 'Progressing.Unhealthy'],
  ['that ends in time', { like: 'shaky', health: 'Healthy' }, 'Healthy'],
  [
    'that lasts',
    { like: 'shaky', ticket: { ...PASSED, degradedSince: ago(15), unhealthySince: ago(15) } },
    'Failed.Relapsed',
  ],
  [
    "it stays Degraded behind a child's gate",
    { like: 'shaky', ticket: { ...PASSED, degradedSince: ago(15) }, status: { childGate: 'it needs approval' } },
    'Failed.Relapsed',
  ],
  ['it has been healthy again for a minute', recovering(60), 'Failed.Relapsed'],
  ['it has been healthy again for two', recovering(120), 'Failed.Recovering'],
  ['a person retries while it is healthy again', recovering(1), 'Failed.Recovering', { commands: { retries: 1 } }],
  ['it has failed, and turns healthy by itself', { like: 'failed', sync: 'Succeeded' }, 'Failed.Ended'],
  [
    'it has failed, and a person syncs its pins',
    { like: 'failed', sync: 'Succeeded', by: 'foreign' },
    'Failed.Recovering',
  ],
  ['it has left, and is being deleted', { like: 'leaver', ...DELETED }, 'Progressing.Deleting'],
  ['its deletion is stuck', { like: 'leaver', ...STUCK }, 'Failed.Ended'],
  ['a set without steps syncs it', 'syncing', 'Progressing.Syncing', { allAtOnce: true }],
  ['a set without steps has synced it', 'passed', 'Healthy', { allAtOnce: true }],
  ['a set without steps has broken it', 'shaky', 'Failed.Ended', { allAtOnce: true }],
];

let machine, pipelineOf, refusedAsEmpty;
const taken = new Set();

// The machine remembers its answers, so only a fresh copy is asked every question.
beforeAll(async () => {
  vi.resetModules();
  ({ applicationMachine: machine } = await import('../../src/rollout/application/machine.js'));
  const transition = machine.transition;
  vi.spyOn(machine, 'transition').mockImplementation((snapshot, event, scope) => {
    for (const definition of machine.getTransitionData(snapshot, event)) taken.add(definition);
    return transition(snapshot, event, scope);
  });
  ({ pipelineOf } = await import('./fixture.js'));
  ({ refusedAsEmpty } = await import('../../src/controller/argocd/empty-renders.js'));
});

const assessed = (look, story = {}) =>
  pipelineOf({ apps: { 'dev-web': look }, records: { dev: 'Progressing' }, ...story }).apps.get('dev-web');

function behindFailedNewcomer() {
  const apps = { 'dev-web': { like: 'failed', newcomer: true }, 'prod-web': { like: 'missing', newcomer: true } };
  return pipelineOf({ apps, records: { dev: 'Passed', prod: 'Progressing' } }).apps.get('prod-web');
}

function withEmptyRender() {
  const { live } = assessed('pending');
  return refusedAsEmpty(live, live, () => 0);
}

const adopted = () => assessed({ like: 'passed', ticket: null }).write;

test.for(STORIES)('when %s', ([, look, node, story]) => expect(assessed(look, story).node).toBe(node));

test('a newcomer fails with the one that it waits for', () => expect(behindFailedNewcomer().state).toBe('Failed'));

test('one that already runs its target passes without a sync', () =>
  expect(ticketOf(adopted())).toMatchObject({ kind: 'adopted', outcome: { state: 'Healthy' } }));

test('an empty render fails its ticket', () => expect(ticketOf(withEmptyRender()).outcome.state).toBe('Failed'));

test('these stories take every transition of the machine', () => {
  for (const [, look, , story] of STORIES) assessed(look, story);
  behindFailedNewcomer();
  withEmptyRender();
  adopted();
  const untaken = transitionsOf(machine.root).filter((definition) => !taken.has(definition));
  // Loading the module takes this one, to find the state of a new ticket.
  expect(untaken.map(({ source, eventType }) => `${source.key}: ${eventType}`)).toEqual(['Waiting: ticket written']);
});

import { describe, expect, test } from 'vitest';
import { OPERATION_ID, REFRESH } from '../../src/api/annotations.js';
import { ARGO_CD } from '../../src/controller/argocd/traits.js';
import { evaluateTicket } from '../../src/rollout/application/evaluate-ticket.js';
import { DEGRADED_GRACE } from '../../src/rollout/application/relapse.js';
import { BUILTIN } from '../../src/rollout/engine.js';

const PIN = 'a'.repeat(40);
const OTHER = 'b'.repeat(40);
const source = { repoURL: 'https://git.example.test/shop.git', path: 'web', targetRevision: PIN };
const spec = { project: 'default', source, destination: { name: 'edge', namespace: 'shop' } };
const ticket = {
  format: 1,
  set: 'uid',
  rollout: 2,
  step: 'dev',
  attempt: 1,
  kind: 'sync',
  operationId: 'op',
  digest: 'd',
  revisions: [PIN],
  issuedAt: new Date(0).toISOString(),
};
const ours = { sync: { revision: PIN }, info: [{ name: OPERATION_ID, value: 'op' }] };

const result = (operation, fields = {}) => ({
  operation,
  phase: 'Succeeded',
  startedAt: '1999-01-01T00:00:00Z',
  syncResult: { revision: PIN, source },
  ...fields,
});
const green = {
  health: { status: 'Healthy' },
  sync: { status: 'Synced', revision: PIN, comparedTo: { source, destination: spec.destination } },
};

function evaluate(status, { annotations, operation, ...input } = {}) {
  const application = { metadata: { name: 'web', annotations }, spec, operation, status: { ...green, ...status } };
  return evaluateTicket({
    application,
    ticket,
    engine: BUILTIN,
    availability: { kind: 'available' },
    hooks: () => ({ kind: 'finished' }),
    deadline: 600_000,
    retries: 0,
    now: 1000,
    ...input,
  });
}
const outcomeOf = (...args) => evaluate(...args).ticket.outcome?.state;

describe('an application passes', () => {
  test.each([
    ['on its own operation, whatever the engine thinks the time is', { operationState: result(ours) }],
    ["on a person's full sync of the pin", { operationState: result({ sync: {} }) }],
    [
      'on its history, after a self-heal has erased the result',
      {
        operationState: result({ sync: { resources: [{}] } }),
        history: [{ revision: PIN, initiatedBy: { username: 'op' } }],
      },
    ],
    [
      'with leftovers that may not be pruned',
      {
        operationState: result(ours),
        sync: { ...green.sync, status: 'OutOfSync' },
        resources: [{ status: 'OutOfSync', requiresPruning: true }],
      },
    ],
  ])('%s', (_, status) => expect(outcomeOf(status)).toBe('Healthy'));

  test('only once the outcome has been written', () => {
    expect(evaluate({ operationState: result(ours) }).state).toBe('Progressing');
  });

  test('on proof that is in when the controller comes back after the deadline', () => {
    expect(outcomeOf({ operationState: result(ours) }, { now: 9e6 })).toBe('Healthy');
  });
});

describe('an application does not pass', () => {
  test.each([
    ['on green health alone', {}],
    ['on history from before the ticket', { history: [{ revision: PIN, initiatedBy: { username: 'someone' } }] }],
    [
      'on a sync of another revision',
      { operationState: result({ sync: {} }, { syncResult: { revision: OTHER, source } }) },
    ],
    [
      'on a sync of another source',
      { operationState: result({ sync: {} }, { syncResult: { revision: PIN, source: { ...source, path: 'x' } } }) },
    ],
    ['on a partial sync', { operationState: result({ sync: { resources: [{ kind: 'Service' }] } }) }],
    ['on a dry run', { operationState: result({ sync: { dryRun: true } }) }],
    ['on a sync without hooks', { operationState: result({ sync: { syncStrategy: { apply: {} } } }) }],
    ['on literal manifests', { operationState: result({ sync: { manifests: ['{}'] } }) }],
    ['between retries', { operationState: result(ours, { phase: 'Running', finishedAt: '1999-01-01T00:00:01Z' }) }],
    ['on a status of another revision', { operationState: result(ours), sync: { ...green.sync, revision: OTHER } }],
    [
      'on a status of another destination',
      { operationState: result(ours), sync: { ...green.sync, comparedTo: { source, destination: {} } } },
    ],
    [
      'with an object out of sync',
      {
        operationState: result(ours),
        sync: { ...green.sync, status: 'OutOfSync' },
        resources: [{ status: 'OutOfSync' }],
      },
    ],
    ['when the comparison failed', { operationState: result(ours), sync: { ...green.sync, status: 'Unknown' } }],
  ])('%s', (_, status) => expect(outcomeOf(status)).toBeUndefined());
});

test('S3: Degraded fails an application only once it has lasted', () => {
  const degraded = { operationState: result(ours), health: { status: 'Degraded', message: 'no metrics' } };
  const noted = evaluate(degraded).ticket;
  expect(evaluate(degraded, { ticket: noted, now: DEGRADED_GRACE })).toMatchObject({
    ticket: noted,
    wakeAt: DEGRADED_GRACE + 1000,
  });
  expect(evaluate(degraded, { ticket: noted, now: DEGRADED_GRACE + 1000 }).ticket.outcome).toMatchObject({
    state: 'Failed',
    message: 'no metrics',
  });
  expect(outcomeOf({ operationState: result(ours) }, { ticket: noted })).toBe('Healthy');
});

test('a failure stands when health returns, and falls to a new full sync', () => {
  const failed = evaluate({ operationState: result(ours), health: { status: 'Progressing' } }, { now: 600_000 }).ticket;
  expect(failed.outcome.reason).toBe('DeadlineExceeded');
  expect(outcomeOf({ operationState: result(ours) }, { ticket: failed })).toBe('Failed');
  expect(outcomeOf({ operationState: result({ sync: {} }) }, { ticket: failed })).toBe('Healthy');
});

test('a manual ticket has no deadline', () => {
  expect(evaluate({}, { ticket: { ...ticket, kind: 'manual' }, now: 9e9 })).toMatchObject({
    state: 'Pending',
    reason: 'AwaitingManualSync',
  });
});

test('where health lags, it counts only after a refresh that was asked for a second after the sync', () => {
  const status = { operationState: result(ours) };
  const engine = { ...BUILTIN, healthLags: true };
  const seen = evaluate(status, { engine }).ticket;
  expect(evaluate(status, { engine, ticket: seen, now: 1500 })).toMatchObject({ ticket: seen, wakeAt: 2000 });
  const asked = evaluate(status, { engine, ticket: seen, now: 2000 });
  expect([asked.refresh, asked.ticket.outcome]).toEqual([true, undefined]);
  expect(outcomeOf(status, { engine, ticket: asked.ticket, annotations: { [REFRESH]: 'normal' } })).toBeUndefined();
  expect(outcomeOf(status, { engine, ticket: asked.ticket })).toBe('Healthy');
});

describe('an engine that misses writes', () => {
  const confirming = { ...ticket, confirmation: { sync: 'op', seenAt: new Date(4000).toISOString(), asked: true } };
  const unstarted = [{}, { operation: ours, ticket }];
  const unrefreshed = [{ operationState: result(ours) }, { annotations: { [REFRESH]: 'normal' }, ticket: confirming }];

  /** The seconds at which the ticket is written while nothing else happens, up to its outcome. */
  function writes([status, input], engine) {
    const seconds = [];
    for (let now = 5000, { ticket } = input; !ticket.outcome;) {
      const evaluated = evaluate(status, { ...input, engine, ticket, now });
      if (evaluated.ticket === ticket) now = evaluated.wakeAt;
      else seconds.push(now / 1000);
      ticket = evaluated.ticket;
    }
    return seconds;
  }

  test('is reminded of an operation and of a refresh, ever more rarely, and the deadline stands', () => {
    expect(writes(unstarted, ARGO_CD)).toEqual([15, 30, 60, 120, 240, 480, 600]);
    expect(writes(unrefreshed, ARGO_CD)).toEqual([20, 35, 65, 125, 245, 485, 600]);
  });

  test('is not reminded of an operation that it is running, and no other engine is reminded at all', () => {
    expect(writes([{ operationState: result(ours, { phase: 'Running' }) }, unstarted[1]], ARGO_CD)).toEqual([600]);
    expect(writes(unstarted, BUILTIN)).toEqual([600]);
  });
});

describe('a sync that Argo CD fails before any condition names the cluster', () => {
  const cause = 'failed to get cluster info for "https://edge.example.test": error synchronizing cache state';
  const cutOff = `ComparisonError: Failed to load live state: ${cause}`;
  const failed = (message) => result(ours, { phase: 'Error', message, finishedAt: '1999-01-01T00:00:10Z' });

  test.each([
    ['ClusterUnreachable', 'nothing was ever compared', cutOff, undefined],
    ['ClusterUnreachable', 'the last comparison is older', cutOff, '1999-01-01T00:00:00Z'],
    ['ClusterUnreachable', 'the last comparison began in the same second', cutOff, '1999-01-01T00:00:10Z'],
    ['SyncFailed', "the words are a hook's", `one or more tasks failed, reason: ${cause}`, undefined],
    ['SyncFailed', 'the render is at fault', 'ComparisonError: Failed to load target state: bad YAML', undefined],
  ])('is %s when %s', (reason, _, message, reconciledAt) => {
    const { ticket } = evaluate({ operationState: failed(message), reconciledAt }, { engine: ARGO_CD });
    expect(ticket.outcome).toMatchObject({ state: 'Failed', reason });
  });

  test('stops counting as unreachable once a later comparison has no complaint', () => {
    const status = { operationState: failed(cutOff), reconciledAt: '1999-01-01T00:00:11Z' };
    expect(ARGO_CD.isUnreachable({ status })).toBe(false);
  });
});

test("a child that waits at a gate stops its parent's deadline, which then counts anew", () => {
  const waiting = { operationState: result(ours), health: { status: 'Progressing' } };
  const gated = evaluate({ ...waiting, childGate: 'it needs approval' }, { now: 700_000 });
  expect(gated).toMatchObject({ state: 'Progressing', reason: 'AwaitingChild', message: 'it needs approval' });
  expect(evaluate({ ...waiting, childGate: 'still' }, { ticket: gated.ticket, now: 800_000 }).ticket).toBe(
    gated.ticket,
  );
  const { ticket: passed, wakeAt } = evaluate(waiting, { ticket: gated.ticket, now: 900_000 });
  expect([passed.outcome, wakeAt]).toEqual([undefined, 1_500_000]);
  expect(outcomeOf(waiting, { ticket: passed, now: 1_500_000 })).toBe('Failed');
  // A gate from before the engine saw the operation excuses nothing.
  expect(outcomeOf({ childGate: 'an old one' }, { now: 700_000 })).toBe('Failed');
});

describe('a sync that reports success', () => {
  const succeeded = { operationState: result(ours) };

  test.each([
    ['finished', 'Healthy'],
    ['unfinished', undefined],
    ['failed', 'Failed'],
  ])('with a hook that is read as %s has the outcome %s', (kind, state) => {
    expect(outcomeOf(succeeded, { hooks: () => ({ kind, message: 'smoke' }) })).toBe(state);
  });

  test('fails at the deadline if a hook never finishes', () => {
    const { ticket } = evaluate(succeeded, { hooks: () => ({ kind: 'unfinished', message: 'smoke' }), now: 600_000 });
    expect(ticket.outcome).toMatchObject({ reason: 'DeadlineExceeded', message: expect.stringContaining('smoke') });
  });

  test('stays failed when its failed hook has been cleaned up', () => {
    const { ticket } = evaluate(succeeded, { hooks: () => ({ kind: 'failed', message: 'smoke' }) });
    expect(outcomeOf(succeeded, { ticket })).toBe('Failed');
  });
});

import { describe, expect, test } from 'vitest';
import { recordOf } from '../../src/rollout/history/history.js';
import { ago, decisionOn, pipelineOf, SHUT } from './fixture.js';

const APPROVED = { approvals: [{ step: 'prod' }] };
const CHECKS = [{ name: 'errors' }];

/** The step's phase in Rollout 2, why it waits, and whether it may write tickets or would take a newer Rollout. */
function outcomeOf(step: string, story) {
  const { history, waits, open } = decisionOn(story);
  const { phase, yielding } = recordOf(history.numbered(2), step);
  return [phase, waits.get(step)?.reason, open.has(step) && 'open', yielding && 'yielding'].filter(Boolean).join(' ');
}

describe('a step that is offered a Rollout', () => {
  const offered = { apps: { 'dev-web': 'passed', 'prod-web': 'old' }, records: { dev: 'Passed' } };
  const unchanged = { 'dev-web': 'passed', 'prod-web': { like: 'old', same: true } };
  const everyGate = { approval: true, windows: SHUT };

  test.for([
    ['starts it', {}, 'Progressing'],
    ['waits for approval', { prod: { approval: true } }, 'Waiting AwaitingApproval'],
    ['starts once approved', { prod: { approval: true }, commands: APPROVED }, 'Progressing'],
    ['waits for a pause', { paused: true }, 'Waiting Paused'],
    ['waits for its window', { prod: { windows: SHUT } }, 'Waiting WindowClosed'],
    [
      'may be let past its window',
      { prod: { windows: SHUT }, commands: { expedites: [{ step: 'prod', ignoreWindows: true }] } },
      'Progressing',
    ],
    ['asks for approval before all else', { prod: everyGate, paused: true }, 'Waiting AwaitingApproval'],
    ['names a pause before a window', { prod: everyGate, paused: true, commands: APPROVED }, 'Waiting Paused'],
    ['needs no gate if nothing changes for it', { apps: unchanged, prod: everyGate, paused: true }, 'Progressing'],
    [
      'needs approval for a deletion alone',
      { apps: { ...unchanged, 'prod-db': 'leaver' }, prod: everyGate },
      'Waiting AwaitingApproval',
    ],
    [
      'waits while an earlier step may be degrading',
      { apps: { 'dev-web': 'shaky', 'prod-web': 'old' } },
      'Waiting AwaitingHealth',
    ],
    [
      'is held by an earlier step that has degraded',
      {
        apps: { 'dev-web': 'relapsed', 'prod-web': 'old' },
        records: { dev: { phase: 'Passed', relapse: 'dev-web: health is Degraded' } },
      },
      'Waiting EarlierStepDegraded',
    ],
    ['starts although it is empty', { apps: { 'dev-web': 'passed' }, prod: everyGate }, 'Progressing'],
    [
      'stops if it is empty and required',
      { apps: { 'dev-web': 'passed' }, prod: { required: true } },
      'Waiting RequiredStepEmpty',
    ],
  ])('%s', ([, story, outcome]) => expect(outcomeOf('prod', { ...offered, ...story })).toBe(outcome));
});

describe('a step that has started', () => {
  const one = (look) => ({ apps: { 'dev-web': look, 'prod-web': 'old' } });
  const two = (first, second, name = 'dev-b-web') => ({
    apps: { 'dev-a-web': first, [name]: second, 'prod-web': 'old', 'prod-db': 'old' },
  });
  const soak = (seconds, health) => ({ dev: { phase: 'Soaking', soak: { since: ago(seconds), health, relapses: 0 } } });
  const healthy = pipelineOf({ ...one('passed'), records: { dev: 'Progressing' } }).apps.healthFingerprint('dev');
  const sample = (passed) => ({ passed, sampledAt: ago(1), message: 'status' });

  test.for([
    ['writes tickets', one('old'), 'Progressing Progressing open'],
    ['writes none during a pause', { ...one('old'), paused: true }, 'Progressing Paused'],
    ['lets what is in flight finish during a pause', { ...one('syncing'), paused: true }, 'Progressing Progressing'],
    [
      'stops at an approval that is added midway',
      { ...one('old'), dev: { approval: true } },
      'Waiting AwaitingApproval yielding',
    ],
    ["waits for another's operation", one('busy'), 'Progressing OperationInTheWay open'],
    ['passes when all are healthy', one('passed'), 'Passed'],
    ['fails over its budget', two('passed', 'failed'), 'Failed BudgetExceeded yielding'],
    ['passes within its budget', { ...two('passed', 'failed'), dev: { maxFailures: 1 } }, 'Passed'],
    [
      'keeps an input from later steps that only a failed application reads',
      { ...two('passed', 'failed', 'dev-db'), dev: { maxFailures: 1 } },
      'Waiting InputUnproven yielding',
    ],
    ['does not pass on held applications alone', { apps: { 'dev-web': 'held' } }, 'Waiting NothingProven yielding'],
    ['does not pass with a frozen application', two('passed', 'frozen'), 'Waiting Frozen yielding'],
    ['begins to soak', { ...one('passed'), dev: { soak: '1m' } }, 'Soaking Soaking'],
    ['passes after its soak', { ...one('passed'), dev: { soak: '1m' }, records: soak(60, healthy) }, 'Passed'],
    [
      'soaks again after an unseen break',
      { ...one('passed'), dev: { soak: '1m' }, records: soak(60, 'other') },
      'Soaking Soaking',
    ],
    [
      'still writes tickets while its soak is broken',
      { ...one('missing'), dev: { soak: '1m' }, records: soak(5, healthy) },
      'Soaking SoakBroken open',
    ],
    [
      'fails when its soak stays broken',
      { ...one('shaky'), dev: { soak: '1m' }, records: soak(600) },
      'Failed SoakFailed yielding',
    ],
    ['waits for its checks', { ...one('passed'), dev: { checks: CHECKS } }, 'Soaking AwaitingChecks'],
    [
      'passes on its checks',
      { ...one('passed'), dev: { checks: CHECKS }, records: soak(5, healthy), sample: sample(true) },
      'Passed',
    ],
    [
      'fails on a check',
      { ...one('passed'), dev: { checks: CHECKS }, records: soak(5, healthy), sample: sample(false) },
      'Failed CheckFailed yielding',
    ],
  ])('%s', ([, story, outcome]) =>
    expect(outcomeOf('dev', { records: { dev: 'Progressing' }, ...story })).toBe(outcome),
  );

  test('passes a rollback without approval, window or soak', () => {
    const prod = { approval: true, windows: SHUT, soak: '1h' };
    const story = { apps: { 'prod-web': 'passed' }, prod, commands: { restores: 1 }, records: { prod: 'Progressing' } };
    expect(outcomeOf('prod', story)).toBe('Passed');
  });

  test('keeps the record of a soak that is over at once', () => {
    const { history } = decisionOn({ ...one('passed'), dev: { soak: '0s' }, records: { dev: 'Progressing' } });
    expect(recordOf(history.numbered(2), 'dev')).toMatchObject({ phase: 'Passed', soak: { health: healthy } });
  });
});

test('a step that degrades after its pass says so in its record, and blames the Rollout', () => {
  const { history, fault } = decisionOn({
    apps: { 'dev-web': 'relapsed', 'prod-web': 'old' },
    records: { dev: 'Passed' },
  });
  expect(recordOf(history.numbered(2), 'dev').relapse).toContain('dev-web');
  expect(fault.rollout.spec.number).toBe(2);
});

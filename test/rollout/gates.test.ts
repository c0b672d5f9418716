import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { REASONS } from '../../src/api/reasons.js';
import { checksProgress, failedCheck, withSamples } from '../../src/rollout/gates/checks.js';
import { MAX_RELAPSES, soakProgress } from '../../src/rollout/gates/soak.js';
import { guardObjection } from '../../src/rollout/step/deletions.js';
import { strategyProblems } from '../../src/rollout/step/strategy.js';

const soaking = { step: { name: 'dev', soak: '10s', progressDeadline: '1m' }, rollout: { spec: {} } };
const at = (time: number) => new Date(time).toISOString();

test('a relapse that came and went while no controller ran still restarts the soak', () => {
  const { record } = soakProgress(soaking, undefined, 'before', 0);
  expect(soakProgress(soaking, record, 'before', 10_000).state).toBe('done');
  expect(soakProgress(soaking, record, 'after', 10_000)).toMatchObject({ state: 'soaking', until: 20_000 });
});

test('a soak fails when health stays broken for the deadline, or keeps breaking', () => {
  const { record } = soakProgress(soaking, soakProgress(soaking, undefined, 'fine', 0).record, undefined, 1000);
  expect([60_999, 61_000].map((now) => soakProgress(soaking, record, undefined, now).state)).toEqual([
    'relapsed',
    'failed',
  ]);
  expect(soakProgress(soaking, { since: at(0), health: 'fine', relapses: MAX_RELAPSES }, 'again', 1).state).toBe(
    'failed',
  );
});

test('a check counts each sample once, and a pass from before a relapse proves nothing', () => {
  const checks = [{ name: 'errors', failureLimit: 1 }];
  const count = (records, passed, time) =>
    withSamples(checks, records, () => ({ passed, sampledAt: at(time), message: '' }));
  const once = count(count([], false, 1), false, 1);
  expect([failedCheck(checks, once), failedCheck(checks, count(once, false, 2))?.failures]).toEqual([undefined, 2]);
  const passed = count(once, true, 5);
  expect(checksProgress(checks, passed, at(0), 6)).toEqual({ unproven: [], due: [], wakeAt: 30_005 });
  expect(checksProgress(checks, passed, at(6), 6)).toMatchObject({ unproven: ['errors'], due: checks });
});

test.each([
  [{ keep: 1, lose: 3 }, false],
  [{ keep: 1, lose: 4 }, true],
  [{ keep: 300, lose: 100 }, false],
  [{ keep: 299, lose: 101 }, true],
  [{ keep: 0, lose: 1 }, true],
  [{ keep: 0, lose: 9, mayBeEmpty: true }, false],
  [{ keep: 0, lose: 9, max: '100%' }, false],
  [{ keep: 9, lose: 1, max: 0 }, true],
])('the deletion guard, given %o, holds: %s', ({ keep, lose, max, mayBeEmpty }, held) => {
  const set = { spec: { syncPolicy: { deletionGuard: { max } } } };
  expect(guardObjection(set, { applications: { size: keep }, mayBeEmpty }, lose) !== undefined).toBe(held);
});

test.each([
  [{ type: 'Rolling' }, 'use RollingSync or AllAtOnce'],
  [{ rollingSync: { steps: [{}] } }, 'steps but no type'],
  [{ type: 'RollingSync' }, 'at least one entry'],
  [{ type: 'RollingSync', rollingSync: { steps: [{ name: '2' }, {}] } }, 'two steps are named "2"'],
  [
    { type: 'RollingSync', rollingSync: { steps: [{ matchExpressions: [{ key: 'env', operator: 'in' }] }] } },
    'step 1: operator "in"',
  ],
  [
    { type: 'RollingSync', rollingSync: { steps: [{ checks: [{ name: 'c', prometheus: {} }] }] } },
    'check "c" needs min or max',
  ],
])('the strategy %j is refused', (strategy, cause) => {
  expect(strategyProblems({ strategy })).toEqual([expect.stringContaining(cause)]);
});

test('every reason is explained in the manual', () => {
  const manual = readFileSync(new URL('../../docs/reference/status.md', import.meta.url), 'utf8');
  expect(REASONS.filter((reason) => !manual.includes(`\`${reason}\``))).toEqual([]);
});

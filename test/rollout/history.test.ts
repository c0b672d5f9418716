import { expect, test } from 'vitest';
import { History } from '../../src/rollout/history/history.js';
import { expiredRollouts } from '../../src/rollout/history/retention.js';
import { revivingPromotions } from '../../src/rollout/history/revival.js';
import { rollbackTarget } from '../../src/rollout/history/rollback.js';

const steps = ['dev', 'prod'];

/** Rollouts from 1 up, each as the phases of dev and prod, and any spec fields. */
function historyOf(...rollouts) {
  return new History(
    rollouts.map(([dev, prod, spec], index) => {
      const records = [dev, prod].map((phase, i) => ({
        name: steps[i],
        phase,
        startedAt: ['Waiting', 'Superseded'].includes(phase) ? undefined : 'then',
        yielding: phase === 'Failed',
      }));
      const phase = prod === 'Superseded' ? prod : dev === 'Passed' && prod === 'Passed' ? 'Completed' : 'Progressing';
      return { metadata: {}, spec: { number: index + 1, steps, ...spec }, status: { phase, steps: records } };
    }),
  );
}

const done = ['Passed', 'Passed'];
const offered = ['Passed', 'Waiting'];
const promoted = { promotions: [{ step: 'prod' }] };

test.each([
  [
    'an idle step takes the newest that the step before has passed',
    [done, offered, offered, ['Progressing', 'Waiting']],
    3,
  ],
  ['a busy step keeps its own', [['Passed', 'Progressing'], offered], 1],
  ['a failed step takes the fix', [['Passed', 'Failed'], offered], 2],
  [
    'an approval binds a step that has not started',
    [done, [...offered, { approvals: [{ step: 'prod' }] }], offered],
    2,
  ],
  ['a promotion needs no earlier step', [done, ['Failed', 'Waiting', promoted]], 2],
  [
    'a promotion takes a busy step off its own',
    [
      ['Passed', 'Progressing'],
      ['Waiting', 'Waiting', promoted],
    ],
    2,
  ],
  ['after a promotion a step never goes back', [done, offered, ['Failed', 'Passed', promoted]], undefined],
  [
    'a promotion covers no later Rollout',
    [
      ['Failed', 'Passed', promoted],
      ['Failed', 'Waiting'],
    ],
    undefined,
  ],
  ['an aborted Rollout is passed over', [done, offered, [...offered, { abort: {} }]], 2],
  [
    'a change of steps withdraws what came before',
    [done, offered, ['Progressing', 'Waiting', { supersedes: true }]],
    undefined,
  ],
  ['a rollback starts at the last step', [done, ['Passed', 'Progressing'], ['Waiting', 'Waiting', { restores: 1 }]], 3],
])('%s', (_, rollouts, expected) => {
  expect(historyOf(...rollouts).next('prod')?.spec.number).toBe(expected);
});

test.each([
  ['from an unfinished Rollout, the last that passed', [done, done, ['Failed', 'Waiting']], 2],
  ['from a completed one, the one before it', [done, done, done], 2],
  ['from a completed rollback, one further back', [done, done, done, [...done, { restores: 2 }]], 1],
  ['never a plan that was rolled back', [done, done, [...done, { restores: 1 }], done], 3],
  ['from an unfinished rollback, its own target', [done, done, ['Waiting', 'Failed', { restores: 1 }]], 1],
  ['nothing before the first', [done], undefined],
])('a rollback returns to: %s', (_, rollouts, expected) => {
  const history = historyOf(...rollouts);
  expect(rollbackTarget(history, history.newest).spec?.number).toBe(expected);
});

test('a rollback by number takes only a plan that passed every step', () => {
  const history = historyOf(done, ['Passed', 'Superseded'], done);
  expect(rollbackTarget(history, history.newest, 2)).toEqual({ problem: 'Rollout 2 did not pass every step' });
});

test('every Rollout that a step may take or last passed is kept, and ten more', () => {
  const history = historyOf(done, ...Array(12).fill(['Passed', 'Superseded']), ...Array(15).fill(offered));
  expect(expiredRollouts(history).map(({ spec }) => spec.number)).toEqual([2, 3]);
});

const failed = (after?: number, spec = {}) => [
  'Failed',
  'Waiting',
  { promotions: [{ step: 'prod', by: 'ann', reason: 'outage', after }], ...spec },
];
const rollback = [...done, { restores: 1 }];

test.each([
  ['made after a rollback', [done, failed(3), rollback], true],
  ['made after an abort', [done, failed(2, { abort: {} })], true],
  ['made before the rollback', [done, failed(), rollback], false],
  ['that another rollback has followed', [done, failed(3), rollback, rollback], false],
  ['that a Rollout has answered', [done, failed(3), rollback, ['Failed', 'Waiting', { abort: {} }]], false],
  ['of a Rollout that goes on', [done, failed(2)], false],
])('whether a promotion %s revives its Rollout', (_, rollouts, revives) => {
  const repeated = [{ step: 'prod', by: 'fleetstep', reason: 'as ann asked on rollout 2: outage' }];
  expect(revivingPromotions(historyOf(...rollouts))).toEqual(revives ? repeated : undefined);
});

import { expect, test } from 'vitest';
import { readinessOn, SHUT } from './fixture.js';

const DONE = { dev: 'Passed', prod: 'Passed' };
const both = (dev, prod, records) => ({ apps: { 'dev-web': dev, 'prod-web': prod }, records });
const leaving = { apps: { 'dev-web': 'passed', 'prod-web': 'passed', 'prod-db': 'leaver' }, records: DONE };

test.for([
  ['every step has passed', both('passed', 'passed', DONE), 'Ready RolloutComplete'],
  ['one was left behind', both('passed', 'held', DONE), 'Ready CompletedWithExceptions'],
  ['a step is at work', both('syncing', 'old', { dev: 'Progressing' }), 'Reconciling Progressing'],
  [
    'a step waits for approval',
    { ...both('passed', 'old', { dev: 'Passed' }), prod: { approval: true } },
    'Reconciling AwaitingApproval',
  ],
  ['a step has failed', both('failed', 'old', { dev: 'Progressing' }), 'Stalled BudgetExceeded'],
  ['a step has degraded after the Rollout ended', both('relapsed', 'passed', DONE), 'Stalled BudgetExceeded'],
  ['generation is incomplete', both('frozen', 'old'), 'Stalled GenerationFailed'],
  ['the Rollout was aborted', { ...both('old', 'old'), commands: { abort: { by: 'me' } } }, 'Stalled Aborted'],
  [
    'a rollback is under way',
    { ...both('old', 'syncing', { prod: 'Progressing' }), commands: { restores: 1 } },
    'Reconciling RollingBack',
  ],
  ['a rollback has ended', { ...both('passed', 'passed', DONE), commands: { restores: 1 } }, 'Stalled RolledBack'],
  ['a deletion is due', leaving, 'Reconciling AwaitingDeletion'],
  ['a deletion waits for a window', { ...leaving, prod: { windows: SHUT } }, 'Reconciling WindowClosed'],
  [
    'the guard holds a deletion',
    { ...leaving, held: { count: 1, applications: ['prod-db'] } },
    'Stalled DeletionsHeld',
  ],
  ['a set without steps has yet to write', { apps: { web: 'missing' }, allAtOnce: true }, 'Reconciling Progressing'],
])('when %s', ([, story, expected]) => {
  const { state, reason } = readinessOn(story);
  expect(`${state} ${reason}`).toBe(expected);
});

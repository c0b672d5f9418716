import { expect, test } from 'vitest';
import { nextAction } from '../../src/sync/sequence.js';

const object = { hookTypes: [], resource: {} };
const hook = { hookTypes: ['PreSync'], resource: {} };

/** `Sync/1` is a wave of that stage. Stages that remove objects have none, and hook stages have a hook. */
const wavesOf = (names: string) =>
  names.split(' ').map((name) => {
    const [stage, wave = 0] = name.split('/');
    return {
      stage,
      wave: Number(wave),
      objects: /^(Prune|Delete)/.test(stage) ? [] : [stage === 'Sync' ? object : hook],
    };
  });

/**
 * Runs one reconcile in which every action is done at once, but for those in `results`. Returns the actions that change
 * or await anything, with how it ends.
 */
function play({ waves, purpose = 'sync', prunes = false, from = 'Check/0', waveFailure, results = {} }) {
  const sequence = { purpose, waves: wavesOf(waves), prunes };
  const [stage, wave] = from.split('/');
  const told = [];
  let next = nextAction(sequence, { progress: { stage, wave: Number(wave) }, waveFailure });
  while (next.action.kind !== 'stop') {
    const { state, action } = next;
    const name = `${action.kind} ${state.progress.stage}/${state.progress.wave}`;
    const kind = results[name] ?? 'done';
    if (kind !== 'done' || !['authorize', 'awaitHooks'].includes(action.kind))
      told.push(name + (action.beforePrune ? ' if pruning' : action.awaitGone ? ' until gone' : ''));
    next = nextAction(sequence, state, { action, result: { kind, message: name } });
  }
  const { stage: last, failure } = next.state.progress;
  return [...told, `${next.action.result.kind} in ${last}${failure ? `, failed by ${failure}` : ''}`];
}

test.for([
  [
    'each wave is healthy before the next, and the last is not awaited',
    { waves: 'Sync/0 Sync/1' },
    ['preflight Check/0', 'apply Sync/0', 'awaitHealth Sync/0', 'apply Sync/1', 'done in Cleanup'],
  ],
  [
    'a prune waits for the last wave',
    { waves: 'Sync Prune', prunes: true, from: 'Sync/0' },
    ['apply Sync/0', 'awaitHealth Sync/0 if pruning', 'prune Prune/0', 'done in Cleanup'],
  ],
  [
    'what is pruned has gone before later objects come',
    { waves: 'Prune PostSync', from: 'Prune/0' },
    ['prune Prune/0 until gone', 'apply PostSync/0', 'awaitHealth PostSync/0', 'done in Cleanup'],
  ],
  [
    'a dry run ends after its preflight',
    { waves: 'PreSync Sync', purpose: 'dryRun' },
    ['preflight Check/0', 'done in Cleanup'],
  ],
  [
    'a wait ends the reconcile where it is',
    { waves: 'PreSync Sync', from: 'PreSync/0', results: { 'awaitHooks PreSync/0': 'wait' } },
    ['apply PreSync/0', 'awaitHooks PreSync/0', 'wait in PreSync'],
  ],
  [
    'a restart repeats no earlier wave',
    { waves: 'PreSync Sync/0 Sync/1', from: 'Sync/1' },
    ['apply Sync/1', 'done in Cleanup'],
  ],
  [
    'a wave that the render has lost is skipped',
    { waves: 'Sync/0 Sync/2', from: 'Sync/1' },
    ['apply Sync/2', 'done in Cleanup'],
  ],
  ['a success runs no SyncFail hook', { waves: 'Sync SyncFail', from: 'Sync/0' }, ['apply Sync/0', 'done in Cleanup']],
  [
    'a failed preflight runs none either',
    { waves: 'Sync SyncFail', results: { 'preflight Check/0': 'fail' } },
    ['preflight Check/0', 'done in Cleanup, failed by preflight Check/0'],
  ],
  [
    'a failure skips the prune, and runs the SyncFail hooks',
    { waves: 'Sync Prune SyncFail', from: 'Sync/0', prunes: true, results: { 'apply Sync/0': 'fail' } },
    ['apply Sync/0', 'apply SyncFail/0', 'awaitHealth SyncFail/0', 'done in Cleanup, failed by apply Sync/0'],
  ],
  [
    'a failure of those hooks is added to the first',
    {
      waves: 'Sync SyncFail',
      from: 'Sync/0',
      results: { 'authorize Sync/0': 'fail', 'awaitHooks SyncFail/0': 'fail' },
    },
    [
      'authorize Sync/0',
      'apply SyncFail/0',
      'awaitHooks SyncFail/0',
      'done in Cleanup, failed by authorize Sync/0; then awaitHooks SyncFail/0',
    ],
  ],
  [
    "a refusal waits for its wave's hooks",
    { waves: 'Sync', from: 'Sync/0', results: { 'apply Sync/0': 'fail', 'awaitHooks Sync/0': 'wait' } },
    ['apply Sync/0', 'awaitHooks Sync/0', 'wait in Sync'],
  ],
  [
    'nothing more is applied after that',
    { waves: 'Sync', from: 'Sync/0', waveFailure: 'it' },
    ['done in Cleanup, failed by it'],
  ],
  [
    'a deletion goes between its hooks',
    { waves: 'PreDelete Delete PostDelete', purpose: 'deletion', from: 'PreDelete/-9' },
    [
      'apply PreDelete/0',
      'awaitHealth PreDelete/0',
      'delete Delete/0',
      'apply PostDelete/0',
      'awaitHealth PostDelete/0',
      'done in Cleanup',
    ],
  ],
  [
    'a failed PreDelete hook deletes nothing',
    {
      waves: 'PreDelete Delete',
      purpose: 'deletion',
      from: 'PreDelete/0',
      results: { 'awaitHooks PreDelete/0': 'fail' },
    },
    ['apply PreDelete/0', 'awaitHooks PreDelete/0', 'fail in PreDelete, failed by awaitHooks PreDelete/0'],
  ],
])('%s', ([, story, actions]) => expect(play(story)).toEqual(actions));

/**
 * The order of a sync and of a deletion, as a pure function: `nextAction` takes the state and the last action's result,
 * and gives the next state and action. The engine only performs actions. Each may be repeated, so a reconcile, or a new
 * process, simply begins at the first action of the stored wave.
 */
import type { Progress } from '../api/application-status.js';
import { isHook, isMapped } from './objects.js';
import { waveAfter, waveFrom, type Wave } from './waves.js';

/** How far an action has got. */
export type ActionResult =
  | { kind: 'done' }
  /** There is more to do at once. */
  | { kind: 'more'; message: string }
  /** `open` marks a wait for a person, a window or a hook, which the engine does not time. */
  | { kind: 'wait'; message: string; open?: boolean }
  /** Something that takes moments, and is not worth a write. */
  | { kind: 'pending' }
  | { kind: 'fail'; message: string };

export const DONE: ActionResult = { kind: 'done' };

export const PENDING: ActionResult = { kind: 'pending' };

export type Action =
  /** Check all objects, and change nothing. */
  | { kind: 'preflight' }
  /** Ask the project about a wave, apply it, and wait for its hooks. */
  | { kind: 'authorize' | 'apply' | 'awaitHooks'; wave: Wave }
  /** With `beforePrune`, only a prune follows, so the wait is needed only if that deletes anything. */
  | { kind: 'awaitHealth'; wave: Wave; beforePrune: boolean }
  | { kind: 'prune'; stage: 'PruneFirst' | 'Prune'; awaitGone: boolean }
  /** Delete all of a deleted Application's objects. */
  | { kind: 'delete' }
  /** Nothing more for now. `done` means that the sequence has reached Cleanup, with or without a failure. */
  | { kind: 'stop'; result: ActionResult };

export interface Sequence {
  purpose: 'sync' | 'dryRun' | 'deletion';
  waves: readonly Wave[];
  prunes: boolean;
}

export interface SequenceState {
  /** This part is stored. */
  progress: Progress;
  /** An object of this wave has been refused. That fails the sync only once the wave's hooks have ended. */
  waveFailure?: string;
}

export interface Next {
  state: SequenceState;
  action: Action;
}

const CLEANUP = { stage: 'Cleanup', wave: 0 };

export const hasReachedCleanup = ({ stage }: Progress): boolean => stage === CLEANUP.stage;

/** A failure leads to the SyncFail hooks. One in the preflight, or of those hooks, leads to the end. */
export function afterFailure(progress: Progress, message: string): Progress {
  const { stage, failure } = progress;
  const position =
    stage === 'Check' || stage === 'SyncFail' ? CLEANUP : { stage: 'SyncFail', wave: Number.MIN_SAFE_INTEGER };
  return { ...progress, ...position, failure: failure === undefined ? message : `${failure}; then ${message}` };
}

/** Ends an attempt at once, without the SyncFail hooks. An earlier failure stands. */
export function abandoned(progress: Progress, message: string): Progress {
  return { ...progress, ...CLEANUP, failure: progress.failure ?? message };
}

function objectsFollow(waves: readonly Wave[], wave: Wave): boolean {
  for (let next = waveAfter(waves, wave); next; next = waveAfter(waves, next)) if (next.objects.length > 0) return true;
  return false;
}

function firstActionOf({ waves }: Sequence, wave: Wave): Action {
  const { stage } = wave;
  if (stage === 'PruneFirst' || stage === 'Prune')
    return { kind: 'prune', stage, awaitGone: objectsFollow(waves, wave) };
  return stage === 'Delete' ? { kind: 'delete' } : { kind: 'authorize', wave };
}

/** Begins a wave, or with none goes to Cleanup. */
function enter(sequence: Sequence, state: SequenceState, wave: Wave | undefined): Next {
  const { progress } = state;
  if (!wave) return { state: { progress: { ...progress, ...CLEANUP } }, action: { kind: 'stop', result: DONE } };
  const same = wave.stage === progress.stage && wave.wave === progress.wave;
  const entered = same ? state : { progress: { ...progress, stage: wave.stage, wave: wave.wave } };
  return { state: entered, action: firstActionOf(sequence, wave) };
}

function begin(sequence: Sequence, state: SequenceState): Next {
  if (state.progress.stage === 'Check') return { state, action: { kind: 'preflight' } };
  return enter(sequence, state, waveFrom(sequence.waves, state.progress));
}

/** A deletion has no SyncFail hooks. It stays where it has failed, until a person has it tried again. */
function fail(sequence: Sequence, { progress }: SequenceState, message: string): Next {
  if (sequence.purpose !== 'deletion') return begin(sequence, { progress: afterFailure(progress, message) });
  const failed = { progress: { ...progress, failure: message } };
  return { state: failed, action: { kind: 'stop', result: { kind: 'fail', message } } };
}

/** Argo CD does not wait for the health of a last wave, unless that has hooks. Nor do we, unless a prune follows. */
function healthWaitOf({ purpose, waves, prunes }: Sequence, wave: Wave): Action | undefined {
  const required =
    purpose === 'deletion' || objectsFollow(waves, wave) || wave.objects.some((one) => isHook(one) && isMapped(one));
  return required || (prunes && wave.stage === 'Sync')
    ? { kind: 'awaitHealth', wave, beforePrune: !required }
    : undefined;
}

/** The action of the same wave that follows one which is done. */
function followerOf(sequence: Sequence, { waveFailure }: SequenceState, done: Action): Action | undefined {
  switch (done.kind) {
    case 'authorize':
      return { kind: waveFailure === undefined ? 'apply' : 'awaitHooks', wave: done.wave };
    case 'apply':
      return { kind: 'awaitHooks', wave: done.wave };
    case 'awaitHooks':
      return healthWaitOf(sequence, done.wave);
    default:
      return undefined;
  }
}

/** Without `last`, it gives the first action of a reconcile. */
export function nextAction(
  sequence: Sequence,
  state: SequenceState,
  last?: { action: Action; result: ActionResult },
): Next {
  if (!last) return begin(sequence, state);
  const { action, result } = last;
  if (result.kind !== 'done' && result.kind !== 'fail') return { state, action: { kind: 'stop', result } };
  if (action.kind === 'apply' && result.kind === 'fail')
    return { state: { ...state, waveFailure: result.message }, action: { kind: 'awaitHooks', wave: action.wave } };
  if (action.kind === 'awaitHooks' && state.waveFailure !== undefined) return fail(sequence, state, state.waveFailure);
  if (result.kind === 'fail') return fail(sequence, state, result.message);

  const follower = followerOf(sequence, state, action);
  if (follower) return { state, action: follower };
  return enter(sequence, state, sequence.purpose === 'dryRun' ? undefined : waveAfter(sequence.waves, state.progress));
}

import type { Action, Scenario } from './scenario.js';
import { MINUTE, SECOND } from './scheduler.js';

const commit = (wait: number, flaw?: 'hang'): Action => ({
  kind: 'commit',
  only: undefined,
  flaw,
  webhook: true,
  wait,
});
const idle = (wait: number): Action => ({ kind: 'resume', wait });
const ONE = { noise: 1, features: {}, steps: [{ name: 'prod' }], fleet: { a: 'prod' } };
const CAPPED = {
  ...ONE,
  steps: [{ name: 'prod', maxUpdate: 1 }],
  fleet: { a: 'prod', b: 'prod' },
  features: { preSync: true },
};
const GATED = {
  ...ONE,
  steps: [{ name: 'dev' }, { name: 'prod', approval: true }],
  fleet: { a: 'dev', b: 'prod', c: 'prod' },
};
/** A change to `b` alone that nobody approves. */
const UNAPPROVED: Action[] = [
  { kind: 'approve', wait: MINUTE },
  { kind: 'commit', only: 'b', flaw: undefined, webhook: true, wait: MINUTE },
];
/** A person's sync of a commit that the set has not seen, whose hook never ends. */
const HUNG_SYNC: Action[] = [
  { kind: 'commit', only: 'a', flaw: 'hang', webhook: false, wait: MINUTE },
  { kind: 'sync', app: 'a', how: 'tip', wait: 0 },
];

/** Scenarios that once broke a promise, by what must hold instead. */
export const FINDINGS: Record<string, Scenario> = {
  'a release that failed and was rolled back does not go on when its only reader is dropped': {
    ...ONE,
    features: { bases: true },
    steps: [{ name: 'dev' }, { name: 'prod' }],
    fleet: { a: 'dev', b: 'prod' },
    actions: [
      { kind: 'commitBase', base: 'cart', flaw: 'pods', wait: MINUTE },
      { kind: 'rollback', wait: MINUTE },
      { kind: 'remove', app: 'a', wait: MINUTE },
      idle(MINUTE),
    ],
  },
  'an application that leaves and comes back in another step gets nothing from the Rollout that its new step is on': {
    ...ONE,
    steps: [{ name: 'prod', progressDeadline: '2m' }],
    features: { preSync: true },
    fleet: { a: 'prod', b: 'stage' },
    actions: [
      commit(MINUTE, 'hang'),
      { kind: 'remove', app: 'b', wait: 20 * SECOND },
      { kind: 'place', app: 'b', env: 'prod', wait: 20 * SECOND },
      idle(20 * SECOND),
    ],
  },
  'a check does not pass a release on an image that someone has put in its place': {
    ...ONE,
    features: { bases: true },
    steps: [{ name: 'dev', checks: true }, { name: 'prod' }],
    fleet: { a: 'dev', b: 'prod' },
    actions: [
      { kind: 'commitBase', base: 'cart', flaw: 'errors', wait: MINUTE },
      { kind: 'drift', app: 'a', deletes: false, wait: MINUTE },
      { kind: 'retry', wait: MINUTE },
      idle(MINUTE),
    ],
  },
  "a former leader's apply that lands after a newer sync does not take the object back": {
    ...ONE,
    actions: [
      { kind: 'writeFault', fault: 'landLate', nth: 1, on: 'Deployment', lasts: 40 * SECOND, wait: MINUTE },
      commit(0),
      commit(10 * SECOND),
      { kind: 'crash', lasts: MINUTE, wait: 20 * SECOND },
    ],
  },
  "a former leader's ticket that lands after a skip does not break the cap": {
    ...CAPPED,
    actions: [
      { kind: 'writeFault', fault: 'landLate', nth: 1, on: 'ticket', lasts: 5 * SECOND, wait: MINUTE },
      commit(0, 'hang'),
      { kind: 'skip', app: 'a', wait: MINUTE, atFault: true },
    ],
  },
  'a ticket whose reply and event are lost keeps its slot after a skip': {
    ...CAPPED,
    actions: [
      { kind: 'writeFault', fault: 'loseReply', nth: 1, on: 'ticket', lasts: 2 * SECOND, wait: MINUTE },
      { kind: 'lagEvents', of: 'Application', by: MINUTE, lasts: MINUTE, wait: 0 },
      commit(0),
      { kind: 'skip', app: 'a', wait: MINUTE, atFault: true },
    ],
  },
  "another's operation does not keep an application of no step waiting for ever": {
    ...ONE,
    features: { preSync: true },
    fleet: { a: 'dev', b: 'prod' },
    actions: [...HUNG_SYNC, commit(SECOND), idle(MINUTE)],
  },
  "another's operation does not keep an application from catching up for ever": {
    ...ONE,
    features: { preSync: true },
    fleet: { a: 'prod', b: 'prod' },
    actions: [...HUNG_SYNC, { kind: 'hold', app: 'a', lasts: 2 * MINUTE, wait: 0 }, commit(SECOND), idle(MINUTE)],
  },
  'a step that starts after a force-push gets the commit that replaced its pin': {
    ...ONE,
    steps: [{ name: 'dev' }, { name: 'prod', approval: true }],
    fleet: { a: 'dev', b: 'prod' },
    actions: [
      commit(MINUTE),
      { kind: 'forcePush', changes: false, wait: MINUTE },
      { kind: 'crash', lasts: MINUTE, wait: 12 * MINUTE },
      { kind: 'approve', wait: SECOND },
    ],
  },
  'an application that is listed again is not deleted, though the edit of the set went unseen': {
    ...ONE,
    features: { remote: true, cascade: true, reverseDeletion: true },
    steps: [{ name: 'dev' }, { name: 'prod' }],
    fleet: { a: 'dev', b: 'prod', c: 'prod' },
    actions: [
      { kind: 'apiOutage', remote: true, lasts: 3 * MINUTE, wait: 20 * SECOND },
      { kind: 'remove', app: 'b', wait: 0 },
      { kind: 'remove', app: 'a', wait: 10 * SECOND },
      { kind: 'dropEvents', of: 'ApplicationSet', lasts: SECOND, wait: 20 * SECOND },
      { kind: 'place', app: 'a', env: 'dev', wait: 0 },
      { kind: 'writeFault', fault: 'refuse', nth: 1, on: 'ApplicationSet', lasts: SECOND, wait: 0 },
      { kind: 'writeFault', fault: 'refuse', nth: 2, on: 'ApplicationSet', lasts: SECOND, wait: 0 },
      { kind: 'writeFault', fault: 'refuse', nth: 3, on: 'ApplicationSet', lasts: SECOND, wait: 0 },
      idle(4 * MINUTE),
    ],
  },
  'a Rollout whose creation went unseen keeps its plan when old chunks are swept': {
    ...ONE,
    features: { largeSpecs: true },
    steps: [{ name: 'prod', soak: '30s' }],
    actions: [
      ...Array.from({ length: 14 }, () => commit(45 * SECOND)),
      { kind: 'writeFault', fault: 'loseReply', nth: 1, on: 'Rollout', lasts: 4 * SECOND, wait: 10 * SECOND },
      { kind: 'dropEvents', of: 'Rollout', lasts: 2 * SECOND, wait: 0 },
      commit(0),
      { kind: 'revert', wait: MINUTE, atFault: true },
      idle(6 * MINUTE),
    ],
  },
  'an application that joins during a rollout heals itself once it has passed': {
    ...ONE,
    features: { selfHeal: true },
    actions: [
      { kind: 'commit', only: undefined, flaw: 'pods', webhook: true, wait: MINUTE },
      { kind: 'place', app: 'e', env: 'prod', wait: MINUTE, writes: 2 },
      { kind: 'revert', wait: 5 * SECOND },
    ],
  },
  'an application that leaves for a moment does not take its change past an approval': {
    ...GATED,
    steps: [{ name: 'dev', soak: '1m' }, GATED.steps[1]],
    actions: [
      { kind: 'approve', wait: 2 * MINUTE },
      { kind: 'commit', only: 'b', flaw: undefined, webhook: true, wait: MINUTE },
      // This one keeps the newer Rollouts in dev.
      { kind: 'commit', only: 'a', flaw: undefined, webhook: true, wait: MINUTE },
      { kind: 'remove', app: 'b', wait: 10 * SECOND },
      { kind: 'place', app: 'b', env: 'prod', wait: 10 * SECOND },
    ],
  },
  'an application that outlives its absence does not get an unapproved change as a newcomer': {
    ...GATED,
    actions: [
      ...UNAPPROVED,
      { kind: 'hold', app: 'b', lasts: 2 * MINUTE, wait: MINUTE },
      { kind: 'remove', app: 'b', wait: SECOND },
      { kind: 'place', app: 'b', env: 'prod', wait: MINUTE },
      idle(3 * MINUTE),
    ],
  },
  'the first application of a step waits for its gates': {
    ...GATED,
    fleet: { a: 'dev' },
    actions: [{ kind: 'place', app: 'b', env: 'prod', wait: MINUTE }],
  },
  'a target that a frozen application carries forward is not released unproven': {
    noise: 56127,
    features: { autoRollback: true },
    steps: [{ name: 'dev' }, { name: 'stage' }, { name: 'prod' }],
    fleet: { a: 'dev', b: 'stage', d: 'prod' },
    actions: [
      { kind: 'commit', only: undefined, flaw: 'pods', webhook: true, wait: 10 * SECOND, writes: 19 },
      { kind: 'apiOutage', remote: false, lasts: 21_364, wait: 10 * SECOND, writes: 1 },
      { kind: 'dropStep', name: 'stage', wait: 26 },
      { kind: 'commit', only: undefined, flaw: 'pods', webhook: true, wait: 0 },
      idle(MINUTE),
    ],
  },
  "a former leader's late copy of a deleted object is no proof of the present release": {
    ...ONE,
    actions: [
      { kind: 'writeFault', fault: 'landLate', nth: 1, on: 'Deployment', lasts: 40 * SECOND, wait: 0 },
      { kind: 'commit', only: undefined, flaw: 'pods', webhook: true, wait: 25 * SECOND },
      { kind: 'drift', app: 'a', deletes: true, wait: 8 * SECOND },
      idle(MINUTE),
    ],
  },
  "a former leader's Rollout that lands while the next makes the same one is not repeated": {
    noise: 92675,
    features: { widget: true, reverseDeletion: true, largeSpecs: true },
    steps: [{ name: 'dev', maxUpdate: 0 }],
    fleet: { a: 'dev', b: 'prod' },
    actions: [
      { kind: 'writeFault', fault: 'landLate', nth: 19, on: undefined, lasts: 867, wait: 10 * SECOND, writes: 2 },
      { kind: 'commit', only: 'a', flaw: undefined, webhook: true, wait: 10 * SECOND, writes: 11 },
      { kind: 'revert', wait: 308 },
    ],
  },
  'a restore does not undo an abort': {
    ...ONE,
    steps: [{ name: 'prod', soak: '10m' }],
    actions: [commit(12 * MINUTE), { kind: 'abort', wait: MINUTE }, { kind: 'restore', wait: MINUTE }, idle(MINUTE)],
  },
  'a restore does not undo a rollback': {
    ...ONE,
    features: { largeSpecs: true },
    actions: [commit(MINUTE), { kind: 'rollback', wait: MINUTE }, { kind: 'restore', wait: MINUTE }, idle(MINUTE)],
  },
  'R11: an Application that is deleted mid-sync goes, though the delete events of its objects are lost': {
    ...ONE,
    features: { cascade: true, preSync: true },
    actions: [
      commit(MINUTE, 'hang'),
      { kind: 'dropEvents', of: 'workloads', lasts: 10 * SECOND, wait: 10 * SECOND },
      { kind: 'deleteByHand', app: 'a', unseen: false, wait: 0 },
    ],
  },
  'an approved Rollout gives way when its former dev has moved on without passing': {
    ...GATED,
    fleet: { a: 'dev', b: 'prod' },
    lanes: {},
    actions: [
      commit(65 * SECOND),
      { kind: 'flap', app: 'a', down: 70 * SECOND, up: 2 * SECOND, times: 4, wait: 23 * SECOND },
      { kind: 'approve', wait: 28 * SECOND },
      { kind: 'moveLane', app: 'a', service: 'search', wait: 10 * SECOND },
      { kind: 'revert', wait: 122 },
    ],
  },
  'an application that changes lane while it is in no step still waits for dev': {
    ...ONE,
    features: { bases: true },
    steps: [{ name: 'dev', approval: true }, { name: 'stage' }],
    fleet: { a: 'dev', b: 'stage' },
    lanes: {},
    actions: [
      { kind: 'commitBase', base: 'cart', wait: 10 * SECOND },
      { kind: 'mislabel', env: 'stage', typo: '-x', wait: 76 * SECOND },
      { kind: 'moveLane', app: 'b', service: 'mail', wait: 104 },
    ],
  },
  'a revert that is generated in the middle of a reconcile lets no dependant go first': {
    ...GATED,
    noise: 14462,
    features: { preSync: true },
    fleet: { a: 'dev', b: 'prod', c: 'dev', d: 'prod' },
    lanes: {},
    wiring: { dependencies: { a: ['c'] } },
    actions: [{ kind: 'approve', wait: 50 * SECOND }, commit(111), { kind: 'revert', wait: 10 * SECOND, writes: 4 }],
  },
  'a value that its reader left unproven does not reach a step that has yet to pass its first Rollout': {
    ...GATED,
    noise: 22351,
    steps: [
      { name: 'dev', checks: true },
      { name: 'prod', maxUpdate: 1 },
    ],
    actions: [
      { kind: 'sync', app: 'b', how: 'full', wait: 10 * SECOND, writes: 11 },
      { kind: 'commitBase', base: 'cart', flaw: 'pods', wait: 10 * SECOND, writes: 3 },
      { kind: 'editTemplate', wait: 10 * SECOND, writes: 7 },
      { kind: 'place', app: 'a', env: 'prod', wait: 10 * SECOND, writes: 12 },
    ],
  },
  'a value does not reach a step without a release when its reader has changed lane and then left': {
    ...ONE,
    steps: [{ name: 'dev' }, { name: 'prod', soak: '10m' }],
    fleet: { a: 'dev', b: 'prod' },
    lanes: {},
    actions: [
      { kind: 'abort', wait: 10 * SECOND },
      { kind: 'commit', only: 'a', flaw: 'pods', webhook: true, wait: 30 * SECOND },
      { kind: 'editTemplate', wait: 30 * SECOND },
      { kind: 'moveLane', app: 'a', service: 'search', wait: 30 * SECOND },
      { kind: 'remove', app: 'a', wait: 30 * SECOND },
      idle(MINUTE),
    ],
  },
  'a sync of a restored application that its set has yet to adopt is put on the record': {
    ...ONE,
    noise: 1773,
    fleet: { c: 'dev' },
    wiring: { dependencies: {} },
    actions: [{ kind: 'restore', wait: 20 * SECOND, atFault: true }],
    epilogue: 'restart',
  },
};

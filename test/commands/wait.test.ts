import { describe, expect, test } from 'vitest';
import { HOLD, TICKET } from '../../src/api/annotations.js';
import { applicationsVerdict } from '../../src/commands/wait/applications.js';
import { lookAtSet } from '../../src/commands/wait/look.js';
import { parentsVerdict } from '../../src/commands/wait/parents.js';
import { awaitedVerdict } from '../../src/commands/wait/rollouts.js';
import { pinsOn, Sightings } from '../../src/commands/wait/sightings.js';

/** In this order on one branch. Every wait is for `MINE`. */
const [OLD, MINE, LATER] = ['a', 'b', 'c'].map((letter) => letter.repeat(40));
const REPO = 'https://git.example.test/shop.git';
const before = (revision: string) => [MINE, OLD].filter((one) => one < revision).map((one) => one.slice(0, 12));
const pin = (revision: string) => ({ repoURL: REPO, targetRevision: 'main', revision, ancestors: before(revision) });

function setOf(verdict: string, status = {}, generation = 1) {
  const [type, reason] = verdict.split(' ');
  return {
    kind: 'ApplicationSet',
    metadata: { name: 'shop', namespace: 'fleet', generation },
    spec: {},
    status: { observedGeneration: generation, conditions: [{ type, status: 'True', reason, message: '' }], ...status },
  };
}

describe('a set with steps', () => {
  const rollout = (number: number, revision: string, phase: string, spec = {}) => ({
    metadata: {},
    spec: { number, steps: ['dev', 'prod'], pins: [pin(revision)], generation: 1, ...spec },
    status: { phase, steps: [] },
  });
  const [first, moving, done] = [
    rollout(1, OLD, 'Completed'),
    rollout(2, MINE, 'Progressing'),
    rollout(2, MINE, 'Completed'),
  ];
  const failed = rollout(3, LATER, 'Failed');
  const stalledOn = (reason: string, number = 3) =>
    setOf(`Stalled ${reason}`, { steps: [{ reason, rollout: number }], rollout: 3 });
  const ofNewSpec = (revision: string) => rollout(3, revision, 'Progressing', { generation: 2 });
  const BUSY = setOf('Reconciling Progressing', {}, 2);
  const asked = (to?: number) => rollout(2, MINE, 'Completed', { rollback: { by: 'me', to } });

  test.for([
    ['a later commit fails a check', stalledOn('CheckFailed'), [first, moving, failed], 'Reconciling'],
    ['a later commit fails a soak', stalledOn('SoakFailed'), [first, moving, failed], 'Reconciling'],
    [
      'a later commit is aborted',
      setOf('Stalled Aborted'),
      [first, moving, rollout(3, LATER, 'Aborted')],
      'Reconciling',
    ],
    ['a later commit breaks the generators', setOf('Stalled GenerationFailed'), [first, moving], 'Reconciling'],
    [
      'a later commit breaks the generators once it is through',
      setOf('Stalled GenerationFailed'),
      [first, done],
      'Ready',
    ],
    [
      'its own generation was incomplete',
      setOf('Stalled GenerationFailed'),
      [rollout(2, MINE, 'Completed', { incomplete: true })],
      'Stalled',
    ],
    [
      'its change of the template cannot be generated',
      setOf('Stalled GenerationFailed', {}, 2),
      [first, done],
      'Stalled',
    ],
    ['it is stuck itself', stalledOn('EarlierStepDegraded', 2), [first, moving, failed], 'Stalled'],
    ['nothing can be written', setOf('Stalled WriteRefused'), [first, moving, failed], 'Stalled'],
    ['a later commit fails once it is through', stalledOn('CheckFailed'), [first, done, failed], 'Ready'],
    ['its manifests are through and its template is not', BUSY, [first, done, ofNewSpec(MINE)], 'Reconciling'],
    ['a later commit changes the template', BUSY, [first, done, ofNewSpec(LATER)], 'Ready'],
    ['a parent brings a template late', BUSY, [first, done, ofNewSpec(LATER)], 'Reconciling', { throughParent: true }],
    [
      'a rollback is asked for beside a warning',
      setOf('Ready RolloutComplete', { warnings: ['other'] }),
      [first, asked()],
      'Reconciling',
    ],
    [
      'a rollback is asked for in a stall',
      setOf('Stalled BudgetExceeded'),
      [first, asked()],
      'Reconciling',
      { revision: undefined },
    ],
    ['a rollback that cannot be done is asked for', setOf('Ready RolloutComplete'), [first, asked(9)], 'Ready'],
  ])('when %s', ([, set, rollouts, state, target]) => {
    expect(awaitedVerdict(set, rollouts, { revision: MINE, ...target }).state).toBe(state);
  });
});

function application(revision: string, look = {}) {
  const {
    health = 'Healthy',
    sync = 'Synced',
    last,
    branch = 'main',
    ancestors = before(revision),
    status,
    ...rest
  } = look;
  const spec = { destination: {}, source: { repoURL: REPO, targetRevision: branch }, syncPolicy: { automated: {} } };
  const [phase, synced] = last ?? ['Succeeded', revision];
  return {
    apiVersion: 'fleetstep.dev/v1alpha1',
    kind: 'Application',
    metadata: { name: 'web' },
    spec,
    status: {
      health: { status: health },
      sync: { status: sync, revision, ancestors: [ancestors], comparedTo: spec },
      operationState: { phase, operation: {}, syncResult: { revision: synced } },
      ...status,
    },
    ...rest,
  };
}

describe('a set without steps', () => {
  const autoscaler = { resources: [{ kind: 'HorizontalPodAutoscaler', health: { status: 'Degraded' } }] };
  const broken = { sync: 'Unknown', status: { conditions: [{ type: 'ComparisonError', message: 'no such path' }] } };
  const onArgoCd = { apiVersion: 'argoproj.io/v1alpha1', ancestors: [] };
  const justSynced = {
    operationState: { phase: 'Succeeded', operation: {}, finishedAt: '2026-03-02T09:00:02Z' },
    reconciledAt: '2026-03-02T09:00:01Z',
  };

  test.for([
    ['all run it', [application(MINE)], 'Ready ApplicationsWritten'],
    ['all run a later commit', [application(LATER)], 'Ready ApplicationsWritten'],
    ['one has not seen it', [application(MINE), application(OLD, { branch: 'HEAD' })], 'Reconciling'],
    ['one follows another branch', [application(MINE), application(OLD, { branch: 'stable' })], 'Ready'],
    ['none has seen it', [application(OLD)], 'Reconciling'],
    ['it makes one Degraded', [application(MINE), application(MINE, { health: 'Degraded' })], 'Stalled'],
    [
      'one is Degraded on the commit before',
      [application(MINE), application(OLD, { health: 'Degraded' })],
      'Reconciling',
    ],
    [
      'it has yet to mend one',
      [application(MINE, { health: 'Degraded', sync: 'OutOfSync', last: ['Failed', OLD] })],
      'Reconciling',
    ],
    ['its PostSync hook fails', [application(MINE, { last: ['Failed', MINE] })], 'Stalled'],
    ['it does not render', [application(MINE, broken)], 'Stalled'],
    ['only an autoscaler is Degraded', [application(MINE, { health: 'Degraded', status: autoscaler })], 'Reconciling'],
    [
      'one is held',
      [application(MINE), application(OLD, { metadata: { name: 'db', annotations: { [HOLD]: 'why' } } })],
      'Ready CompletedWithExceptions',
    ],
    [
      'Argo CD has not judged the health since',
      [application(MINE, { ...onArgoCd, status: justSynced })],
      'Reconciling',
    ],
    [
      'Argo CD has synced it and gone on',
      [application(LATER, { ...onArgoCd, status: { history: [{ revision: MINE }] } }), application(LATER, onArgoCd)],
      'Ready',
    ],
    ['the generators have not read it', [application(MINE)], 'Reconciling', { sources: [pin(OLD)] }],
  ])('when %s', ([, applications, expected, status]) => {
    const sightings = new Sightings(MINE, applications.flatMap(pinsOn));
    const { state, reason } = applicationsVerdict(setOf('Ready ApplicationsWritten', status), applications, {
      sightings,
      now: 0,
    });
    expect(`${state} ${reason}`).toContain(expected);
  });

  test.for([
    ['09:00:03', 'Reconciling'],
    ['09:00:04', 'Ready'],
  ])('on Argo CD, a Healthy of %s after a sync at 09:00:02 that does not last is %s', async ([time, expected]) => {
    const status = { ...justSynced, reconciledAt: `2026-03-02T${time}Z` };
    const reads = ['Healthy', 'Progressing'].map((health) => application(MINE, { ...onArgoCd, status, health }));
    const set = { ...setOf('Ready ApplicationsWritten'), spec: {} };
    const commands = {
      clock: { now: () => 0, after: (_, then) => (queueMicrotask(then), () => undefined) },
      set: async () => ({ object: set }),
      resolve: async () => ({ set }),
      applicationsOf: async () => new Map([['web', reads.shift()]]),
    };
    expect((await lookAtSet(commands, 'shop', [], {})).state).toBe(expected);
  });
});

describe("a set's parent", () => {
  const child = setOf('Ready RolloutComplete');
  const listing = (status: string) => ({
    resources: [{ kind: 'ApplicationSet', name: 'shop', namespace: 'fleet', status }],
  });
  const applier = (object) => ({ object, child, pins: pinsOn(object) });
  const pinned = (digest: string) => {
    const ticket = {
      format: 1,
      set: 's',
      rollout: 1,
      step: 'dev',
      attempt: 1,
      kind: 'sync',
      operationId: 'o',
      digest,
      revisions: [],
      issuedAt: '',
    };
    return applier(
      application(OLD, { branch: OLD, metadata: { name: 'root', annotations: { [TICKET]: JSON.stringify(ticket) } } }),
    );
  };
  const generator = (revision: string) => ({
    object: setOf('Reconciling Progressing', { steps: [] }),
    pins: [pin(revision)],
    wanted: 'new',
  });

  test.for([
    ['has not seen the commit', [applier(application(OLD, { branch: 'HEAD' }))], 'Reconciling'],
    [
      'has not applied the set',
      [applier(application(MINE, { sync: 'OutOfSync', status: listing('OutOfSync') }))],
      'Reconciling',
    ],
    [
      'has failed to',
      [applier(application(MINE, { sync: 'OutOfSync', last: ['Failed', MINE], status: listing('OutOfSync') }))],
      'Stalled',
    ],
    [
      'has applied it, whatever else is wrong',
      [applier(application(LATER, { sync: 'OutOfSync', health: 'Degraded', status: listing('Synced') }))],
      undefined,
    ],
    ['follows another branch', [applier(application(OLD, { branch: 'stable' }))], undefined],
    ['is of a set that has not seen the commit', [generator(OLD), pinned('new')], 'Reconciling'],
    ['is of a set, and waits for its turn', [generator(MINE), pinned('old')], 'Reconciling'],
    ['is of a set, and the commit leaves its pin alone', [generator(MINE), pinned('new')], undefined],
  ])('that %s', ([, parents, state]) => {
    const sightings = new Sightings(MINE, [pin(MINE), ...parents.flatMap(({ pins }) => pins)]);
    expect(parentsVerdict(parents, sightings)?.state).toBe(state);
  });
});

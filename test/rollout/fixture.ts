/** A set with the steps dev and prod. Rollout 1 has released v1 everywhere, and Rollout 2 brings v2. */
import { DEPENDS_ON, HOLD, OPERATION_ID, PAUSED, TICKET } from '../../src/api/annotations.js';
import { KnownClusters } from '../../src/api/cluster.js';
import { openPlan } from '../../src/api/plan.js';
import { instant } from '../../src/lib/time.js';
import { AppIndex } from '../../src/rollout/app-index.js';
import { assess } from '../../src/rollout/application/assess.js';
import { reportedAvailability } from '../../src/rollout/application/relapse.js';
import { BUILTIN } from '../../src/rollout/engine.js';
import { History } from '../../src/rollout/history/history.js';
import { outlineOf, viewOf } from '../../src/rollout/outline.js';
import { progressOf } from '../../src/rollout/pipeline.js';
import { readinessOf } from '../../src/rollout/status/readiness.js';
import { stepSummaries } from '../../src/rollout/status/summary.js';
import { decideSteps } from '../../src/rollout/step/decide-all.js';
import { dueDeletions } from '../../src/rollout/step/deletions.js';
import { scheduleStarts } from '../../src/rollout/step/schedule.js';
import { stepsOf } from '../../src/rollout/step/strategy.js';

export const NOW = Date.parse('2030-01-07T12:00:00Z');
export const ago = (seconds: number) => instant(NOW - seconds * 1000);
export const SHUT = [{ kind: 'deny', schedule: '* * * * *', duration: '1h' }];

const STEPS = ['dev', 'prod'];
const OWNER = {
  apiVersion: 'fleetstep.dev/v1alpha1',
  kind: 'ApplicationSet',
  name: 'shop',
  uid: 'set',
  controller: true,
};
const stepOf = (name: string) => STEPS.find((step) => name.startsWith(step));
const metadataOf = (name: string) => ({ name, labels: { env: stepOf(name) ?? 'none' } });

/** Applications whose names end alike, such as `dev-web` and `prod-web`, read the same folder. */
const pathOf = (name: string) => name.split('-').at(-1);
const specOf = (name: string, targetRevision = 'main') => ({
  project: 'default',
  source: { repoURL: 'https://git.example.test/shop.git', path: pathOf(name), targetRevision },
  destination: { name: 'edge', namespace: name },
});
const targetOf = (name: string, version: number) => ({
  spec: specOf(name),
  revisions: [`v${version}`],
  digest: `${name}@${version}`,
  reads: { [`https://git.example.test/shop.git//${pathOf(name)}`]: `v${version}` },
});

const PASSED = { outcome: { state: 'Healthy', at: ago(300) } };
const RELAPSE = { since: ago(60), reason: 'Degraded', message: 'it crashes' };

/** How an Application looks. `version` is that of its ticket, `sync` the phase of the last operation. */
const LOOKS = {
  old: { version: 1, ticket: PASSED },
  pending: { operation: 'own' },
  syncing: { operation: 'own', sync: 'Running' },
  starting: { sync: 'Succeeded', health: 'Progressing' },
  passed: { ticket: PASSED },
  failed: { ticket: { outcome: { state: 'Failed', at: ago(5), reason: 'SyncFailed', message: 'boom', sync: 'op' } } },
  shaky: { health: 'Degraded', ticket: { ...PASSED, degradedSince: ago(1), unhealthySince: ago(1) } },
  relapsed: {
    health: 'Degraded',
    ticket: { ...PASSED, degradedSince: ago(60), unhealthySince: ago(60), relapse: RELAPSE },
  },
  held: { version: 1, ticket: PASSED, annotations: { [HOLD]: 'looking into it' } },
  busy: { version: 1, ticket: PASSED, operation: 'foreign' },
  leaver: { version: 1, ticket: PASSED, leaves: true },
  frozen: { version: 1, ticket: PASSED, frozen: true },
  missing: { absent: true },
};

function applicationOf(name: string, look) {
  const { version = 2, health = 'Healthy', operation, sync, by = 'own', revision = `v${version}` } = look;
  const spec = specOf(name, `v${version}`);
  const ticket = {
    ...{ format: 1, set: 'set', rollout: version, step: stepOf(name) ?? '', attempt: 1, kind: 'sync' },
    ...{ operationId: 'op', digest: `${name}@${version}`, revisions: [`v${version}`], issuedAt: ago(10) },
    ...look.ticket,
  };
  const operations = {
    own: { sync: { revision }, info: [{ name: OPERATION_ID, value: 'op' }] },
    foreign: { sync: {}, initiatedBy: { username: 'someone' } },
  };
  const annotations = { ...(look.ticket !== null && { [TICKET]: JSON.stringify(ticket) }), ...look.annotations };
  return {
    metadata: { ...metadataOf(name), namespace: 'fleet', ownerReferences: [OWNER], annotations, ...look.metadata },
    spec,
    operation: operations[operation],
    status: {
      health: { status: health, lastTransitionTime: 'then' },
      sync: { status: 'Synced', revision: `v${version}`, comparedTo: spec },
      operationState: sync && { phase: sync, operation: operations[by], syncResult: { revision, source: spec.source } },
      ...look.status,
    },
  };
}

function planOf(looks: [string, object][], version: number) {
  const leaves = ([, look]) => version === 2 && look.leaves;
  const planned = looks.filter((one) => !leaves(one) && !(version === 1 && one[1].newcomer));
  return openPlan({
    complete: !(version === 2 && looks.some(([, { frozen }]) => frozen)),
    applications: planned.map(([name, { frozen, same, newcomer, after }]) => ({
      metadata: { ...metadataOf(name), ...(after && { annotations: { [DEPENDS_ON]: after } }) },
      step: stepOf(name),
      target: targetOf(name, frozen || same ? 1 : version),
      frozen: frozen && version === 2 ? { message: 'its repository is down', mayBeWork: true } : undefined,
      newcomer,
      prerequisites: after && [{ name: after, digest: `${after}@${version}`, after: 1, ran: `${after}@1` }],
    })),
    leavers: looks
      .filter((one) => leaves(one) && !one[1].unlisted)
      .map(([name]) => ({ name, after: 1, former: { step: stepOf(name) } })),
  });
}

function rolloutOf(number: number, records, spec = {}, phase = 'Progressing') {
  const steps = STEPS.map((name) => {
    const record = typeof records[name] === 'object' ? records[name] : { phase: records[name] ?? 'Waiting' };
    return { name, ...(record.phase !== 'Waiting' && { startedAt: ago(20) }), ...record };
  });
  return {
    metadata: { name: `shop-${number}`, uid: `rollout-${number}` },
    spec: { set: 'shop', number, steps: STEPS, ...spec },
    status: { phase, steps, finishedAt: phase === 'Completed' ? ago(20) : undefined },
  };
}

/**
 * `apps` gives each Application's look, by name or as `{ like, ...changes }`. `dev` and `prod` are the steps' settings,
 * `records` their phases or records in Rollout 2, and `commands` what people have added to that Rollout's spec. One that
 * comes `after` another is listed after it, and `stuckFor` is the seconds that it has waited in vain.
 */
export function pipelineOf({
  apps,
  records = {},
  commands,
  paused,
  project,
  allAtOnce,
  strategy,
  syncPolicy,
  stuckFor = 0,
  ...settings
}) {
  const looks = Object.entries(apps).map(([name, look]) => [
    name,
    { ...LOOKS[look.like ?? look], ...(look.like && look) },
  ]);
  const lives = new Map(looks.flatMap(([name, look]) => (look.absent ? [] : [[name, applicationOf(name, look)]])));
  const matching = (name) => [{ key: 'env', operator: 'In', values: [name] }];
  const steps = STEPS.map((name) => ({ name, matchExpressions: matching(name), ...settings[name] }));
  const set = {
    apiVersion: OWNER.apiVersion,
    kind: OWNER.kind,
    metadata: { name: 'shop', namespace: 'fleet', uid: 'set', annotations: paused ? { [PAUSED]: 'true' } : {} },
    spec: allAtOnce ? {} : { syncPolicy, strategy: { type: 'RollingSync', rollingSync: { steps }, ...strategy } },
  };
  const plans = new Map([1, 2].map((number) => [number, planOf(looks, number)]));
  const generated = [...plans.get(2).applications].filter(([, { frozen }]) => !frozen);
  const desired = {
    applications: new Map(
      generated.map(([name, { metadata, target }]) => [name, { metadata, spec: target.spec, target }]),
    ),
    problems: plans.get(2).complete ? [] : [{ message: 'its repository is down' }],
    lost: new Set(),
  };
  const done = records.dev === 'Passed' && records.prod === 'Passed';
  const rollouts = [
    rolloutOf(1, { dev: 'Passed', prod: 'Passed' }, {}, 'Completed'),
    rolloutOf(2, records, commands, done ? 'Completed' : 'Progressing'),
  ];
  const history = new History(allAtOnce ? [] : rollouts);
  const pipeline = {
    snapshot: {
      set,
      engine: BUILTIN,
      apiVersion: OWNER.apiVersion,
      owner: OWNER,
      namespaceOwner: { uid: 'namespace' },
    },
    lane: '',
    projects: new Map([['default', project]]),
    clusters: new KnownClusters([]),
    desired,
    ...progressOf(history, stepsOf(set.spec) ?? []),
    plans,
    observed: {
      applicationNamed: (name) => lives.get(name),
      availabilityOf: reportedAvailability,
      hooksOf: (live) => live.status.hooks ?? { kind: 'finished' },
      dependencyNamed: (name) => ({
        name,
        live: lives.get(name),
        wanted: desired.applications.get(name),
        set:
          lives.has(name) || desired.applications.has(name)
            ? { name: 'shop', rolling: !allAtOnce, pipeline }
            : undefined,
      }),
      stuckSince: () => NOW - stuckFor * 1000,
      leavingDependantsOf: () => [],
    },
    apps: new AppIndex(),
  };
  const view = { ...viewOf(outlineOf(pipeline)), observed: pipeline.observed };
  for (const [name, { refusal }] of looks)
    pipeline.apps.set(name, assess(view, { name, live: lives.get(name), refusal }, NOW));
  return pipeline;
}

const decide = (pipeline, { sample }) => decideSteps(pipeline, () => sample, NOW);

export const decisionOn = (story) => decide(pipelineOf(story), story);

export function startsOn(story) {
  const pipeline = pipelineOf(story);
  const cleared = new Set(dueDeletions(pipeline, NOW).due.map(({ name }) => name));
  return scheduleStarts({ pipeline, open: decide(pipeline, story).open, cleared, now: NOW });
}

export function readinessOn(story) {
  const pipeline = pipelineOf(story);
  const steps = stepSummaries({ pipeline, waits: decide(pipeline, story).waits, before: [], now: NOW });
  return readinessOf({ pipeline, steps, held: story.held, now: NOW });
}

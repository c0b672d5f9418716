import { CONFIG_MAPS } from '../src/api/resources.js';
import { eventually } from '../test/support/eventually.js';
import { setPodBehavior } from '../test/support/launchers/clusters.js';
import { chartFiles, createChartSet } from './chart.js';
import { acrossClusters, PER_CLUSTER } from './clusters.js';
import { endure } from './endurance.js';
import {
  configMap,
  createSet,
  DESTINATION,
  eachApplication,
  median,
  namesOf,
  plainFiles,
  settled,
  SYNC_OPTIONS,
  threeSteps,
  TIMEOUT,
  timePush,
  versionWatch,
  type FilesOf,
} from './fleet.js';
import { replay } from './floor.js';
import { oneLaneOf } from './lanes.js';
import { CONTROL, WORKLOADS, type Contender, type Rig } from './rig.js';

/** Figures by name. Lower is better for each. */
export type Figures = Record<string, number>;

export interface Workload {
  size: number;
  describe(size: number): string;
  /** Default: Fleetstep and Argo CD. */
  contenders?: Contender[];
  /** One for each distant cluster, in milliseconds. */
  roundTrips?: number[];
  run(rig: Rig, size: number): Promise<Figures>;
}

/** Rolls v1 out untimed, then times v2 through the first `changed` applications. */
async function roll(
  rig: Rig,
  size: number,
  files: FilesOf,
  { changed = size, create = (rig: Rig, names: string[]) => createSet(rig, names, threeSteps) } = {},
): Promise<Figures> {
  const names = namesOf(size);
  const reach = await versionWatch(rig);
  await rig.repo.commit(files(names, 'v1'), 'Start');
  await Promise.all([reach('v1', size), create(rig, names)]);
  await settled(rig);
  const [audited, recorded, cpu] = [rig.writes().length, rig.proxy?.writes.length, rig.cpuSeconds()];
  const changing = names.slice(-changed);
  const seconds = await timePush(rig, names, files(changing, 'v2'), () => reach('v2', changed));
  await settled(rig);
  if (rig.proxy) return { seconds: await replay(rig, rig.proxy.writes.slice(recorded), CONFIG_MAPS) };
  const writes = rig.writes().slice(audited);
  const cost = { 'CPU seconds': rig.cpuSeconds() - cpu, 'peak MiB': rig.peakMemory() };
  if (changed === size) return { seconds, ...cost, 'writes per application': writes.length / size };
  const others = writes.filter(({ resource, name }) => resource === 'applications' && !changing.includes(name));
  return { seconds, ...cost, 'writes to other applications': others.length };
}

const DEPLOYMENTS = { group: 'apps', version: 'v1', kind: 'Deployment', plural: 'deployments', namespaced: true };

const deployment = (name: string, version: string) =>
  JSON.stringify({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels: { app: name, version } },
        spec: { containers: [{ name: 'main', image: `example.test/web:${version}` }] },
      },
    },
  });

/** One application a step. Its pods are held until the step has come to rest, and then let go. */
async function handOver(rig: Rig, steps: number): Promise<Figures> {
  const names = namesOf(steps + 1);
  const files = eachApplication('web.json', deployment);
  await rig.repo.commit(files(names, 'v1'), 'Start');
  await createSet(rig, names, (index) => index);
  await settled(rig);
  const [changedAt, readyAt] = [new Map<string, number>(), new Map<string, number>()];
  (await rig.watch(DEPLOYMENTS)).onChange((_key, _before, { metadata: { name, generation }, status }) => {
    if (generation < 2) return;
    if (!changedAt.has(name)) changedAt.set(name, performance.now());
    const ready =
      status.observedGeneration === generation &&
      [status.replicas, status.updatedReplicas, status.availableReplicas].every((count) => count === 1);
    if (ready && !readyAt.has(name)) readyAt.set(name, performance.now());
  });
  await timePush(rig, names, files(names, 'v2-hold'), async () => {
    for (const name of names) {
      await eventually(
        async () =>
          changedAt.has(name) &&
          (await rig.api.get(rig.applications, { namespace: CONTROL, name })).operation === undefined,
        { timeout: TIMEOUT },
      );
      await eventually(
        async () =>
          (await setPodBehavior(rig.api, { namespace: WORKLOADS, labelSelector: `app=${name},version=v2-hold` }, 'ok'))
            .length > 0,
      );
    }
  });
  return { milliseconds: median(names.slice(1).map((name, index) => changedAt.get(name) - readyAt.get(names[index]))) };
}

async function firstSync(rig: Rig, size: number): Promise<Figures> {
  await rig.repo.commit(
    {
      'big/all.yaml': namesOf(size)
        .map((name) => configMap(name, 'v1'))
        .join('---\n'),
    },
    'Start',
  );
  const applications = await rig.watch(rig.applications);
  const ended = new Promise<number>((resolve, reject) =>
    applications.onChange((_key, _before, { status }) => {
      const { phase, message } = status?.operationState ?? {};
      if (phase === 'Succeeded') resolve(performance.now());
      else if (phase === 'Failed' || phase === 'Error') reject(new Error(`the sync failed: ${message}`));
    }),
  );
  await rig.api.create(rig.applications, {
    apiVersion: `${rig.applications.group}/v1alpha1`,
    kind: 'Application',
    metadata: { namespace: CONTROL, name: 'big' },
    spec: {
      project: 'default',
      source: { repoURL: rig.repo.url, targetRevision: 'main', path: 'big' },
      destination: DESTINATION,
    },
    operation: { sync: { syncOptions: SYNC_OPTIONS } },
  });
  // Not before the create: the API server holds one for two seconds if its CRD has only just been established.
  const started = performance.now();
  return { seconds: ((await ended) - started) / 1000 };
}

const overlayFiles: FilesOf = (names, version) => ({
  'base/kustomization.yaml': 'resources: [config.yaml]\n',
  'base/config.yaml': configMap('config', version),
  ...eachApplication('kustomization.yaml', (name) => `resources: [../../base]\nnamePrefix: ${name}-\n`)(names, version),
});

export const WORKLOADS_BY_NAME: Record<string, Workload> = {
  fleet: {
    size: 1000,
    contenders: ['fleetstep', 'argocd', 'floor'],
    describe: (size) => `One commit through ${size} one-ConfigMap applications`,
    run: (rig, size) => roll(rig, size, plainFiles),
  },
  handover: {
    size: 10,
    describe: (size) => `From a step being ready to the next one's first change, median of ${size}`,
    run: handOver,
  },
  large: { size: 4000, describe: (size) => `First sync of one application of ${size} ConfigMaps`, run: firstSync },
  helm: {
    size: 200,
    describe: (size) => `One value changes in ${size} Helm applications of 40 objects`,
    run: (rig, size) => roll(rig, size, chartFiles, { create: createChartSet }),
  },
  distant: {
    size: 200,
    describe: (size) => `One value changes in ${size} Helm applications of 40 objects, on clusters 100 ms away`,
    roundTrips: Array(10).fill(100),
    run: (rig, size) => roll(rig, size, chartFiles, { create: createChartSet }),
  },
  kustomize: {
    size: 200,
    describe: (size) => `One commit through ${size} Kustomize overlays`,
    run: (rig, size) => roll(rig, size, overlayFiles),
  },
  monorepo: {
    size: 5000,
    describe: (size) => `A commit that changes one application of ${size}`,
    run: (rig, size) => roll(rig, size, plainFiles, { changed: 1 }),
  },
  lanes: {
    size: 500,
    contenders: ['fleetstep', 'alone'],
    describe: (size) => `A commit to one lane of ${size}, each of 20 applications`,
    run: oneLaneOf,
  },
  clusters: {
    size: 10_000,
    contenders: ['fleetstep'],
    describe: (size) => `One commit through ${size} applications on ${size / PER_CLUSTER} clusters`,
    run: acrossClusters,
  },
  endurance: {
    size: 60,
    contenders: ['fleetstep'],
    describe: (size) => `${size} minutes of commits`,
    run: endure,
  },
};

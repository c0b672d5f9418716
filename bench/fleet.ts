import { CONFIG_MAPS } from '../src/api/resources.js';
import { eventually } from '../test/support/eventually.js';
import { CONTROL, WORKLOADS, type Rig } from './rig.js';

export const SET = 'bench';
export const TIMEOUT = 30 * 60_000;
export const SYNC_OPTIONS = ['ServerSideApply=true', 'Validate=false'];
export const DESTINATION = { server: 'https://kubernetes.default.svc', namespace: WORKLOADS };

export const namesOf = (count: number) =>
  Array.from({ length: count }, (_, index) => `app-${String(index).padStart(5, '0')}`);

export const configMap = (name: string, version: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  version: ${version}\n`;

export type FilesOf = (names: string[], version: string) => Record<string, string>;

export const eachApplication =
  (file: string, text: (name: string, version: string) => string): FilesOf =>
  (names, version) =>
    Object.fromEntries(names.map((name) => [`apps/${name}/${file}`, text(name, version)]));

export const plainFiles = eachApplication('config.yaml', configMap);

/** Steps of 10%, 30% and 60%. */
export const threeSteps = (index: number, count: number) => (index < count * 0.1 ? 1 : index < count * 0.4 ? 2 : 3);

/** Both contenders get this same set. */
export function createSet(rig: Rig, names: string[], stepOf: typeof threeSteps) {
  const elements = names.map((name, index) => ({ name, step: String(stepOf(index, names.length)) }));
  return createSetOf(rig, [...new Set(elements.map(({ step }) => step))], { list: { elements } }, {});
}

/** The generator's rows give `name` and `step`, unless `changes` to the template say otherwise. */
export function createSetOf(rig: Rig, stepNames: string[], generator: object, changes) {
  const {
    name = '{{name}}',
    step = '{{step}}',
    source,
    destination = DESTINATION,
    lanes,
    labels,
    syncOptions = [],
  } = changes;
  const steps = stepNames.map((value) => ({ matchExpressions: [{ key: 'step', operator: 'In', values: [value] }] }));
  return rig.api.create(rig.sets, {
    apiVersion: `${rig.sets.group}/v1alpha1`,
    kind: 'ApplicationSet',
    metadata: { namespace: CONTROL, name: SET },
    spec: {
      generators: [generator],
      strategy: { type: 'RollingSync', rollingSync: { steps, lanes } },
      template: {
        metadata: { name, labels: { step, ...labels } },
        spec: {
          project: 'default',
          source: { repoURL: rig.repo.url, targetRevision: 'main', path: 'apps/{{name}}', ...source },
          destination,
          syncPolicy: { syncOptions: [...SYNC_OPTIONS, ...syncOptions] },
        },
      },
    },
  });
}

/** Resolves when `count` ConfigMaps have reached a version. It is read from the cluster, never from a contender's status. */
export async function versionWatch(rig: Rig, apis = [rig.api]) {
  const caches = await Promise.all(apis.map((api) => rig.watch(CONFIG_MAPS, api)));
  return (version: string, count: number) =>
    new Promise<void>((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new Error(`only ${reached.size} of ${count} reached ${version}`)),
        TIMEOUT,
      ).unref();
      const reached = new Set<string>();
      const stops = caches.map((cache) =>
        cache.onChange((key, _, after) => {
          if (after?.data?.version !== version || reached.add(key).size < count) return;
          clearTimeout(timer);
          for (const stop of stops) stop();
          resolve();
        }),
      );
    });
}

/** Waits until the set's own status says that its rollout is over. */
export function settled(rig: Rig) {
  return eventually(
    async () => {
      const { conditions = [], applicationStatus = [] } =
        (await rig.api.get(rig.sets, { namespace: CONTROL, name: SET })).status ?? {};
      const rolling = conditions.find(({ type }) => type === 'RolloutProgressing')?.status !== 'False';
      return !rolling && applicationStatus.length > 0 && applicationStatus.every(({ status }) => status === 'Healthy');
    },
    { timeout: TIMEOUT },
  );
}

/** Seconds from the announcement of a commit until `done`. */
export async function timePush(rig: Rig, names: string[], files: Record<string, string>, done: () => Promise<unknown>) {
  await rig.repo.commit(files, 'Change');
  const [started, finished] = [performance.now(), done().then(() => performance.now())];
  await rig.announce(SET, names);
  return ((await finished) - started) / 1000;
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

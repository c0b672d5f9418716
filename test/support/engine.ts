import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { expect, test as baseTest } from 'vitest';
import { OPERATION_ID, REFRESH } from '../../src/api/annotations.js';
import type { Application } from '../../src/api/application.js';
import { IN_CLUSTER_SERVER, type ApplicationSpec, type Operation } from '../../src/api/application-spec.js';
import type { Manifest, Resource } from '../../src/api/object.js';
import { APPLICATIONS, EVENTS } from '../../src/api/resources.js';
import type { Timings } from '../../src/controller/engine/context.js';
import { startEngine } from '../../src/controller/engine/start.js';
import { createContext } from '../../src/controller/process/start.js';
import { systemClock } from '../../src/kube/clock.js';
import { connect, connectCluster } from '../../src/kube/connect.js';
import { mergePatch } from '../../src/lib/json.js';
import { createSources } from '../../src/source/create.js';
import { openFixture, type Fixture } from './fixture.js';
import { ensurePrograms } from './launchers/programs.js';

let renderers;

const resource = (group: string, kind: string): Resource => ({
  group,
  version: 'v1',
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});
export const DEPLOYMENTS = resource('apps', 'Deployment');
export const JOBS = resource('batch', 'Job');
export const SERVICES = resource('', 'Service');

type Notes = Record<string, string>;

/** Keys without a slash are Argo's. */
function metadata(name: string, notes: Notes = {}) {
  const entries = Object.entries(notes).map(([key, value]) => [
    key.includes('/') ? key : `argocd.argoproj.io/${key}`,
    value,
  ]);
  return { name, ...(entries.length > 0 && { annotations: Object.fromEntries(entries) }) };
}

export const object = (apiVersion: string, kind: string, name: string, rest: object = {}, notes?: Notes): Manifest => ({
  apiVersion,
  kind,
  metadata: metadata(name, notes),
  ...rest,
});

export const configMap = (name: string, data: object = { key: 'value' }, notes?: Notes) =>
  object('v1', 'ConfigMap', name, { data }, notes);

export function deployment(name: string, image = 'web:v1', notes?: Notes, container: object = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'main', image, ...container }] } };
  return object('apps/v1', 'Deployment', name, { spec: { selector: { matchLabels: labels }, template } }, notes);
}

export function job(name: string, image: string, notes?: Notes, spec: object = {}) {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } };
  return object('batch/v1', 'Job', name, { spec: { backoffLimit: 0, template, ...spec } }, notes);
}

/** A CRD of kind Widget in a group of the test's own, since the control plane is shared. */
export function widgetKind(group: string, { namespaced = true, status = false, spec = {} as object } = {}) {
  const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const properties = { spec: Object.keys(spec).length > 0 ? { type: 'object', properties: spec } : open, status: open };
  const version = {
    name: 'v1',
    served: true,
    storage: true,
    schema: { openAPIV3Schema: { type: 'object', properties } },
  };
  const crd = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`, {
    spec: {
      group,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ ...version, ...(status && { subresources: { status: {} } }) }],
    },
  });
  const widget = (name: string, fields: object = {}, notes?: Notes) =>
    object(`${group}/v1`, 'Widget', name, { spec: fields }, notes);
  return { crd, widget, resource: { ...resource(group, 'Widget'), namespaced } };
}

export interface EngineOptions {
  kubeconfig?: string;
  pollInterval?: number;
  timings?: Partial<Timings>;
}

function engineTools(t: Fixture) {
  const { namespace, api } = t;
  const lines: string[] = [];
  const stops = new Set<() => Promise<void>>();
  const explain = () => [...lines.slice(-15), t.lastLogLines()].join('\n');
  const eventually = <T>(check: () => T | Promise<T>, timeout?: number) => t.eventually(check, { explain, timeout });
  const read = async (name = 'app') => (await api.get<Application>(APPLICATIONS, { namespace, name }))!;
  const patch = (merge: object, name = 'app') => api.patch<Application>(APPLICATIONS, { namespace, name }, { merge });
  const seen = new Map<string, Application>();
  /** Waits until the Application matches, and returns it. */
  const until = (expected: object, name = 'app') =>
    t.eventually(
      async () => {
        const application = await read(name);
        seen.set(name, application);
        expect(application).toMatchObject(expected);
        return application;
      },
      { explain: () => `${JSON.stringify({ ...seen.get(name)?.status, inventory: undefined })}\n${explain()}` },
    );
  let operations = 0;

  /** Starts an operation as a rollout does, and returns its ID. */
  async function start(sync: Operation['sync'] = {}, { name = 'app', ...rest }: Operation & { name?: string } = {}) {
    const id = `operation-${++operations}`;
    const revision = await t.repo.head();
    const { spec } = await read(name);
    const operation = {
      sync: { revision, prune: true, syncOptions: spec.syncPolicy?.syncOptions, ...sync },
      info: [{ name: OPERATION_ID, value: id }],
      initiatedBy: { username: id },
      ...rest,
    };
    await patch({ spec: { source: { targetRevision: revision } }, operation, status: { operationState: null } }, name);
    return id;
  }

  async function ended(name = 'app') {
    const { status } = await until(
      { status: { operationState: { phase: expect.stringMatching(/Succeeded|Failed|Error/) } } },
      name,
    );
    return { ...status!, ...status!.operationState! };
  }

  return {
    eventually,
    read,
    patch,
    until,
    start,
    ended,
    explain,
    logs: () => lines.map((line) => JSON.parse(line)),

    /** The engine alone, in this process, with an empty cache and short timings. */
    async startEngine({ kubeconfig = t.kubeconfig, pollInterval = 60_000, timings }: EngineOptions = {}) {
      const home = connect({ kubeconfig });
      const log = pino({ base: undefined }, { write: (line: string) => void lines.push(line.trim()) });
      const cacheDir = await mkdtemp(join(t.folder, 'cache-'));
      const { paths: programs } = await (renderers ??= ensurePrograms(['helm', 'kustomize']));
      const context = createContext({
        api: home.api,
        clock: systemClock,
        log,
        namespace,
        engine: 'builtin',
        pollInterval,
        registry: new Registry(),
        connectCluster: (cluster) => connectCluster(cluster, { home }),
        createSources: (settings) => createSources({ cacheDir, programs, settings, clock: systemClock, log }),
      });
      await Promise.all([context.settings.start(), context.applications.start()]);
      const engine = await startEngine(context, { grace: 500, ...timings });
      const stop = async () => {
        stops.delete(stop);
        context.settings.stop();
        context.applications.stop();
        await Promise.all([engine.stop(), home.close()]);
        await context.sources.close();
      };
      stops.add(stop);
      return { stop, registry: context.registry };
    },
    stopEngines: () => Promise.all([...stops].map((stop) => stop())),

    /** Commits these objects as all that an application's folder holds. */
    push: (objects: object[], name = 'app') =>
      t.repo.commit({
        [`${name}/all.yaml`]: `# ${objects.length} objects\n${objects.map((item) => JSON.stringify(item)).join('\n---\n')}\n`,
      }),

    create(spec: Partial<Record<keyof ApplicationSpec, unknown>> = {}, meta: Partial<Application['metadata']> = {}) {
      const name = meta.name ?? 'app';
      const base = {
        project: 'default',
        source: { repoURL: t.repo.url, path: name, targetRevision: 'main' },
        destination: { server: IN_CLUSTER_SERVER, namespace },
      };
      const head = {
        apiVersion: 'fleetstep.dev/v1alpha1',
        kind: 'Application',
        metadata: { name, namespace, ...meta },
      };
      return api.create<Application>(APPLICATIONS, { ...head, spec: mergePatch(base, spec) as ApplicationSpec });
    },

    /** Runs an operation to its end. Returns the status, with the members of operationState beside the others. */
    async sync(sync?: Operation['sync'], options: Operation & { name?: string } = {}) {
      await start(sync, options);
      return ended(options.name);
    },

    /** Returns once the engine has compared the application anew, and so has had its chance to act. */
    async refresh(name = 'app') {
      await patch({ metadata: { annotations: { [REFRESH]: 'normal' } } }, name);
      return eventually(async () => {
        const application = await read(name);
        expect(application.metadata.annotations?.[REFRESH]).toBeUndefined();
        return application;
      });
    },

    message: (text: string | RegExp, name = 'app') =>
      until({ status: { operationState: { phase: 'Running', message: expect.stringMatching(text) } } }, name),

    live: (kind: Resource, name: string, inside = namespace) =>
      api.get<Manifest>(kind, { namespace: kind.namespaced ? inside : undefined, name }),

    names: async (kind: Resource) =>
      (await api.list(kind, { namespace, metadataOnly: true })).items.map((item) => item.metadata.name).sort(),

    /** Changes a live object as a person would. */
    edit: (kind: Resource, name: string, merge: object) =>
      api.patch<Manifest>(
        kind,
        { namespace: kind.namespaced ? namespace : undefined, name },
        { merge },
        { fieldManager: 'person' },
      ),
  };
}

export type EngineFixture = Omit<Fixture, 'eventually'> & ReturnType<typeof engineTools>;

export async function openEngineFixture(opened?: Fixture): Promise<EngineFixture> {
  const t = opened ?? (await openFixture());
  const tools = engineTools(t);
  return { ...t, ...tools, stop: () => tools.stopEngines().then(t.stop) };
}

/** `t` is a fixture with the means to drive one Application, named `app` unless a name is given. */
export const test = baseTest.extend<{ t: EngineFixture }>({
  t: async ({ onTestFailed }, use) => {
    const t = await openEngineFixture();
    onTestFailed(() => console.error(t.explain()));
    await use(t);
    await t.stop();
  },
});

export const SYNCED_AND_HEALTHY = { status: { sync: { status: 'Synced' }, health: { status: 'Healthy' } } };

export const withCondition = (type: string, text: string | RegExp = '') => ({
  status: {
    conditions: expect.arrayContaining([expect.objectContaining({ type, message: expect.stringMatching(text) })]),
  },
});

export const CLAIMS = resource('', 'PersistentVolumeClaim');

export const claim = (name: string, notes?: Notes) => {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return object('v1', 'PersistentVolumeClaim', name, { spec }, { 'ignore-healthcheck': 'true', ...notes });
};

export const inNamespace = (namespace: string, manifest: Manifest): Manifest => ({
  ...manifest,
  metadata: { ...manifest.metadata, namespace },
});

/** The messages of a namespace's Events of one reason. */
export async function eventsOf({ api, namespace }: Pick<Fixture, 'api' | 'namespace'>, reason: string) {
  const { items } = await api.list<Manifest>(EVENTS, { namespace, fieldSelector: `reason=${reason}` });
  return items.map(({ message }) => message).join('\n');
}

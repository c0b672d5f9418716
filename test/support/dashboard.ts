import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { expect, inject, onTestFinished } from 'vitest';
import { TICKET } from '../../src/api/annotations.js';
import { ApiError } from '../../src/kube/api.js';
import { Daemon } from '../../src/sandbox/daemon.js';
import { childEnvironment, cliPath } from './cli.js';

const owned = (name: string) => ({
  namespace: 'fleet',
  name,
  uid: name,
  ownerReferences: [{ kind: 'ApplicationSet', name: 'shop', uid: 'shop', controller: true }],
});

export const ticketed = (name: string, ticket = {}, status = {}) => ({
  apiVersion: 'fleetstep.dev/v1alpha1',
  kind: 'Application',
  metadata: {
    ...owned(name),
    annotations: {
      [TICKET]: JSON.stringify({
        ...{ format: 1, set: 'shop', rollout: 1, step: 'prod', attempt: 0, kind: 'sync', operationId: 'op' },
        ...{ digest: 'old', revisions: ['1.0'], issuedAt: '2030-01-01T00:00:00Z' },
        outcome: { state: 'Healthy', at: '2030-01-01T00:00:00Z' },
        ...ticket,
      }),
    },
  },
  spec: { project: 'default', destination: {} },
  status,
});

export const shopSet = (status = {}) => ({
  apiVersion: 'fleetstep.dev/v1alpha1',
  kind: 'ApplicationSet',
  metadata: { namespace: 'fleet', name: 'shop', uid: 'shop' },
  spec: { strategy: { type: 'RollingSync', rollingSync: { steps: [{ name: 'prod' }] } } },
  status,
});

export const shopRollout = (number: number, plan: unknown) => ({
  apiVersion: 'fleetstep.dev/v1alpha1',
  kind: 'Rollout',
  metadata: owned(`shop-${number}`),
  spec: { format: 1, set: 'shop', number, steps: ['prod'], plan },
});

/** Objects that can be listed and watched. It stands in where a real API server would take minutes to fill. */
export class ListedObjects {
  /** Requests for these `group/Kind`s fail with the given status. */
  readonly refusals = new Map<string, number>();
  readonly #objects = new Map();
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #log = [];
  #version = 0;

  constructor(objects: object[] = []) {
    for (const object of objects) this.put(object);
  }

  put(given, type = 'MODIFIED') {
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String((this.#version += 1)) } };
    const kind = `${object.apiVersion.split('/')[0]}/${object.kind}`;
    if (type === 'DELETED') this.#objects.delete(`${kind}/${object.metadata.name}`);
    else this.#objects.set(`${kind}/${object.metadata.name}`, object);
    this.#log.push({ kind, type, object });
    this.#events.emit('change');
  }

  get = async ({ group, kind }, { name }) => this.#objects.get(`${group}/${kind}/${name}`);

  list = async ({ group, kind }) => {
    const status = this.refusals.get(`${group}/${kind}`);
    if (status) throw new ApiError(status, '', `refused with ${status}`);
    const items = [...this.#objects].filter(([key]) => key.startsWith(`${group}/${kind}/`));
    return { items: items.map(([, object]) => object), resourceVersion: String(this.#version) };
  };

  async *watch({ group, kind }, { resourceVersion }, signal: AbortSignal) {
    for (let seen = Number(resourceVersion); ; seen += 1) {
      if (seen === this.#version) await once(this.#events, 'change', { signal });
      if (this.#log[seen].kind === `${group}/${kind}`) yield this.#log[seen];
    }
  }
}

/** The built dashboard over those objects, for the running test. */
export async function serveDashboard(api: ListedObjects, port = 0) {
  const { startDashboard } = await import(join(inject('dist'), 'ui/server.js'));
  const home = { api, endpoint: { server: 'https://cluster.example.test' } };
  const dashboard = await startDashboard({ home, namespace: 'fleet', port });
  onTestFinished(dashboard.stop);
  const url = new URL(dashboard.address);
  return { ...dashboard, origin: url.origin, port: Number(url.port), key: url.hash.slice('#key='.length) };
}

/** `fleetstep ui`, for the running test. Returns the address that it prints. */
export async function startUi(kubeconfig: string) {
  const env = await childEnvironment({ KUBECONFIG: kubeconfig });
  const ui = new Daemon(process.execPath, [cliPath(), 'ui', '--port=0'], { env });
  onTestFinished(async () => expect(await ui.stop()).toBe(0));
  await ui.ready(() => ui.said('Ctrl-C'));
  return /http:\S+/.exec(ui.tail())[0];
}

import { setImmediate } from 'node:timers/promises';
import { operationIdOf, type Application } from '../../src/api/application.js';
import { APPLICATION_SETS, APPLICATIONS, SECRETS } from '../../src/api/resources.js';
import { systemClock } from '../../src/kube/clock.js';
import { clientOf, type Wire } from '../simulation/cluster/client.js';
import { Server } from '../simulation/cluster/server.js';
import { clusterSecret } from './launchers/clusters.js';

export const SERVICES = Array.from({ length: 200 }, (_, index) => `service-${String(index).padStart(3, '0')}`);
export const SET = { namespace: 'fleet', name: 'shop' };
const STEPS = ['dev', 'staging', 'staging', 'staging', ...Array(6).fill('prod')];
const PAGE = 500;

const copy = <T>(value: T): T => value && JSON.parse(JSON.stringify(value));

/** Each answer is parsed afresh, in a turn of the event loop of its own, and a list a page at a time, as over HTTP. */
const WIRE: Wire = {
  async send({ verb }, perform) {
    await setImmediate();
    const answer = perform();
    if (verb !== 'list') return verb === 'watch' ? answer : copy(answer);
    const pages = [];
    for (let start = 0; start < answer.items.length; start += PAGE)
      pages.push(await setImmediate(copy(answer.items.slice(start, start + PAGE))));
    return { ...answer, items: pages.flat() };
  },
  stream: (_, deliver) => (event) => deliver(copy(event)),
};

/** What tells one application's status from another's. */
const marksOf = ({ metadata, spec }: Application, operation: Application['operation']) => [
  operationIdOf(operation),
  spec.source.targetRevision,
  ...metadata.name.split('.'),
];

/** One set of 200 services on each cluster, in steps of 10%, 30% and 60%, on the simulation's API server. */
export class LargeSetServer {
  readonly server = new Server(systemClock);
  readonly #destinations = new Map<string, Server>();

  constructor(size: number, repoURL: string, { lanes = false } = {}) {
    // The server keeps every change for watches to resume from. No watch does here.
    this.server.observers.push((change) => queueMicrotask(() => (change.before = change.after = undefined)));
    for (let index = 0; index < size / SERVICES.length; index++) {
      const name = `cluster-${String(index).padStart(3, '0')}`;
      const access = { server: `https://${name}.example.test`, token: 'token' };
      const labels = { env: STEPS[index % STEPS.length] };
      this.server.create(SECRETS, clusterSecret(access, { name, namespace: SET.namespace, labels }));
      this.#destinations.set(access.server, new Server(systemClock));
    }
    const clusters = { selector: { matchExpressions: [{ key: 'env', operator: 'Exists' }] } };
    const services = { elements: SERVICES.map((service) => ({ service })) };
    const steps = [...new Set(STEPS)].map((name) => ({
      name,
      matchExpressions: [{ key: 'env', operator: 'In', values: [name] }],
    }));
    this.server.create(APPLICATION_SETS, {
      apiVersion: 'fleetstep.dev/v1alpha1',
      kind: 'ApplicationSet',
      metadata: SET,
      spec: {
        goTemplate: true,
        generators: [{ matrix: { generators: [{ clusters }, { list: services }] } }],
        strategy: { type: 'RollingSync', rollingSync: { steps, lanes: lanes ? { by: 'service' } : undefined } },
        template: {
          metadata: {
            name: '{{.service}}.{{.name}}',
            labels: { env: '{{.metadata.labels.env}}', service: '{{.service}}' },
          },
          spec: {
            project: 'default',
            source: { repoURL, targetRevision: 'main', path: '{{.service}}' },
            destination: { server: '{{.server}}', namespace: 'apps' },
            syncPolicy: { automated: { prune: true, selfHeal: true } },
          },
        },
      },
    });
  }

  readonly api = clientOf(this.server, WIRE);
  readonly connectCluster = ({ server }) => ({
    api: clientOf(this.#destinations.get(server), WIRE),
    close: async () => {},
  });

  /** Ends each operation at once, with the status that the real engine gave to the sample. Returns how to stop. */
  imitateEngine(sample: Application): () => void {
    const text = JSON.stringify(sample.status);
    const marks = marksOf(sample, sample.status.operationState.operation);
    let stopped = false;
    const finish = ({ metadata }: Application) => {
      const { operation, ...live } = this.server.get<Application>(APPLICATIONS, metadata);
      if (!operation) return;
      const status = marksOf(live, operation).reduce((all, mark, index) => all.replaceAll(marks[index], mark), text);
      const now = new Date().toISOString().replace(/\.\d+/, '');
      this.server.update(APPLICATIONS, {
        ...live,
        status: JSON.parse(status.replace(/\d{4}-\d\d-\d\dT[\d:]+Z/g, now)),
      });
    };
    this.server.observers.push(({ after }) => {
      if (after?.operation && !stopped) void setImmediate(after).then(finish);
    });
    return () => void (stopped = true);
  }
}

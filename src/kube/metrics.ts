import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

const SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120];

export interface QueueMetrics {
  depth: Gauge<'queue'>;
  wait: Histogram<'queue'>;
  work: Histogram<'queue'>;
  outcomes: Counter<'queue' | 'outcome'>;
}

const queueMetricsByRegistry = new WeakMap<Registry, QueueMetrics>();

/** All queues of a registry share these, each under its own name. */
export function queueMetrics(registry: Registry): QueueMetrics {
  const shared = { labelNames: ['queue'] as const, registers: [registry] };
  const metrics = queueMetricsByRegistry.get(registry) ?? {
    depth: new Gauge({ ...shared, name: 'fleetstep_queue_depth', help: 'Keys that wait for a worker.' }),
    wait: new Histogram({
      ...shared,
      name: 'fleetstep_queue_wait_seconds',
      help: 'Time that a key waited for a worker.',
      buckets: SECONDS,
    }),
    work: new Histogram({
      ...shared,
      name: 'fleetstep_reconcile_duration_seconds',
      help: 'Time that a reconcile took.',
      buckets: SECONDS,
    }),
    outcomes: new Counter({
      name: 'fleetstep_reconciles_total',
      help: 'Passes, by outcome: done, again or retry.',
      labelNames: ['queue', 'outcome'] as const,
      registers: [registry],
    }),
  };
  queueMetricsByRegistry.set(registry, metrics);
  return metrics;
}

/** Status 0 is a request that got no answer. */
export type RequestObserver = (request: { method: string; status: number; seconds: number }) => void;

/** Clusters and kinds are no labels: a fleet has thousands. */
export function requestMetrics(registry: Registry): Record<'local' | 'remote', RequestObserver> {
  const duration = new Histogram({
    name: 'fleetstep_api_request_duration_seconds',
    help: 'Time that a Kubernetes API server took to answer.',
    labelNames: ['cluster', 'method'] as const,
    buckets: SECONDS,
    registers: [registry],
  });
  const total = new Counter({
    name: 'fleetstep_api_requests_total',
    help: 'Requests to Kubernetes API servers. Code 0 is no answer.',
    labelNames: ['cluster', 'method', 'code'] as const,
    registers: [registry],
  });
  const observer =
    (cluster: string): RequestObserver =>
    ({ method, status, seconds }) => {
      duration.observe({ cluster, method }, seconds);
      total.inc({ cluster, method, code: status });
    };
  return { local: observer('local'), remote: observer('remote') };
}

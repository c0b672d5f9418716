import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { Application } from '../../api/application.js';
import type { ClusterCache } from './cluster/cache.js';

export interface EngineMetrics {
  operations: Counter<'phase'>;
  duration: Histogram;
  objects: Counter<'action'>;
}

interface Observed {
  applications(): Application[];
  clusters(): ClusterCache[];
  shards(): number;
}

function tally(gauge: Gauge, labels: Record<string, string>[]): void {
  gauge.reset();
  for (const label of labels) gauge.inc(label);
}

/** No label names an application, a set or a cluster, so the number of series does not grow with the fleet. */
export function engineMetrics(registry: Registry, observed: Observed): EngineMetrics {
  const registers = [registry];
  new Gauge({
    name: 'fleetstep_engine_applications',
    help: 'Applications by sync status and health.',
    labelNames: ['sync', 'health'],
    registers,
    collect() {
      const labels = observed.applications().map(({ status }) => ({
        sync: status?.sync?.status ?? 'Unknown',
        health: status?.health?.status ?? 'Unknown',
      }));
      tally(this, labels);
    },
  });
  new Gauge({
    name: 'fleetstep_engine_clusters',
    help: 'Destination clusters in use, by whether they answer: up, down or asking.',
    labelNames: ['state'],
    registers,
    collect() {
      const labels = observed.clusters().map(({ probe }) => ({ state: probe.state.kind }));
      tally(this, labels);
    },
  });
  new Gauge({
    name: 'fleetstep_engine_watches',
    help: 'Watches on destination clusters.',
    registers,
    collect() {
      this.set(observed.clusters().reduce((total, clusterCache) => total + clusterCache.watchCount, 0));
    },
  });
  new Gauge({
    name: 'fleetstep_engine_shards',
    help: 'Shards whose clusters this replica works on. All replicas together should have 1024.',
    registers,
    collect() {
      this.set(observed.shards());
    },
  });
  return {
    operations: new Counter({
      name: 'fleetstep_engine_operations_total',
      help: 'Operations that have ended, by final phase.',
      labelNames: ['phase'],
      registers,
    }),
    duration: new Histogram({
      name: 'fleetstep_engine_operation_seconds',
      help: 'Time from the start of an operation to its end.',
      buckets: [1, 2, 5, 15, 60, 300, 900, 3600],
      registers,
    }),
    objects: new Counter({
      name: 'fleetstep_engine_objects_total',
      help: 'Objects written in destination clusters, by action: applied, hook or removed.',
      labelNames: ['action'],
      registers,
    }),
  };
}

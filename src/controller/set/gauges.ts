import { Gauge, type Registry } from 'prom-client';
import type { ApplicationSet } from '../../api/application-set.js';
import { applicationState } from '../../api/application-set-status.js';
import { pausesOn } from '../../api/pause.js';
import { getKey } from '../../lib/json.js';
import type { SetState } from './state.js';

export type Labels = Record<string, string>;

export interface ObservedSet {
  set: ApplicationSet;
  state: SetState;
  now: number;
  /** How many Applications it owns. */
  owned: number;
}

interface SetGauge {
  name: string;
  help: string;
  labels?: string[];
  read: (observed: ObservedSet) => [Labels, number][];
}

const STATES = ['Ready', 'Reconciling', 'Stalled'];

export const labelsOf = ({ metadata }: ApplicationSet): Labels => ({
  namespace: metadata.namespace ?? '',
  name: metadata.name,
});

const GAUGES: SetGauge[] = [
  {
    name: 'fleetstep_applications',
    help: 'Applications of a set, by state.',
    labels: ['state'],
    read: ({ state }) =>
      [...applicationState.options, 'Unreachable' as const].map((one) => [{ state: one }, state.total(one)]),
  },
  {
    name: 'fleetstep_applications_awaiting_dependency',
    help: 'Applications that wait for a dependency, or have failed for want of one.',
    read: ({ state }) => [[{}, state.total('awaitingDependency')]],
  },
  {
    name: 'fleetstep_lanes',
    help: 'Lanes of a set that has them, by whichever of Ready, Reconciling and Stalled they are.',
    labels: ['state'],
    read({ set }) {
      const { ready, reconciling, stalled } = set.status?.laneCounts ?? {};
      return [ready, reconciling, stalled].flatMap((count, index) =>
        count === undefined ? [] : [[{ state: STATES[index] ?? '' }, count]],
      );
    },
  },
  {
    name: 'fleetstep_pauses',
    help: 'Pauses in force on a set or on its lanes.',
    read: ({ set, now }) => [[{}, pausesOn(set, now).length]],
  },
  {
    name: 'fleetstep_set_state',
    help: '1 for whichever of Ready, Reconciling and Stalled a set is, with the reason.',
    labels: ['state', 'reason'],
    read: ({ set }) =>
      (set.status?.conditions ?? [])
        .filter(({ type, status }) => STATES.includes(type) && status === 'True')
        .map(({ type, reason }) => [{ state: type, reason }, 1]),
  },
  {
    name: 'fleetstep_step_awaiting_approval',
    help: '1 for each step that waits for an approval, in any lane.',
    labels: ['step'],
    read: ({ set, state }) =>
      [...(set.status?.steps ?? []), ...[...state.lanes.values()].flatMap(({ report }) => report?.steps ?? [])]
        .filter(({ reason }) => reason === 'AwaitingApproval')
        .map(({ name }) => [{ step: name }, 1]),
  },
  {
    name: 'fleetstep_held_deletions',
    help: 'Applications whose deletion waits for a person.',
    read: ({ set }) => [[{}, set.status?.heldDeletions?.count ?? 0]],
  },
  {
    name: 'argocd_appset_info',
    help: '1 for each set, with the reason of its ResourcesUpToDate condition.',
    labels: ['resource_update_status'],
    read({ set }) {
      const condition = set.status?.conditions?.find(({ type }) => type === 'ResourcesUpToDate');
      return [[{ resource_update_status: condition?.reason ?? 'Unknown' }, 1]];
    },
  },
  {
    name: 'argocd_appset_owned_applications',
    help: 'Applications that a set owns.',
    read: ({ owned }) => [[{}, owned]],
  },
];

function labelGauge(keys: readonly string[]): SetGauge {
  const names = new Map(keys.map((key) => [`label_${key.replace(/\W/g, '_')}`, key]));
  const valuesOf = ({ metadata }: ApplicationSet): Labels =>
    Object.fromEntries([...names].map(([name, key]) => [name, getKey(metadata.labels, key) ?? '']));
  return {
    name: 'argocd_appset_labels',
    help: '1 for each set, with the labels that --metrics-applicationset-labels names.',
    labels: [...names.keys()],
    read: ({ set }) => (names.size > 0 ? [[valuesOf(set), 1]] : []),
  };
}

/** These are read off the sets at each scrape, so no series outlives what it describes. */
export function registerSetGauges(
  registry: Registry,
  observed: () => ObservedSet[],
  labelKeys: readonly string[] = [],
): void {
  for (const { name, help, labels = [], read } of [...GAUGES, labelGauge(labelKeys)]) {
    new Gauge({
      name,
      help,
      labelNames: ['namespace', 'name', ...labels],
      registers: [registry],
      collect() {
        this.reset();
        for (const one of observed()) {
          for (const [own, value] of read(one)) this.set({ ...labelsOf(one.set), ...own }, value);
        }
      },
    });
  }
}

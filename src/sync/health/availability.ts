/** Whether a workload serves at all. Health cannot tell: one pod short of fifty is Progressing, and so is none. */
import { IGNORE_HEALTH } from '../../api/annotations.js';
import type { Manifest } from '../../api/object.js';
import { groupKindOf, nameOf, refOf, type Ref } from '../identity.js';
import { runsForever } from './pods.js';
import { conditionOf, numberAt } from './verdict.js';

type PodCounts = (workload: Manifest) => { wanted: number; available: number };

const replicated: PodCounts = (workload) => ({
  wanted: numberAt(workload, 'spec', 'replicas') ?? 1,
  available: numberAt(workload, 'status', 'availableReplicas') ?? 0,
});

const onEachNode: PodCounts = (workload) => ({
  wanted: numberAt(workload, 'status', 'desiredNumberScheduled') ?? 0,
  available: numberAt(workload, 'status', 'numberAvailable') ?? 0,
});

/** A Pod that runs to its end is a task, and serves nobody. */
const bare: PodCounts = (pod) => ({
  wanted: Number(runsForever(pod)),
  available: Number(conditionOf(pod, 'Ready', 'True') !== undefined),
});

const WORKLOADS: [group: string, kind: string, PodCounts][] = [
  ['apps', 'Deployment', replicated],
  ['apps', 'StatefulSet', replicated],
  ['apps', 'ReplicaSet', replicated],
  ['apps', 'DaemonSet', onEachNode],
  ['argoproj.io', 'Rollout', replicated],
  ['', 'ReplicationController', replicated],
  ['', 'Pod', bare],
];

export const WORKLOAD_KINDS = WORKLOADS.map(([group, kind]) => ({ group, kind, plural: `${kind.toLowerCase()}s` }));

export function workloadKind({
  group = '',
  kind,
}: {
  group?: string;
  kind?: string;
}): (typeof WORKLOAD_KINDS)[number] | undefined {
  return WORKLOAD_KINDS.find((known) => known.group === group && known.kind === kind);
}

export const countsForHealth = ({ metadata }: Manifest): boolean => metadata.annotations?.[IGNORE_HEALTH] !== 'true';

const COUNTS = new Map(WORKLOADS.map(([group, kind, counts]) => [groupKindOf({ group, kind }), counts]));

/** Says so if a workload wants pods and has none available. A manifest stands for a workload that is missing. */
export function unavailability(workload: Manifest, ref: Ref = refOf(workload)): string | undefined {
  const { wanted = 0, available = 0 } = COUNTS.get(groupKindOf(ref))?.(workload) ?? {};
  return wanted > 0 && available === 0 ? `${nameOf(ref)} has no pod available` : undefined;
}

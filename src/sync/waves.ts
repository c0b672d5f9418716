import type { Operation } from '../api/application.js';
import { compareText } from '../lib/json.js';
import { generatedName, type HookType } from './hooks.js';
import { CRD_KIND, groupKindOf, idOf, NAMESPACE_KIND, refFrom, type Ref } from './identity.js';
import type { Target, Targets } from './objects.js';

/** In the order in which they run. A sync and a deletion each use some. */
const STAGES = [
  'Check',
  'PreSync',
  'PruneFirst',
  'Sync',
  'Prune',
  'PostSync',
  'SyncFail',
  'PreDelete',
  'Delete',
  'PostDelete',
  'Cleanup',
] as const;
export type Stage = (typeof STAGES)[number];

export interface Position {
  stage: string;
  wave: number;
}

/** One wave of one stage. The stages that remove objects have no targets: they look at what is left each time. */
export interface Step extends Position {
  stage: Stage;
  /** In the order in which they are applied. */
  targets: Target[];
}

const KIND_ORDER = new Map(
  `Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount Secret
  SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole
  ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList RoleBinding RoleBindingList Service
  DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob
  IngressClass Ingress APIService`
    .split(/\s+/)
    .map((kind, index) => [kind, index]),
);

function compareKinds(a: Ref, b: Ref): number {
  const rank = ({ kind }: Ref): number => KIND_ORDER.get(kind) ?? KIND_ORDER.size;
  return rank(a) - rank(b) || compareText(a.kind, b.kind);
}

function comparePositions(a: Position, b: Position): number {
  const rank = ({ stage }: Position): number => (STAGES as readonly string[]).indexOf(stage);
  return rank(a) - rank(b) || a.wave - b.wave;
}

interface Task extends Position {
  stage: Stage;
  target: Target;
}

/** What the names of `generateName` hooks are made from. */
export interface Naming {
  revision: string;
  startedAt: string;
}

function hookTasks(hooks: Target[], types: HookType[], { revision, startedAt }: Naming): Task[] {
  const taken = new Map<string, number>();
  const named = (hook: Target, type: HookType): Target => {
    if (hook.manifest.metadata.name) return hook;
    const base = generatedName(hook.ref.name, revision, type, startedAt);
    const earlier = taken.get(`${hook.id}/${type}`) ?? 0;
    taken.set(`${hook.id}/${type}`, earlier + 1);
    const ref = { ...hook.ref, name: earlier === 0 ? base : `${base}-${earlier}` };
    const manifest = { ...hook.manifest, metadata: { ...hook.manifest.metadata, name: ref.name } };
    return { ...hook, id: idOf(ref), ref, manifest };
  };
  return hooks.flatMap((hook) =>
    hook.hookTypes
      .filter((type) => types.includes(type))
      .map((type) => ({ stage: type, wave: hook.wave, target: named(hook, type) })),
  );
}

/** Moves each Namespace and CRD up to the first task that needs it. */
function pullForward(tasks: Task[]): void {
  const providers = new Map<string, Task>();
  for (const task of tasks) {
    const kind = groupKindOf(task.target.ref);
    const provides = kind === NAMESPACE_KIND || kind === CRD_KIND;
    if (provides && task.target.hookTypes.length === 0) providers.set(`${kind}:${task.target.ref.name}`, task);
  }
  if (providers.size === 0) return;
  for (const { stage, wave, target } of tasks) {
    for (const key of [`${NAMESPACE_KIND}:${target.ref.namespace}`, `${CRD_KIND}:${target.definedBy}`]) {
      const provider = providers.get(key);
      if (provider && comparePositions({ stage, wave }, provider) < 0) Object.assign(provider, { stage, wave });
    }
  }
}

function stepsOf(tasks: Task[], removals: Stage[]): Step[] {
  const steps = new Map<string, Step>(removals.map((stage) => [stage, { stage, wave: 0, targets: [] }]));
  for (const { stage, wave, target } of tasks) {
    const step = steps.get(`${stage}/${wave}`) ?? { stage, wave, targets: [] };
    steps.set(`${stage}/${wave}`, step);
    step.targets.push(target);
  }
  for (const { targets } of steps.values()) {
    targets.sort((a, b) => compareKinds(a.ref, b.ref) || compareText(a.ref.name, b.ref.name));
  }
  return [...steps.values()].sort(comparePositions);
}

/** Which objects an operation covers: all of them, unless it is a partial sync. */
export function selectionOf({ sync }: Operation): (ref: Ref) => boolean {
  if (!sync?.resources?.length) return () => true;
  const wanted = new Set(sync.resources.map((resource) => idOf(refFrom(resource))));
  return (ref) => wanted.has(idOf(ref)) || wanted.has(idOf({ ...ref, namespace: '' }));
}

function runsHooks({ sync }: Operation): boolean {
  return !sync?.resources?.length && sync?.syncStrategy?.apply === undefined;
}

export function planSync({ objects, hooks }: Targets, operation: Operation, naming: Naming): Step[] {
  const selected = selectionOf(operation);
  const tasks: Task[] = [
    ...objects.filter(({ ref }) => selected(ref)).map((target): Task => ({ stage: 'Sync', wave: target.wave, target })),
    ...hookTasks(hooks, runsHooks(operation) ? ['PreSync', 'Sync', 'PostSync', 'SyncFail'] : [], naming),
  ];
  pullForward(tasks);
  return stepsOf(tasks, ['PruneFirst', 'Prune']);
}

export function planDeletion(hooks: Target[], cascade: boolean, naming: Naming): Step[] {
  return stepsOf(hookTasks(hooks, ['PreDelete', 'PostDelete'], naming), cascade ? ['Delete'] : []);
}

/** The step at a position, or else the next. SyncFail steps are reached only by a failure. */
export function stepFrom(plan: readonly Step[], position: Position): Step | undefined {
  const failing = position.stage === 'SyncFail';
  return plan.find((step) => (step.stage === 'SyncFail') === failing && comparePositions(step, position) >= 0);
}

export function stepAfter(plan: readonly Step[], { stage, wave }: Position): Step | undefined {
  return stepFrom(plan, { stage, wave: wave + 1 });
}

import type { Operation } from '../api/application-spec.js';
import { compareText } from '../lib/json.js';
import { generatedName, type HookType } from './hooks.js';
import { CRD_KIND, groupKindOf, idOf, NAMESPACE_KIND, refFrom, type Ref } from './identity.js';
import type { SyncObject, SyncObjects } from './objects.js';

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
export type SyncStage = (typeof STAGES)[number];

export interface Position {
  stage: string;
  wave: number;
}

/** One wave of one stage. The stages that remove objects list none: they look at what is left each time. */
export interface Wave extends Position {
  stage: SyncStage;
  /** In the order in which they are applied. */
  objects: SyncObject[];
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
  stage: SyncStage;
  object: SyncObject;
}

/** What the names of `generateName` hooks are made from. */
export interface Naming {
  revision: string;
  startedAt: string;
}

function hookTasks(hooks: SyncObject[], types: HookType[], { revision, startedAt }: Naming): Task[] {
  const taken = new Map<string, number>();
  const named = (hook: SyncObject, type: HookType): SyncObject => {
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
      .map((type) => ({ stage: type, wave: hook.wave, object: named(hook, type) })),
  );
}

/** Moves each Namespace and CRD up to the first task that needs it. */
function pullForward(tasks: Task[]): void {
  const providers = new Map<string, Task>();
  for (const task of tasks) {
    const kind = groupKindOf(task.object.ref);
    const provides = kind === NAMESPACE_KIND || kind === CRD_KIND;
    if (provides && task.object.hookTypes.length === 0) providers.set(`${kind}:${task.object.ref.name}`, task);
  }
  if (providers.size === 0) return;
  for (const { stage, wave, object } of tasks) {
    for (const key of [`${NAMESPACE_KIND}:${object.ref.namespace}`, `${CRD_KIND}:${object.definedBy}`]) {
      const provider = providers.get(key);
      if (provider && comparePositions({ stage, wave }, provider) < 0) Object.assign(provider, { stage, wave });
    }
  }
}

function wavesOf(tasks: Task[], removals: SyncStage[]): Wave[] {
  const steps = new Map<string, Wave>(removals.map((stage) => [stage, { stage, wave: 0, objects: [] }]));
  for (const { stage, wave, object } of tasks) {
    const step = steps.get(`${stage}/${wave}`) ?? { stage, wave, objects: [] };
    steps.set(`${stage}/${wave}`, step);
    step.objects.push(object);
  }
  for (const { objects: syncObjects } of steps.values()) {
    syncObjects.sort((a, b) => compareKinds(a.ref, b.ref) || compareText(a.ref.name, b.ref.name));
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

export function planSync({ objects, hooks }: SyncObjects, operation: Operation, naming: Naming): Wave[] {
  const selected = selectionOf(operation);
  const tasks: Task[] = [
    ...objects.filter(({ ref }) => selected(ref)).map((object): Task => ({ stage: 'Sync', wave: object.wave, object })),
    ...hookTasks(hooks, runsHooks(operation) ? ['PreSync', 'Sync', 'PostSync', 'SyncFail'] : [], naming),
  ];
  pullForward(tasks);
  return wavesOf(tasks, ['PruneFirst', 'Prune']);
}

export function planDeletion(hooks: SyncObject[], cascade: boolean, naming: Naming): Wave[] {
  return wavesOf(hookTasks(hooks, ['PreDelete', 'PostDelete'], naming), cascade ? ['Delete'] : []);
}

/** The step at a position, or else the next. SyncFail steps are reached only by a failure. */
export function waveFrom(plan: readonly Wave[], position: Position): Wave | undefined {
  const failing = position.stage === 'SyncFail';
  return plan.find((step) => (step.stage === 'SyncFail') === failing && comparePositions(step, position) >= 0);
}

export function waveAfter(plan: readonly Wave[], { stage, wave }: Position): Wave | undefined {
  return waveFrom(plan, { stage, wave: wave + 1 });
}

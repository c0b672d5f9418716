import { DEPENDS_ON, PULL_REQUEST, SET_REFRESH } from '../../api/annotations.js';
import { isAutomated, type Application, type GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { dependenciesOf } from '../../api/dependencies.js';
import { sourcesOf } from '../../api/source.js';
import type { Generation } from '../../generate/generation.js';
import { requeueInterval } from '../../generate/refresh.js';
import { generatorsOf } from '../../generate/structure.js';
import type { Outcome } from '../../kube/queue.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
import { sameJson } from '../../lib/json.js';
import { pinSpec, withAutomated } from '../../rollout/application/writes.js';
import type { Desired, DesiredApplication } from '../../rollout/desired.js';
import { mayUpdate } from '../../rollout/policy.js';
import { stepsOf, strategyWarnings } from '../../rollout/step/strategy.js';
import type { Snapshot } from '../../source/sources.js';
import { unsupportedClusterLabels } from '../../sync/unsupported-settings.js';
import { confined, isTenant } from '../tenancy.js';
import type { SetContext, SetScope } from './context.js';
import { createGeneratorInputs } from './generator-inputs/inputs.js';
import { generateOrRepeat } from './generator-inputs/replay.js';
import { lookAtNeighbours } from './neighbours.js';
import { isFastForward, lostPins, notingTrees, pinAll } from './pinning.js';
import { readablePlans } from './plans.js';
import type { SetState } from './state.js';
import { invalidityOf } from './validity.js';

/** How soon a generate run that found a problem is repeated, so that the problem clears by itself. */
const AFTER_PROBLEM = 15_000;
/** Sets that poll at about the same time share their look-ups. */
const SHARED_LOOKUP_AGE = 5000;

/** A set that may not update its applications still rolls commits through them, under the specs that they have. */
export function asLive(generated: GeneratedApplication, live: Application | undefined): GeneratedApplication {
  if (!live) return generated;
  const refs = sourcesOf(generated.spec).map(({ targetRevision }) => targetRevision ?? '');
  return { ...generated, spec: withAutomated(pinSpec(live.spec, refs), generated.spec.syncPolicy?.automated) };
}

/** The engine cannot ask a set that has been deleted what kind of Application this was. */
function asPullRequest({ metadata, spec }: GeneratedApplication): GeneratedApplication {
  return { metadata: { ...metadata, annotations: { ...metadata.annotations, [PULL_REQUEST]: 'true' } }, spec };
}

/** A selector on a label that only Argo CD would write may select nothing, which leaves no Application to say so. */
function clusterLabelWarnings(context: SetContext, set: ApplicationSet): string[] {
  const usesClusters = generatorsOf(set).some(({ clusters }) => clusters);
  if (context.engine !== 'builtin' || !usesClusters || isTenant(context, set.metadata.namespace)) return [];
  return context.settings.clusters().all.flatMap(unsupportedClusterLabels).slice(0, 3);
}

/** Without tickets, Argo CD follows the branch by itself, and knows of no dependency. */
function unorderedWarnings({ engine }: SetContext, applications: GeneratedApplication[]): string[] {
  const unordered =
    engine === 'argocd' &&
    applications.find(({ metadata, spec }) => dependenciesOf(metadata).length > 0 && isAutomated(spec));
  return unordered
    ? [
        `${unordered.metadata.name} is created and deleted in the order of ${DEPENDS_ON}, but Argo CD syncs its commits in any order; a RollingSync strategy orders those too`,
      ]
    : [];
}

/** Keeps the objects of the last run where they are equal, so that later reconciles can tell "unchanged" by identity. */
async function keepIdentities(
  before: Desired | undefined,
  applications: DesiredApplication[],
  rest: Omit<Desired, 'applications'>,
): Promise<Desired> {
  let unchanged = before?.applications.size === applications.length;
  const kept = await mapInTurns(applications, (fresh): [string, DesiredApplication] => {
    const old = before?.applications.get(fresh.metadata.name);
    const same = old !== undefined && sameJson(old, fresh);
    unchanged &&= same;
    const metadata = old && sameJson(old.metadata, fresh.metadata) ? old.metadata : fresh.metadata;
    return [metadata.name, same ? old : metadata === fresh.metadata ? fresh : { ...fresh, metadata }];
  });
  const view = ({
    problems,
    mayBeEmpty,
    pins,
    generatorPins,
    lost,
    warnings,
    neighbours = new Map(),
  }: typeof rest): unknown => [problems, mayBeEmpty, pins, generatorPins, [...lost], [...neighbours], warnings];
  return before && unchanged && sameJson(view(before), view(rest)) ? before : { ...rest, applications: new Map(kept) };
}

/**
 * The reconciler that asks a set's generators and sources what they want. It does all the slow reading and writes
 * nothing, so a Git host that hangs never holds up a rollout that is under way.
 */
export function createGenerateReconciler(context: SetContext): (key: string) => Promise<Outcome> {
  const { clock, pollInterval } = context;
  const inputsFor = createGeneratorInputs(context);
  const liveIn = ({ metadata }: ApplicationSet, name: string): Application | undefined =>
    context.applications.get(`${metadata.namespace}/${name}`);

  /** The Applications that a set asks for, before they are pinned. */
  async function generateFrom({ set, state }: SetScope, snapshot: Snapshot, fresh: boolean): Promise<Generation> {
    const { settings } = context;
    const basis = [set.spec, settings.clusters(), settings.projects(), settings.error];
    const { generation } = (state.lastRun = await generateOrRepeat(
      set,
      inputsFor(set, snapshot, { fresh }),
      basis,
      state.lastRun,
    ));
    const marked = generation.applications.map((one) =>
      context.engine === 'builtin' && generation.pullRequests?.has(one.metadata.name) ? asPullRequest(one) : one,
    );
    const applications =
      mayUpdate(set.spec) || !stepsOf(set.spec)
        ? marked
        : marked.map((one) => asLive(one, liveIn(set, one.metadata.name)));
    return { ...generation, applications };
  }

  async function desiredBy(scope: SetScope, depth: SetState['nextDepth']): Promise<Desired> {
    const { set, state } = scope;
    const fresh = depth === 'fresh';
    // The set is an input too. If it has changed unseen, no reconcile will use this result.
    if (fresh) await Promise.all([context.settings.verify(), context.sets.refresh(set.metadata)]);
    const maxAge = depth === 'poll' ? Math.min(SHARED_LOOKUP_AGE, pollInterval / 2) : 0;
    const sources = state.reads.through(context.sources);
    const snapshot = confined(context, set.metadata.namespace, sources.snapshot({ maxAge }));
    const reading = notingTrees(snapshot);
    const { applications, problems, mayBeEmpty, pullRequests, ...generation } = await generateFrom(
      scope,
      reading,
      fresh,
    );
    const generatorPins = reading.pins();
    const look = { snapshot, generate: (other: SetScope) => generateFrom(other, snapshot, false) };
    const neighbours = await lookAtNeighbours(scope, applications, look);
    const warnings = [...(generation.warnings ?? []), ...clusterLabelWarnings(context, set)];
    const before = state.generated?.desired;
    if (!stepsOf(set.spec)) {
      const rest = { problems, mayBeEmpty, pins: [], generatorPins, lost: new Set<string>(), neighbours };
      return keepIdentities(before, applications, {
        ...rest,
        warnings: [...warnings, ...unorderedWarnings(context, applications)],
      });
    }

    const { version } = context.settings;
    const all = await pinAll(sources, snapshot, applications, version === state.pinnedWith ? before : undefined);
    const { lost, warnings: stranded } = isFastForward(before, all.pins)
      ? { lost: new Set<string>(), warnings: [] }
      : await lostPins(snapshot, all, (name) => liveIn(set, name), await readablePlans(scope));
    state.pinnedWith = version;
    const pinned = pullRequests
      ? all.applications.map((one) => ({ ...one, pullRequest: pullRequests.get(one.metadata.name) }))
      : all.applications;
    return keepIdentities(before, pinned, {
      problems: [...problems, ...all.problems],
      mayBeEmpty,
      pins: all.pins,
      generatorPins,
      lost,
      neighbours,
      warnings: [...strategyWarnings(set.spec), ...stranded, ...all.warnings, ...warnings],
    });
  }

  return async (key) => {
    const cached = context.sets.get(key);
    if (!cached || cached.metadata.deletionTimestamp || invalidityOf(context, cached)) return { kind: 'done' };
    const { set } = context.resolve(cached);
    const state = context.stateOf(set);
    const refresh = set.metadata.annotations?.[SET_REFRESH];
    const depth = refresh === undefined ? state.nextDepth : 'fresh';
    state.nextDepth = 'poll';
    state.looking = depth;
    state.reads.urls.clear();
    const desired = await desiredBy({ context, set, state }, depth).finally(() => {
      state.looking = undefined;
      state.reads.settle();
    });
    const endedAt = clock.now();
    const complete = desired.problems.length === 0;
    const completeAt = complete ? endedAt : state.generated?.completeAt;
    const { generation } = set.metadata;
    state.generated = {
      generation,
      rolling: stepsOf(set.spec) !== undefined,
      endedAt,
      fresh: depth === 'fresh',
      refresh,
      completeAt,
      desired,
    };
    context.enqueue(set);
    const after = Math.min(
      requeueInterval(set, pollInterval) ?? Infinity,
      stepsOf(set.spec) || !complete ? pollInterval : Infinity,
      complete ? Infinity : AFTER_PROBLEM,
    );
    return after === Infinity ? { kind: 'done' } : { kind: 'again', after };
  };
}

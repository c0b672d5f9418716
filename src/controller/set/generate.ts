import { PULL_REQUEST, SET_REFRESH } from '../../api/annotations.js';
import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { keyOf } from '../../api/object.js';
import { sourcesOf } from '../../api/source.js';
import { generate } from '../../generate/generate.js';
import { requeueInterval } from '../../generate/refresh.js';
import { generatorsOf } from '../../generate/structure.js';
import type { Outcome } from '../../kube/queue.js';
import { sameJson } from '../../lib/json.js';
import { pinSpec, withAutomated } from '../../rollout/application/writes.js';
import type { Desired, DesiredApplication } from '../../rollout/desired.js';
import { mayUpdate } from '../../rollout/policy.js';
import { stepsOf, strategyWarnings } from '../../rollout/step/strategy.js';
import { unsupportedClusterLabels } from '../../sync/unsupported-settings.js';
import { confined, isTenant } from '../tenancy.js';
import type { SetContext } from './context.js';
import { createGeneratorInputs } from './generator-inputs/inputs.js';
import { lostPins, pinAll } from './pinning.js';
import { readablePlans } from './plans.js';
import type { SetState } from './state.js';
import { specProblems } from './validity.js';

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

/** Keeps the objects of the last run where they are equal, so that later reconciles can tell "unchanged" by identity. */
function keepIdentities(
  before: Desired | undefined,
  applications: DesiredApplication[],
  rest: Omit<Desired, 'applications'>,
): Desired {
  let unchanged = before?.applications.size === applications.length;
  const kept = applications.map((fresh): [string, DesiredApplication] => {
    const old = before?.applications.get(fresh.metadata.name);
    const same = old !== undefined && sameJson(old, fresh);
    unchanged &&= same;
    const metadata = old && sameJson(old.metadata, fresh.metadata) ? old.metadata : fresh.metadata;
    return [metadata.name, same ? old : { ...fresh, metadata }];
  });
  const view = ({ problems, mayBeEmpty, pins, lost, warnings }: typeof rest): unknown => [
    problems,
    mayBeEmpty,
    pins,
    [...lost],
    warnings,
  ];
  return before && unchanged && sameJson(view(before), view(rest)) ? before : { ...rest, applications: new Map(kept) };
}

/**
 * The reconciler that asks a set's generators and sources what they want. It does all the slow reading and writes
 * nothing, so a Git host that hangs never holds up a rollout that is under way.
 */
export function createGenerateReconciler(context: SetContext): (key: string) => Promise<Outcome> {
  const { sources, clock, pollInterval } = context;
  const inputsFor = createGeneratorInputs(context);

  async function desiredBy(set: ApplicationSet, state: SetState, depth: SetState['nextDepth']): Promise<Desired> {
    const fresh = depth === 'fresh';
    // The set is an input too. If it has changed unseen, no reconcile will use this result.
    if (fresh) await Promise.all([context.settings.verify(), context.sets.refresh(set.metadata)]);
    const maxAge = depth === 'poll' ? Math.min(SHARED_LOOKUP_AGE, pollInterval / 2) : 0;
    const snapshot = confined(context, set.metadata.namespace, sources.snapshot({ maxAge }));
    const {
      applications: plain,
      problems,
      mayBeEmpty,
      pullRequests,
      warnings: generatorWarnings = [],
    } = await generate(set, inputsFor(set, snapshot, { fresh }));
    const applications =
      pullRequests && context.engine === 'builtin'
        ? plain.map((one) => (pullRequests.has(one.metadata.name) ? asPullRequest(one) : one))
        : plain;
    const warnings = [...generatorWarnings, ...clusterLabelWarnings(context, set)];
    const before = state.generated?.desired;
    if (!stepsOf(set.spec))
      return keepIdentities(before, applications, { problems, mayBeEmpty, pins: [], lost: new Set(), warnings });

    const liveOf = (name: string): Application | undefined =>
      context.applications.get(keyOf({ metadata: { namespace: set.metadata.namespace, name } }));
    const generated = mayUpdate(set.spec)
      ? applications
      : applications.map((one) => asLive(one, liveOf(one.metadata.name)));
    const all = await pinAll(sources, snapshot, generated);
    const plans = await readablePlans({ context, set, state });
    const { lost, warnings: stranded } = await lostPins(snapshot, all, liveOf, plans);
    const pinned = pullRequests
      ? all.applications.map((one) => ({ ...one, pullRequest: pullRequests.get(one.metadata.name) }))
      : all.applications;
    return keepIdentities(before, pinned, {
      problems: [...problems, ...all.problems],
      mayBeEmpty,
      pins: all.pins,
      lost,
      warnings: [...strategyWarnings(set.spec), ...stranded, ...all.warnings, ...warnings],
    });
  }

  return async (key) => {
    const set = context.sets.get(key);
    if (!set || set.metadata.deletionTimestamp || specProblems(set)) return { kind: 'done' };
    const state = context.stateOf(set);
    const refresh = set.metadata.annotations?.[SET_REFRESH];
    const depth = refresh === undefined ? state.nextDepth : 'fresh';
    state.nextDepth = 'poll';
    state.uncachedRunActive = depth === 'fresh';
    const desired = await desiredBy(set, state, depth).finally(() => (state.uncachedRunActive = false));
    const endedAt = clock.now();
    const complete = desired.problems.length === 0;
    const completeAt = complete ? endedAt : state.generated?.completeAt;
    const { generation } = set.metadata;
    state.generated = { generation, endedAt, fresh: depth === 'fresh', refresh, completeAt, desired };
    context.enqueue(set);
    const after = Math.min(
      requeueInterval(set, pollInterval) ?? Infinity,
      stepsOf(set.spec) || !complete ? pollInterval : Infinity,
      complete ? Infinity : AFTER_PROBLEM,
    );
    return after === Infinity ? { kind: 'done' } : { kind: 'again', after };
  };
}

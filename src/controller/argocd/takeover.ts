/**
 * An argoproj.io set has one more would-be writer: Argo CD's own set controller. Two controllers would undo each
 * other's pins, so nothing is written to a set's Applications until that one has been given the chance to show itself.
 * It takes the refresh annotation off at once, and it rewrites the conditions. Either ends our work on the set.
 */
import { RESOURCES_FINALIZER, SET_REFRESH } from '../../api/annotations.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { ApplicationSetStatus } from '../../api/application-set-status.js';
import { argoConditions, isArgoSet } from '../../api/argo-set.js';
import { FIELD_MANAGER } from '../../api/object.js';
import { ARGO_APPLICATION_SETS } from '../../api/resources.js';
import type { Outcome } from '../../kube/queue.js';
import { conditionsOf } from '../../rollout/status/conditions.js';
import type { Readiness } from '../../rollout/status/readiness.js';
import type { SetContext } from '../set/context.js';
import type { SetState } from '../set/state.js';
import { writeStatus } from '../set/write-status.js';

/** How long the refresh annotation must stay untouched. */
const PROBE_TIME = 5000;
const OWN_CONDITIONS = ['Ready', 'Reconciling', 'Stalled'];

type TakeoverState = { kind: 'probing'; since: number } | { kind: 'contested'; generation?: number };

const takeovers = new WeakMap<SetState, TakeoverState>();
const otherWriters = new WeakMap<ApplicationSet, string>();

/** Remembers who else wrote a set's conditions last, which the cached copy, without `managedFields`, cannot tell. */
export function noteOtherWriter(cached: ApplicationSet, { metadata }: ApplicationSet): ApplicationSet {
  const writer = metadata.managedFields?.find(({ fieldsV1 }) =>
    Object.hasOwn(fieldsV1?.['f:status'] ?? {}, 'f:conditions'),
  )?.manager;
  if (writer !== undefined && writer !== FIELD_MANAGER) otherWriters.set(cached, writer);
  return cached;
}

function statusWith({ clock }: SetContext, set: ApplicationSet, readiness: Readiness): ApplicationSetStatus {
  const { generation } = set.metadata;
  const conditions = conditionsOf({ readiness, rolling: false }, set.status?.conditions ?? [], generation, clock.now());
  return { ...set.status, observedGeneration: generation, conditions };
}

/** Says so once for each generation, and leaves the rest of the status to the other controller, whose rollout may depend on it. */
async function yieldToArgo(context: SetContext, set: ApplicationSet, state: SetState): Promise<Outcome> {
  const { generation } = set.metadata;
  const takeover = takeovers.get(state);
  if (takeover?.kind === 'contested' && takeover.generation === generation) return { kind: 'done' };
  const message =
    `another controller (${otherWriters.get(set) ?? "probably Argo CD's"}) is writing this set, so Fleetstep has stopped. ` +
    `Switch Argo CD's ApplicationSet controller off, then annotate the set with ${SET_REFRESH}=true`;
  const status = statusWith(context, set, { state: 'Stalled', reason: 'AnotherController', message });
  const own = argoConditions({ ...status, conditions: status.conditions?.filter(isOwnCondition) });
  const stored = await context.api.get<ApplicationSet>(ARGO_APPLICATION_SETS, set.metadata);
  if (!stored) return { kind: 'done' };
  const theirs = (stored.status?.conditions ?? []).filter(({ type }) => !own.some((ours) => ours.type === type));
  const revised = { ...stored, status: { ...stored.status, conditions: [...theirs, ...own] } };
  const after = await context.sets.update(revised, { subresource: 'status' });
  takeovers.set(state, { kind: 'contested', generation });
  context.setEvents.statusChanged(set, after);
  return { kind: 'done' };
}

const isOwnCondition = ({ type }: { type: string }): boolean => OWN_CONDITIONS.includes(type);

async function probe(context: SetContext, set: ApplicationSet, state: SetState): Promise<Outcome> {
  if (set.metadata.annotations?.[SET_REFRESH] === undefined) {
    await context.sets.patch(set, { merge: { metadata: { annotations: { [SET_REFRESH]: 'true' } } } });
  }
  takeovers.set(state, { kind: 'probing', since: context.clock.now() });
  return { kind: 'again', after: PROBE_TIME };
}

async function takeOver(context: SetContext, set: ApplicationSet, state: SetState): Promise<Outcome> {
  const { finalizers = [], resourceVersion } = set.metadata;
  if (finalizers.includes(RESOURCES_FINALIZER)) {
    // Argo CD's set controller put it there, and is no longer around to take it off.
    const kept = finalizers.filter((name) => name !== RESOURCES_FINALIZER);
    await context.sets.patch(set, { merge: { metadata: { resourceVersion, finalizers: kept } } });
  } else {
    const readiness: Readiness = {
      state: 'Reconciling',
      reason: 'Progressing',
      message: 'Fleetstep has taken this set over',
    };
    await writeStatus(context, set, statusWith(context, set, readiness), { always: true });
    takeovers.delete(state);
  }
  return { kind: 'again', after: 0 };
}

/** Undefined if the set is ours to reconcile. */
export function reconcileTakeover(context: SetContext, set: ApplicationSet): Promise<Outcome> | undefined {
  if (!isArgoSet(set)) return undefined;
  const state = context.stateOf(set);
  const takeover = takeovers.get(state);
  const asked = set.metadata.annotations?.[SET_REFRESH] !== undefined;
  switch (takeover?.kind) {
    case 'probing': {
      if (!asked) return yieldToArgo(context, set, state);
      const after = takeover.since + PROBE_TIME - context.clock.now();
      return after > 0 ? Promise.resolve({ kind: 'again', after }) : takeOver(context, set, state);
    }
    case 'contested':
      return asked ? probe(context, set, state) : yieldToArgo(context, set, state);
    case undefined: {
      const served = set.status?.conditions?.every(({ reason }) => reason !== 'AnotherController');
      if (!served) return probe(context, set, state);
      if (!otherWriters.has(set)) return undefined;
      return yieldToArgo(context, set, state);
    }
  }
}

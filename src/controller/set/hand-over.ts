/**
 * A set is renamed by applying the new one and deleting the old. Until then the old one keeps the Applications that both
 * generate. It then gives them up, where it would have deleted them, and the new one adopts them.
 */
import { HAND_OVER } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { controllerOf } from '../../api/object.js';
import { BATCH } from '../../rollout/step/slots.js';
import { isEngines, toggled } from '../../sync/finalizers.js';
import type { SetContext, SetReconcile } from './context.js';
import { invalidityOf } from './validity.js';
import { changeEach } from './writer.js';

/** How long a deleted set waits for another set's first generate run. */
const MAX_WAIT = 120_000;

export async function withFinalizer(
  context: SetContext,
  set: ApplicationSet,
  name: string,
  wanted: boolean,
): Promise<ApplicationSet> {
  const { finalizers, resourceVersion } = set.metadata;
  const revised = toggled(finalizers, name, wanted);
  if (revised === finalizers) return set;
  return context.sets.patch(set, { merge: { metadata: { resourceVersion, finalizers: revised ?? [] } } });
}

function siblingsOf({ sets }: SetContext, { metadata: { uid, namespace } }: ApplicationSet): ApplicationSet[] {
  return sets
    .values()
    .filter(({ metadata }) => metadata.namespace === namespace && metadata.uid !== uid && !metadata.deletionTimestamp);
}

/** A test for the Applications of a set that another set generates too. */
export function wantedByOthers(context: SetContext, set: ApplicationSet): (name: string) => boolean {
  const generated = siblingsOf(context, set).flatMap(
    (sibling) => context.stateOf(sibling).generated?.desired.applications ?? [],
  );
  return (name) => generated.some((applications) => applications.has(name));
}

function ownedAndWanted(context: SetContext, set: ApplicationSet): Application[] {
  const isWanted = wantedByOthers(context, set);
  return context.applicationsOf(set).filter(({ metadata }) => isWanted(metadata.name));
}

/** Whether it is not known yet what some other set generates, as after a restart. */
function isUndecided(context: SetContext, set: ApplicationSet): boolean {
  return siblingsOf(context, set).some((sibling) => {
    const { generated } = context.stateOf(sibling);
    if (invalidityOf(context, sibling)) return false;
    return !generated || generated.generation !== sibling.metadata.generation || generated.desired.problems.length > 0;
  });
}

/** An Application for another set to adopt. One that is being deleted goes without its objects, and is made anew. */
export function disowned(live: Application): Application {
  const { metadata } = live;
  const finalizers = metadata.finalizers?.filter((name) => !isEngines(name) && name !== 'foregroundDeletion');
  const ownerReferences = metadata.ownerReferences?.filter(({ controller }) => !controller);
  return { ...live, metadata: { ...metadata, ...(metadata.deletionTimestamp ? { finalizers } : { ownerReferences }) } };
}

function disownEach(reconcile: Pick<SetReconcile, 'context' | 'state'>, lives: Application[]): Promise<void> {
  const { applications } = reconcile.context;
  return changeEach(reconcile, lives, async (live) => void (await applications.update(disowned(live))));
}

const isCascading = ({ metadata }: Application): boolean =>
  metadata.deletionTimestamp !== undefined && (metadata.finalizers?.some(isEngines) ?? false);

/** Sees to it that the Applications which this set generates, and another set has, outlive that set. */
export async function prepareHandOver(reconcile: SetReconcile): Promise<void> {
  const { context, set, state } = reconcile;
  const theirs = state.all('obstructed').flatMap(({ reason, live }) => (reason === 'OwnedByAnother' && live) || []);
  const fromSets = theirs.filter((live) => controllerOf(live)?.kind === set.kind);
  await disownEach(reconcile, fromSets.filter(isCascading));
  const owners = new Set(fromSets.map((live) => controllerOf(live)?.uid));
  for (const sibling of owners.size > 0 ? siblingsOf(context, set) : []) {
    if (owners.has(sibling.metadata.uid)) await withFinalizer(context, sibling, HAND_OVER, true);
  }
}

/** Takes the finalizer off a set whose Applications no other set wants any more. */
export async function withoutIdleHandOver(context: SetContext, set: ApplicationSet): Promise<ApplicationSet> {
  if (!set.metadata.finalizers?.includes(HAND_OVER) || isUndecided(context, set)) return set;
  return withFinalizer(context, set, HAND_OVER, ownedAndWanted(context, set).length > 0);
}

/** Gives up a deleted set's Applications that others generate. Returns the set once that is done. */
export async function handOver(context: SetContext, set: ApplicationSet): Promise<ApplicationSet | undefined> {
  if (!set.metadata.finalizers?.includes(HAND_OVER)) return set;
  const state = context.stateOf(set);
  const wanted = ownedAndWanted(context, set).filter((live) => !live.metadata.deletionTimestamp || isCascading(live));
  await disownEach({ context, state }, wanted.slice(0, BATCH));
  const waited = context.clock.now() - (state.deletedAt ??= context.clock.now());
  if (wanted.length > 0 || (waited < MAX_WAIT && isUndecided(context, set))) return undefined;
  return (await context.applications.verify()) > 0 ? undefined : withFinalizer(context, set, HAND_OVER, false);
}

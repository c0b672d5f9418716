/** What a sync that prunes would change, worked out outside the engine. It writes nothing. */
import type { Application } from '../../../api/application.js';
import type { Manifest } from '../../../api/object.js';
import { ApiError } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { merged } from '../../../sync/apply/merge.js';
import { planApply } from '../../../sync/apply/plan.js';
import { groupKindOf, nameOf, type Ref } from '../../../sync/identity.js';
import { withoutIgnored } from '../../../sync/ignore.js';
import { kindKey, type Target } from '../../../sync/objects.js';
import { isPassing, safeMessage } from '../../../sync/refusal.js';
import { isOurs } from '../../../sync/removal.js';
import { withMarksOf } from '../../../sync/tracking.js';
import { unstableTargets, withLiveValues } from '../../../sync/unstable/steady.js';
import { isAutoscaled } from '../apply/autoscaling.js';
import { applyManifest, type Write } from '../apply/write.js';
import { addressOf, PARALLEL } from '../cluster/live-objects.js';
import { renderAndPlace, type PlacedRender, type RenderWorld } from '../render/standalone.js';
import { isPlaced, type Placed } from './drift.js';

export interface PredictionWorld extends RenderWorld {
  /** Told of what makes the prediction less than exact. */
  warn(message: string): void;
}

/** One object before and after a sync, without its ignored fields. The two may be the same. */
export interface Prediction {
  ref: Ref;
  /** Absent if it would be created. */
  before?: Manifest;
  /** Absent if it would be pruned. */
  after?: Manifest;
}

type Subject = Pick<Application, 'metadata' | 'spec'>;

interface Predicting extends PredictionWorld, PlacedRender {
  application: Subject;
}

/** What an apply would make of the object. If the server will not say, the manifest is laid over it. */
async function dryRun(predicting: Predicting, target: Placed, manifest: Manifest, live: Manifest): Promise<Manifest> {
  const { api, discovery, application, inventory, targets } = predicting;
  const write: Write = {
    api,
    discovery,
    place: target,
    dryRun: true,
    syncOptions: application.spec.syncPolicy?.syncOptions,
    annotations: application.metadata.annotations,
    declared: inventory?.get(target.id)?.declared,
    read: () => api.get<Manifest>(target.resource, addressOf(target)),
    isAutoscaled: () => isAutoscaled(api, targets, target.ref),
  };
  try {
    return await applyManifest(write, manifest, live);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const message = `the dry run of ${nameOf(target.ref)} failed: ${safeMessage(manifest, error.message, target.confidential)}`;
    if (isPassing(error)) throw new ApiError(error.status, error.reason, message);
    predicting.warn(message);
    return merged(planApply(manifest, live, write), live);
  }
}

async function predictDeclared(predicting: Predicting, target: Target): Promise<Prediction> {
  const { application, config, api, tracking, answers } = predicting;
  const { ref } = target;
  const answer = answers.get(kindKey(ref));
  if (answer?.kind === 'unknown') throw new Error(`kind ${kindKey(ref)} is unknown: ${answer.cause}`);
  if (!isPlaced(target)) predicting.warn(`kind ${kindKey(ref)} is unknown: the cluster does not serve it`);
  const live = isPlaced(target) ? await api.get<Manifest>(target.resource, addressOf(target)) : undefined;
  if (!live || !isPlaced(target)) {
    return { ref, after: withMarksOf({ ...target.manifest, metadata: { name: '' } }, target.manifest, tracking) };
  }
  const rules = [...config.ignoreDifferences, ...(application.spec.ignoreDifferences ?? [])];
  const manifest = withMarksOf(live, target.manifest, tracking);
  const applied = await dryRun(predicting, target, manifest, live);
  const sides = withoutIgnored(applied, live, rules);
  return { ref, before: sides.live, after: sides.manifest };
}

async function predictPrunes({ inventory = new Map(), api, tracking, targets }: Predicting): Promise<Prediction[]> {
  const left = [...inventory].filter(
    ([id, { ref }]) => !targets.declared.has(id) && !targets.spared.has(id) && !targets.unplaced.has(groupKindOf(ref)),
  );
  const found = await mapLimit(left, PARALLEL, async ([id, entry]): Promise<Prediction[]> => {
    const live = await api.get<Manifest>(entry.resource, addressOf({ id, ...entry }));
    return live && isOurs(entry, live, tracking) ? [{ ref: entry.ref, before: live }] : [];
  });
  return found.flat();
}

export async function predictSync(
  world: PredictionWorld,
  application: Subject,
  revisions: string[],
): Promise<PlacedRender & { predictions: Prediction[] }> {
  const placed = await renderAndPlace(world, application, revisions);
  const refusal = placed.rendered.unfilled ?? placed.targets.problems[0];
  if (refusal !== undefined) throw new Error(refusal);
  const predicting = { ...world, ...placed, application };
  const unstable = unstableTargets(placed.targets).filter(isPlaced);
  const read = async (target: Placed) =>
    [target.id, await world.api.get<Manifest>(target.resource, addressOf(target))] as const;
  const live = new Map(await mapLimit(unstable, PARALLEL, read));
  const { objects } = withLiveValues(placed.targets, ({ id }) => live.get(id), { restarts: true });
  const declared = await mapLimit(objects, PARALLEL, (target) => predictDeclared(predicting, target));
  return { ...placed, predictions: [...declared, ...(await predictPrunes(predicting))] };
}

/** What a sync that prunes would change, worked out outside the engine. It writes nothing. */
import type { Application } from '../../../api/application.js';
import type { Manifest } from '../../../api/object.js';
import { ApiError } from '../../../kube/api.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { merged } from '../../../sync/apply/merge.js';
import { planApply } from '../../../sync/apply/plan.js';
import { groupKindOf, nameOf, type Ref } from '../../../sync/identity.js';
import { withoutIgnored } from '../../../sync/ignore.js';
import { isMapped, kindKey, type MappedObject, type SyncObject } from '../../../sync/objects.js';
import { isTransient, safeMessage } from '../../../sync/refusal.js';
import { isOurs } from '../../../sync/removal.js';
import { withMarksOf } from '../../../sync/tracking.js';
import { unstableObjects, withLiveValues } from '../../../sync/unstable/steady.js';
import { isAutoscaled } from '../apply/autoscaling.js';
import { applyManifest, type Write } from '../apply/write.js';
import { addressOf, PARALLEL } from '../cluster/live-objects.js';
import { renderAndMap, type RenderOptions, type StandaloneRender } from '../render/standalone.js';

export interface PredictionOptions extends RenderOptions {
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

interface Predicting extends PredictionOptions, StandaloneRender {
  application: Subject;
}

/** What an apply would make of the object. If the server will not say, the manifest is laid over it. */
async function dryRun(
  predicting: Predicting,
  object: MappedObject,
  manifest: Manifest,
  live: Manifest,
): Promise<Manifest> {
  const { api, discovery, application, inventory, syncObjects } = predicting;
  const write: Write = {
    api,
    discovery,
    location: object,
    dryRun: true,
    syncOptions: application.spec.syncPolicy?.syncOptions,
    annotations: application.metadata.annotations,
    declared: inventory?.get(object.id)?.declared,
    read: () => api.get<Manifest>(object.resource, addressOf(object)),
    isAutoscaled: () => isAutoscaled(api, syncObjects, object.ref),
  };
  try {
    return await applyManifest(write, manifest, live);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const message = `the dry run of ${nameOf(object.ref)} failed: ${safeMessage(manifest, error.message, object.confidential)}`;
    if (isTransient(error)) throw new ApiError(error.status, error.reason, message);
    predicting.warn(message);
    return merged(planApply(manifest, live, write), live);
  }
}

async function predictDeclared(predicting: Predicting, object: SyncObject): Promise<Prediction> {
  const { application, config, api, tracking, answers } = predicting;
  const { ref } = object;
  const answer = answers.get(kindKey(ref));
  if (answer?.kind === 'unknown') throw new Error(`kind ${kindKey(ref)} is unknown: ${answer.cause}`);
  if (!isMapped(object)) predicting.warn(`kind ${kindKey(ref)} is unknown: the cluster does not serve it`);
  const live = isMapped(object) ? await api.get<Manifest>(object.resource, addressOf(object)) : undefined;
  if (!live || !isMapped(object)) {
    return { ref, after: withMarksOf({ ...object.manifest, metadata: { name: '' } }, object.manifest, tracking) };
  }
  const rules = [...config.ignoreDifferences, ...(application.spec.ignoreDifferences ?? [])];
  const manifest = withMarksOf(live, object.manifest, tracking);
  const applied = await dryRun(predicting, object, manifest, live);
  const sides = withoutIgnored(applied, live, rules);
  return { ref, before: sides.live, after: sides.manifest };
}

async function predictPrunes({ inventory = new Map(), api, tracking, syncObjects }: Predicting): Promise<Prediction[]> {
  const left = [...inventory].filter(
    ([id, { ref }]) =>
      !syncObjects.declared.has(id) && !syncObjects.spared.has(id) && !syncObjects.unmapped.has(groupKindOf(ref)),
  );
  const found = await mapLimit(left, PARALLEL, async ([id, entry]): Promise<Prediction[]> => {
    const live = await api.get<Manifest>(entry.resource, addressOf({ id, ...entry }));
    return live && isOurs(entry, live, tracking) ? [{ ref: entry.ref, before: live }] : [];
  });
  return found.flat();
}

export async function predictSync(
  options: PredictionOptions,
  application: Subject,
  revisions: string[],
): Promise<StandaloneRender & { predictions: Prediction[] }> {
  const mapped = await renderAndMap(options, application, revisions);
  const refusal =
    mapped.rendered.unfilled ??
    options.config.problemWith(mapped.syncObjects.objects.map(({ manifest }) => manifest)) ??
    mapped.syncObjects.problems[0];
  if (refusal !== undefined) throw new Error(refusal);
  const predicting = { ...options, ...mapped, application };
  const unstable = unstableObjects(mapped.syncObjects).filter(isMapped);
  const read = async (object: MappedObject) =>
    [object.id, await options.api.get<Manifest>(object.resource, addressOf(object))] as const;
  const live = new Map(await mapLimit(unstable, PARALLEL, read));
  const { objects } = withLiveValues(mapped.syncObjects, ({ id }) => live.get(id), { restarts: true });
  const declared = await mapLimit(objects, PARALLEL, (object) => predictDeclared(predicting, object));
  return { ...mapped, predictions: [...declared, ...(await predictPrunes(predicting))] };
}

/**
 * Writes one manifest. Server-side apply is the means. Where it cannot express the change, or the server refuses it,
 * the whole object is built here and written in its place. Whether the server takes that is the only test.
 */
import type { Manifest } from '../../../api/object.js';
import { ApiError, hasStatus, type KubeApi, type WriteOptions } from '../../../kube/api.js';
import type { Discovery } from '../../../kube/discovery.js';
import { pointerOf } from '../../../lib/field-paths.js';
import { sameJson } from '../../../lib/json.js';
import { adoptionPatch } from '../../../sync/apply/adopt.js';
import { withoutConflicts } from '../../../sync/apply/conflicts.js';
import { merged } from '../../../sync/apply/merge.js';
import {
  planApply,
  REPLICAS,
  suitsServerSideApply,
  type ApplyOptions,
  type ApplyPlan,
} from '../../../sync/apply/plan.js';
import { withRepeatsMerged } from '../../../sync/apply/repeats.js';
import type { ObjectLocation } from '../../../sync/objects.js';
import { option } from '../../../sync/options.js';
import { isHeldBy, isTransient, withoutAllocations } from '../../../sync/refusal.js';
import { foldStringData } from '../../../sync/secret-data.js';
import { addressOf } from '../cluster/live-objects.js';

/** An object whose status changes all the time must still be written, so after this many conflicts the guard goes. */
const MAX_CONFLICTS = 3;
/** No object has this version, and the server ignores it when it creates one. */
const ABSENT = { resourceVersion: '1' };

/** A write of one object. */
export interface Write extends ApplyOptions {
  api: KubeApi;
  discovery: Discovery;
  location: ObjectLocation;
  flow?: string;
  dryRun?: boolean;
  /** Asks the server for the object. */
  read(): Promise<Manifest | undefined>;
  isAutoscaled(): Promise<boolean>;
}

interface Written {
  object: Manifest;
  plan: ApplyPlan;
  rewritten?: boolean;
}

function requestOptions({ syncOptions = [], dryRun, flow }: Write, manifest: Manifest): WriteOptions {
  const lenient = option('Validate', syncOptions, manifest) === 'false';
  return { dryRun, flow, fieldValidation: lenient ? 'Ignore' : 'Strict' };
}

/** The refusal of a request, or undefined if it succeeds. A transient error is thrown. */
async function refusalOf(request: Promise<unknown>): Promise<ApiError | undefined> {
  try {
    await request;
    return undefined;
  } catch (error) {
    if (error instanceof ApiError && !isTransient(error)) return error;
    throw error;
  }
}

/** The server converts each manager's fields to the version that its entry names, and fails if that one has gone. */
async function withServedVersions({ discovery }: Write, object: Manifest): Promise<Manifest> {
  const { apiVersion, kind, metadata } = object;
  if ((metadata.managedFields ?? []).every((entry) => entry.apiVersion === apiVersion)) return object;
  discovery.invalidate();
  const managedFields = [];
  for (const entry of metadata.managedFields ?? []) {
    const gone = (await discovery.lookup(entry.apiVersion ?? '', kind)).kind === 'absent';
    managedFields.push(gone ? { ...entry, apiVersion } : entry);
  }
  return { ...object, metadata: { ...metadata, managedFields } };
}

/** Sent as a patch, which needs no other right than an apply does. Its metadata holds the version that guards it. */
function overwrite(write: Write, live: Manifest, object: Manifest, options: WriteOptions): Promise<Manifest> {
  const json = Object.keys({ ...live, ...object })
    .filter((key) => key === 'metadata' || !sameJson(live[key], object[key]))
    .map((key) => ({ op: object[key] === undefined ? 'remove' : 'add', path: pointerOf([key]), value: object[key] }));
  return write.api.patch<Manifest>(write.location.resource, addressOf(write.location), { json }, options);
}

async function rewrite(write: Write, plan: ApplyPlan, live: Manifest | undefined): Promise<Manifest> {
  const options = requestOptions(write, plan.manifest);
  if (!live) return write.api.create(write.location.resource, plan.manifest, options);
  const object = await withServedVersions(write, merged(plan, live));
  try {
    return await overwrite(write, live, object, options);
  } catch (error) {
    if (!hasStatus(error, 422)) throw error;
    const resolved = await withoutConflicts(object, plan.manifest, error, (candidate) =>
      refusalOf(overwrite(write, live, candidate, { ...options, dryRun: true })),
    );
    if (!resolved) throw error;
    return overwrite(write, live, resolved, options);
  }
}

async function planFor(write: Write, manifest: Manifest, live: Manifest | undefined): Promise<ApplyPlan> {
  const plan = planApply(manifest, live, write);
  if (!plan.removed.some((path) => sameJson(path, REPLICAS)) || !(await write.isAutoscaled())) return plan;
  return planApply(manifest, live, { ...write, spared: [...(write.spared ?? []), REPLICAS] });
}

/**
 * A write holds only for the version last seen. An unguarded one could land after a later sync, from a former leader or
 * after a time-out, and would then be taken for that sync's own work, since the field manager is the same.
 */
function guarded(manifest: Manifest, live: Manifest | undefined): Manifest {
  const guard = live ? { uid: live.metadata.uid, resourceVersion: live.metadata.resourceVersion } : ABSENT;
  return { ...manifest, metadata: { ...manifest.metadata, ...guard } };
}

async function writeOnce(
  write: Write,
  manifest: Manifest,
  live: Manifest | undefined,
  guard: boolean,
): Promise<Written> {
  const plan = await planFor(write, manifest, live);
  if (suitsServerSideApply(plan)) {
    try {
      const sent = guard ? guarded(plan.manifest, live) : plan.manifest;
      const object = await write.api.apply(write.location.resource, sent, requestOptions(write, manifest));
      return { object, plan };
    } catch (error) {
      // Server-side apply answers what it cannot merge, such as a repeated key, with a 500.
      if (!hasStatus(error, 400, 422, 500)) throw error;
    }
  }
  try {
    return { object: await rewrite(write, plan, live), plan, rewritten: true };
  } catch (error) {
    if (!live || !hasStatus(error, 422)) throw error;
    const distinct = withRepeatsMerged(manifest, live, error);
    if (distinct !== manifest) return writeOnce(write, distinct, live, guard);
    // If the object cannot do without what its last deployer declared, the manifest may be only a part of it.
    if (!plan.inherits || plan.shared) throw error;
    return writeOnce({ ...write, shared: true }, manifest, live, guard);
  }
}

async function adopt(write: Write, { object, plan, rewritten }: Written): Promise<Manifest> {
  const { api, location, flow } = write;
  for (let [live, conflicts] = [object, 0]; ; conflicts += 1) {
    const json = adoptionPatch(live, plan.manifest, { ...write, shared: plan.shared, rewritten });
    if (!json) return live;
    try {
      return await api.patch<Manifest>(location.resource, addressOf(location), { json }, { flow });
    } catch (error) {
      const present = hasStatus(error, 409) && conflicts < 2 * MAX_CONFLICTS ? await write.read() : undefined;
      if (!present || present.metadata.uid !== object.metadata.uid) throw error;
      live = present;
    }
  }
}

/** Makes the object what its manifest says. `seen` is the object as last seen, which may be out of date. */
export async function applyManifest(write: Write, manifest: Manifest, seen: Manifest | undefined): Promise<Manifest> {
  let written: Written | undefined;
  for (let [live, conflicts] = [seen, 0]; !written; conflicts += 1) {
    try {
      written = await writeOnce(write, manifest, live, !write.dryRun && conflicts < MAX_CONFLICTS);
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts >= 2 * MAX_CONFLICTS) throw error;
      live = await write.read();
    }
  }
  return write.dryRun ? written.object : adopt(write, written);
}

/** `Replace=true`: the object becomes the manifest and nothing more, but for the finalizers of others. */
export async function replaceObject(write: Write, manifest: Manifest): Promise<Manifest> {
  const { api, location } = write;
  const live = await write.read();
  const [sent, options] = [foldStringData(manifest), requestOptions(write, manifest)];
  if (!live) return api.create(location.resource, sent, options);
  const { resourceVersion, finalizers } = live.metadata;
  const replacement = { ...sent, metadata: { finalizers, ...sent.metadata, resourceVersion } };
  return api.update(location.resource, replacement, options);
}

/**
 * Why the server would refuse the manifest as a new object in place of an old one, if it would. It checks an object and
 * admits it before it finds the name taken, so a conflict is a yes.
 */
export async function refusalInPlaceOf(write: Write, manifest: Manifest, old: Manifest): Promise<ApiError | undefined> {
  const { name, namespace } = old.metadata;
  const renamed = { ...foldStringData(manifest), metadata: { ...manifest.metadata, name, namespace } };
  const options = { ...requestOptions(write, manifest), dryRun: true };
  const creation = write.api.create(write.location.resource, renamed, options);
  const refusal = await refusalOf(
    creation.catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
    }),
  );
  // The server allocates before it validates, so a port that the old one holds would hide every other fault.
  const rest = refusal && isHeldBy(refusal, manifest, old) ? withoutAllocations(manifest) : manifest;
  return sameJson(rest, manifest) ? refusal : refusalInPlaceOf(write, rest, old);
}

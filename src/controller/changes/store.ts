/**
 * One ControllerRevision for each step of a Rollout, under a name that a reader can work out. The set owns it, as it does
 * the chunks of plans. The answer is in an annotation, since the data of a ControllerRevision cannot be replaced.
 */
import { gunzipSync, gzipSync } from 'node:zlib';
import type { ApplicationSet } from '../../api/application-set.js';
import { CHANGES_FORMAT, storedChanges, type StoredChanges } from '../../api/changes.js';
import { apiVersionOf, controllerOf, type Stored } from '../../api/object.js';
import { CONTROLLER_REVISIONS } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import type { Address, KubeApi } from '../../kube/api.js';
import { ownershipBy } from '../../kube/chunks.js';
import { digestOf } from '../../lib/json.js';
import type { Offer } from '../../rollout/changes/offers.js';
import { cutChanges } from '../../rollout/changes/size.js';

const ANSWER = 'fleetstep.dev/changes';
/** 240 KiB in base64, which leaves room for other metadata below 256 KiB. */
const MAX_PACKED_BYTES = 180 * 1024;
/** For each list of an answer, in characters, before any is cut for the sake of the whole. */
const ROOM = 1024 * 1024;
const MAX_UNPACKED_BYTES = 64 * 1024 * 1024;

type Place = Pick<Offer, 'rollout' | 'step'>;

function addressOf({ rollout: { metadata }, step }: Place): Address {
  const stem = metadata.name.slice(0, 200).replace(/[.-]+$/, '');
  return { namespace: metadata.namespace, name: `${stem}-changes-${digestOf([metadata.name, step]).slice(0, 12)}` };
}

/** The objects that may hold a Rollout's answers, to be kept and adopted with its plan. */
export function holdersOf(rollout: Rollout): Pick<Stored, 'chunks'> {
  return { chunks: rollout.spec.steps.map((step) => addressOf({ rollout, step }).name) };
}

/** Undefined if there is none that this release can read, or none of `owner`'s. It can always be worked out again. */
export async function readChanges(
  api: KubeApi,
  place: Place,
  owner?: ApplicationSet,
): Promise<StoredChanges | undefined> {
  const holder = await api.get(CONTROLLER_REVISIONS, addressOf(place));
  if (!holder || (owner && controllerOf(holder)?.uid !== owner.metadata.uid)) return undefined;
  try {
    const packed = Buffer.from(holder.metadata.annotations?.[ANSWER] ?? '', 'base64');
    return storedChanges.parse(JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_UNPACKED_BYTES }).toString()));
  } catch {
    return undefined;
  }
}

const pack = (stored: StoredChanges): Buffer => gzipSync(JSON.stringify(stored));

/** As much of an answer as one object holds. */
export function fitted(whole: StoredChanges): StoredChanges {
  for (let room = ROOM; ; room /= 2) {
    const stored = { ...whole, changes: cutChanges(whole.changes, room) };
    if (pack(stored).length <= MAX_PACKED_BYTES) return stored;
  }
}

export async function writeChanges(
  api: KubeApi,
  set: ApplicationSet,
  place: Place,
  stored: StoredChanges,
): Promise<void> {
  const address = addressOf(place);
  const metadata = { ...address, ...ownershipBy(set), annotations: { [ANSWER]: pack(stored).toString('base64') } };
  const type = { apiVersion: apiVersionOf(CONTROLLER_REVISIONS), kind: CONTROLLER_REVISIONS.kind };
  const holder = { ...type, metadata, revision: 0, data: { format: CHANGES_FORMAT } };
  if (await api.get(CONTROLLER_REVISIONS, address))
    await api.patch(CONTROLLER_REVISIONS, address, { merge: { metadata } });
  else await api.create(CONTROLLER_REVISIONS, holder);
}

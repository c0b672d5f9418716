import { gunzipSync, gzipSync } from 'node:zlib';
import { CHANGES_FORMAT, storedChanges, type StoredChanges } from '../../api/changes.js';
import { apiVersionOf, controllerOf, ownerReferenceTo, type KubeObject } from '../../api/object.js';
import { CONTROLLER_REVISIONS } from '../../api/resources.js';
import type { Address, KubeApi } from '../../kube/api.js';
import { digestOf } from '../../lib/json.js';
import type { Offer } from '../../rollout/changes/offers.js';
import { cutChanges } from '../../rollout/changes/size.js';

/** One ControllerRevision for each step of a Rollout, under a name that a reader can work out. It goes with the Rollout. */

/** 240 KiB in base64, which leaves room for metadata below 256 KiB. */
const MAX_PACKED_BYTES = 180 * 1024;
/** For each list of an answer, in characters, before any is cut for the sake of the whole. */
const ROOM = 1024 * 1024;
const MAX_UNPACKED_BYTES = 64 * 1024 * 1024;

interface Holder extends KubeObject {
  revision: number;
  data?: { format?: number; gzip?: string };
}

type Place = Pick<Offer, 'rollout' | 'step'>;

function addressOf({ rollout: { metadata }, step }: Place): Address {
  const stem = metadata.name.slice(0, 200).replace(/[.-]+$/, '');
  return { namespace: metadata.namespace, name: `${stem}-changes-${digestOf([metadata.name, step]).slice(0, 12)}` };
}

/** Undefined if there is none that this release can read. It can always be worked out again. */
export async function readChanges(api: KubeApi, place: Place): Promise<StoredChanges | undefined> {
  const holder = await api.get<Holder>(CONTROLLER_REVISIONS, addressOf(place));
  if (!holder || controllerOf(holder)?.uid !== place.rollout.metadata.uid) return undefined;
  try {
    const json = gunzipSync(Buffer.from(String(holder.data?.gzip), 'base64'), { maxOutputLength: MAX_UNPACKED_BYTES });
    return storedChanges.parse(JSON.parse(json.toString()));
  } catch {
    return undefined;
  }
}

/** As much of an answer as one object holds. */
export function fitted(whole: StoredChanges): StoredChanges {
  for (let room = ROOM; ; room /= 2) {
    const stored = { ...whole, changes: cutChanges(whole.changes, room) };
    if (pack(stored).length <= MAX_PACKED_BYTES) return stored;
  }
}

const pack = (stored: StoredChanges): Buffer => gzipSync(JSON.stringify(stored));

/** The data of a ControllerRevision cannot be changed, so an earlier answer is deleted first. */
export async function writeChanges(api: KubeApi, place: Place, stored: StoredChanges): Promise<void> {
  const address = addressOf(place);
  const old = await api.get(CONTROLLER_REVISIONS, address);
  if (old) await api.delete(CONTROLLER_REVISIONS, address, { uid: old.metadata.uid ?? '' });
  await api.create<Holder>(CONTROLLER_REVISIONS, {
    apiVersion: apiVersionOf(CONTROLLER_REVISIONS),
    kind: CONTROLLER_REVISIONS.kind,
    metadata: { ...address, ownerReferences: [{ ...ownerReferenceTo(place.rollout), blockOwnerDeletion: false }] },
    revision: 0,
    data: { format: CHANGES_FORMAT, gzip: pack(stored).toString('base64') },
  });
}

/** What the engine must remember of an object to judge it, also across a restart. Notes are stored with the inventory. */
import { z } from 'zod';
import { compareText, sameJson } from '../../lib/json.js';

const note = z.discriminatedUnion('kind', [
  /** We changed the object, and its status does not say which spec it describes. `status` is a digest of the old one. */
  z.object({ kind: z.literal('unreported'), uid: z.string(), status: z.string() }),
  /** The last run of a CronJob began before the release. */
  z.object({ kind: z.literal('earlierRun'), uid: z.string(), scheduledAt: z.string() }),
  /** It was Degraded before a release that left it as it was, and that may have mended the cause elsewhere. */
  z.object({ kind: z.literal('earlierFailure'), uid: z.string(), generation: z.number().optional() }),
  /** The object has succeeded, and its TTL will remove it. `manifest` is a digest of what it was made from. */
  z.object({ kind: z.literal('finished'), uid: z.string(), manifest: z.string() }),
]);
export type HealthNote = z.infer<typeof note>;

/** Each with the ID of its object. */
export const storedNotes = z.array(z.tuple([z.string(), note]));
export type StoredNotes = z.infer<typeof storedNotes>;

/** The notes of one application, by object ID. */
export class HealthNotes {
  readonly #notes: Map<string, HealthNote>;
  /** Whether they differ from what is stored. */
  changed = false;

  constructor(stored: StoredNotes = []) {
    this.#notes = new Map(stored);
  }

  get(id: string): HealthNote | undefined {
    return this.#notes.get(id);
  }

  /** Undefined removes the note. */
  set(id: string, entry: HealthNote | undefined): void {
    if (sameJson(entry, this.#notes.get(id))) return;
    if (entry) this.#notes.set(id, entry);
    else this.#notes.delete(id);
    this.changed = true;
  }

  toStored(): StoredNotes {
    return [...this.#notes].sort(([a], [b]) => compareText(a, b));
  }
}

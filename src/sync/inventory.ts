import { z } from 'zod';
import type { ApplicationStatus } from '../api/application-status.js';
import type { Resource } from '../api/object.js';
import { compareText } from '../lib/json.js';
import { declaredIn, declaredInEither, type Declared } from './apply/declared.js';
import { storedNotes, type StoredNotes } from './health/notes.js';
import { idOf, refFrom, type Ref } from './identity.js';
import { kindKey, type SyncObject } from './objects.js';

/** An object that the application has applied, or is about to. */
export interface Entry {
  ref: Ref;
  /** As discovery gave it when the object was applied. */
  resource: Resource;
  /** Absent until the object has been seen. */
  uid?: string;
  /** The fields of the manifest that was last applied, and of any that is about to be. */
  declared?: Declared;
  /** It has left this application's source for that of the application named here, which has yet to sync. */
  movingTo?: string;
}

/** By object ID. Never changed in place, so that an unchanged inventory is the same map. */
export type Inventory = ReadonlyMap<string, Entry>;

const FORMAT = 1;
const storedForm = z.object({
  format: z.literal(FORMAT),
  kinds: z.array(
    z.object({
      group: z.string(),
      version: z.string(),
      kind: z.string(),
      plural: z.string(),
      namespaced: z.boolean(),
      /** Namespace, name and UID. */
      objects: z.array(z.tuple([z.string(), z.string(), z.string()])),
      /** One for each object. */
      declared: z.array(z.string().nullable()).optional(),
    }),
  ),
  notes: storedNotes.optional(),
  /** An object's ID, and the application that it is moving to. */
  moves: z.array(z.tuple([z.string(), z.string()])).optional(),
});
type StoredForm = z.infer<typeof storedForm>;

export function encodeInventory(inventory: Inventory, notes: StoredNotes = []): StoredForm {
  const kinds = new Map<string, StoredForm['kinds'][number]>();
  const moves: [string, string][] = [];
  for (const [id, { ref, resource, uid, declared, movingTo }] of [...inventory].sort(([a], [b]) => compareText(a, b))) {
    const { group, version, kind, plural, namespaced } = resource;
    const record = kinds.get(kindKey(resource)) ?? { group, version, kind, plural, namespaced, objects: [] };
    kinds.set(kindKey(resource), record);
    if (declared !== undefined) record.declared ??= record.objects.map(() => null);
    record.declared?.push(declared ?? null);
    record.objects.push([ref.namespace, ref.name, uid ?? '']);
    if (movingTo !== undefined) moves.push([id, movingTo]);
  }
  return {
    format: FORMAT,
    kinds: [...kinds.values()],
    ...(notes.length > 0 && { notes }),
    ...(moves.length > 0 && { moves }),
  };
}

/** The health notes of a stored inventory. */
export function decodeNotes(value: unknown): StoredNotes | undefined {
  return storedForm.pick({ notes: true }).safeParse(value).data?.notes;
}

/** Undefined for a value that this version cannot read. */
export function decodeInventory(value: unknown): Inventory | undefined {
  const parsed = storedForm.safeParse(value);
  if (!parsed.success) return undefined;
  const inventory = new Map<string, Entry>();
  const moves = new Map(parsed.data.moves);
  for (const { objects, declared, ...resource } of parsed.data.kinds) {
    for (const [index, [namespace, name, uid]] of objects.entries()) {
      const ref = { group: resource.group, version: resource.version, kind: resource.kind, namespace, name };
      const id = idOf(ref);
      const entry = { ref, resource, uid: uid || undefined, declared: declared?.[index] ?? undefined };
      inventory.set(id, { ...entry, movingTo: moves.get(id) });
    }
  }
  return inventory;
}

/** Sets entries, and removes those given as undefined. */
export function revised(inventory: Inventory, changes: readonly [string, Entry | undefined][]): Inventory {
  if (changes.length === 0) return inventory;
  const result = new Map(inventory);
  for (const [id, entry] of changes) {
    if (entry) result.set(id, entry);
    else result.delete(id);
  }
  return result;
}

/** Adds what is about to be applied. */
export function including(inventory: Inventory, syncObjects: readonly SyncObject[]): Inventory {
  const added = syncObjects.flatMap(({ id, ref, resource, manifest, hookTypes }): [string, Entry][] => {
    if (!resource || hookTypes.length > 0) return [];
    const entry = inventory.get(id);
    if (!entry) return [[id, { ref, resource, declared: declaredIn(manifest) }]];
    const declared = declaredInEither(entry.declared, declaredIn(manifest));
    return declared === entry.declared ? [] : [[id, { ...entry, declared }]];
  });
  return revised(inventory, added);
}

/** By the rule that Kubernetes itself guesses with. Discovery overrules it for as long as the kind is served. */
function usualPlural(kind: string): string {
  const name = kind.toLowerCase();
  if (name.endsWith('endpoints')) return name;
  return name.endsWith('s') ? `${name}es` : `${name.replace(/(?<![aeiou])y$/, 'ie')}s`;
}

/**
 * What Argo CD has deployed for an application, from its status. Hooks are left out: Argo CD marks a finished one
 * `requiresPruning`, but never prunes it.
 */
export function inventoryFromArgo({ resources = [], operationState }: ApplicationStatus = {}): Inventory {
  // The list of objects can lag behind a sync that has just ended.
  const applied = operationState?.syncResult?.resources?.filter(({ status }) => status === 'Synced') ?? [];
  const inventory = new Map<string, Entry>();
  for (const listed of [...applied.filter(({ hookType }) => !hookType), ...resources.filter(({ hook }) => !hook)]) {
    const ref = refFrom(listed);
    const { group, version, kind, namespace } = ref;
    const resource = { group, version, kind, plural: usualPlural(kind), namespaced: namespace !== '' };
    inventory.set(idOf(ref), { ref, resource });
  }
  return inventory;
}

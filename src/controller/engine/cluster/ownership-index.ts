import { groupKindOf } from '../../../sync/identity.js';
import type { Inventory } from '../../../sync/inventory.js';
import type { SyncObjects } from '../../../sync/objects.js';

/** The objects that one application has to do with. */
export interface Ownership {
  inventory?: Inventory;
  /** What its spec renders. */
  spec?: SyncObjects;
  /** What its running operation applies, with the IDs of its hooks. */
  operation?: { syncObjects?: SyncObjects; hooks: string[] };
  /** It is being deleted, and so declares nothing. */
  leaving?: boolean;
}

function idsOf({ inventory, spec, operation }: Ownership): Set<string> {
  const lists = [inventory?.keys(), spec?.declared, operation?.syncObjects?.declared, operation?.hooks];
  const ids = new Set<string>();
  for (const list of lists) for (const id of list ?? []) ids.add(id);
  return ids;
}

/** Where the render does not tell, the inventory stands in for it. */
function declares({ inventory, spec, operation, leaving }: Ownership, id: string): boolean {
  if (leaving) return false;
  if (spec?.declared.has(id) || operation?.syncObjects?.declared.has(id)) return true;
  const entry = inventory?.get(id);
  return entry !== undefined && (spec === undefined || spec.unmapped.has(groupKindOf(entry.ref)));
}

/** Which applications care about which objects of one cluster. Applications are named by their keys. */
export class OwnershipIndex {
  readonly #byApplication = new Map<string, Ownership>();
  readonly #byObject = new Map<string, Set<string>>();
  /** Applications that have not yet said what they declare, with when each arrived, oldest first. */
  readonly #unreported = new Map<string, number>();

  /** Which objects each application may touch. One that has no entry may touch none. */
  readonly #permissions = new Map<string, (id: string) => boolean>();

  constructor(private readonly wake: (key: string) => void) {}

  expect(key: string, now: number): void {
    if (!this.#byApplication.has(key) && !this.#unreported.has(key)) this.#unreported.set(key, now);
  }

  markReported(key: string): void {
    this.#unreported.delete(key);
  }

  /** Until this holds, as just after a start, an object may be declared by an application that has not said so. */
  completeAt(time: number): boolean {
    const [oldest = Infinity] = this.#unreported.values();
    return oldest > time;
  }

  update(key: string, change: Ownership): void {
    const before = this.#byApplication.get(key) ?? {};
    const slots = Object.keys(change) as (keyof Ownership)[];
    if (slots.every((slot) => before[slot] === change[slot])) return;
    this.#replace(key, before, { ...before, ...change });
  }

  permit(key: string, permission: (id: string) => boolean): void {
    this.#permissions.set(key, permission);
  }

  drop(key: string): void {
    this.#permissions.delete(key);
    this.#replace(key, this.#byApplication.get(key) ?? {}, {});
    this.#byApplication.delete(key);
    this.#unreported.delete(key);
  }

  interestedIn(id: string): Iterable<string> {
    return this.#byObject.get(id) ?? [];
  }

  /** Another application that declares the object and may touch it, if there is one. */
  otherDeclaring(id: string, key: string): string | undefined {
    for (const other of this.interestedIn(id)) {
      if (other !== key && declares(this.#byApplication.get(other) ?? {}, id) && this.#permissions.get(other)?.(id))
        return other;
    }
    return undefined;
  }

  /** Whether another application declares any of some objects. */
  otherDeclaresAny(matches: (id: string) => boolean, key: string): boolean {
    for (const id of this.#byObject.keys()) if (matches(id) && this.otherDeclaring(id, key) !== undefined) return true;
    return false;
  }

  #replace(key: string, before: Ownership, after: Ownership): void {
    this.#byApplication.set(key, after);
    const ids = idsOf(after);
    for (const id of new Set([...idsOf(before), ...ids])) {
      const keys = this.#byObject.get(id) ?? new Set();
      if (ids.has(id)) keys.add(key);
      else keys.delete(key);
      if (keys.size > 0) this.#byObject.set(id, keys);
      else this.#byObject.delete(id);
      // Whether an object is shared changes only with its first two claimants.
      if (keys.size > 2 || declares(before, id) === declares(after, id)) continue;
      for (const other of keys) if (other !== key) this.wake(other);
    }
  }
}

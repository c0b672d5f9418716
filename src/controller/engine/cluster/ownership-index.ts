import { groupKindOf } from '../../../sync/identity.js';
import type { Inventory } from '../../../sync/inventory.js';
import type { Targets } from '../../../sync/objects.js';

/** The objects that one application has to do with. */
export interface Claim {
  inventory?: Inventory;
  /** What its spec renders. */
  spec?: Targets;
  /** What its running operation applies, with the IDs of its hooks. */
  operation?: { targets?: Targets; hooks: string[] };
  /** It is being deleted, and so declares nothing. */
  leaving?: boolean;
}

function idsOf({ inventory, spec, operation }: Claim): Set<string> {
  const lists = [inventory?.keys(), spec?.declared, operation?.targets?.declared, operation?.hooks];
  const ids = new Set<string>();
  for (const list of lists) for (const id of list ?? []) ids.add(id);
  return ids;
}

/** Where the render does not tell, the inventory stands in for it. */
function declares({ inventory, spec, operation, leaving }: Claim, id: string): boolean {
  if (leaving) return false;
  if (spec?.declared.has(id) || operation?.targets?.declared.has(id)) return true;
  const entry = inventory?.get(id);
  return entry !== undefined && (spec === undefined || spec.unplaced.has(groupKindOf(entry.ref)));
}

/** Which applications care about which objects of one cluster. Applications are named by their keys. */
export class Claims {
  readonly #claims = new Map<string, Claim>();
  readonly #byObject = new Map<string, Set<string>>();
  /** Applications that have not yet said what they declare, with when each arrived, oldest first. */
  readonly #unheard = new Map<string, number>();

  /** Which objects each application may touch. One that has no entry may touch none. */
  readonly #permissions = new Map<string, (id: string) => boolean>();

  constructor(private readonly wake: (key: string) => void) {}

  expect(key: string, now: number): void {
    if (!this.#claims.has(key) && !this.#unheard.has(key)) this.#unheard.set(key, now);
  }

  heard(key: string): void {
    this.#unheard.delete(key);
  }

  /** Until this holds, as just after a start, an object may be declared by an application that has not said so. */
  completeAt(time: number): boolean {
    const [oldest = Infinity] = this.#unheard.values();
    return oldest > time;
  }

  update(key: string, change: Claim): void {
    const before = this.#claims.get(key) ?? {};
    const slots = Object.keys(change) as (keyof Claim)[];
    if (slots.every((slot) => before[slot] === change[slot])) return;
    this.#replace(key, before, { ...before, ...change });
  }

  permit(key: string, permission: (id: string) => boolean): void {
    this.#permissions.set(key, permission);
  }

  drop(key: string): void {
    this.#permissions.delete(key);
    this.#replace(key, this.#claims.get(key) ?? {}, {});
    this.#claims.delete(key);
    this.#unheard.delete(key);
  }

  interestedIn(id: string): Iterable<string> {
    return this.#byObject.get(id) ?? [];
  }

  /** Another application that declares the object and may touch it, if there is one. */
  otherDeclaring(id: string, key: string): string | undefined {
    for (const other of this.interestedIn(id)) {
      if (other !== key && declares(this.#claims.get(other) ?? {}, id) && this.#permissions.get(other)?.(id))
        return other;
    }
    return undefined;
  }

  #replace(key: string, before: Claim, after: Claim): void {
    this.#claims.set(key, after);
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

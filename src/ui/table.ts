import { messageOf, sameJson } from '../lib/json.js';
import type { Changes } from './protocol.js';

/** The rows that the pages have been sent, and the keys whose rows may have changed since. */
export class Table<Row> {
  /** Why an object has no row, by its key. One malformed object must not take the others off the page. */
  readonly faults = new Map<string, string>();
  readonly #rows = new Map<string, Row>();
  readonly #stale = new Set<string>();

  constructor(private readonly rowOf: (key: string) => Row | undefined) {}

  touch(key: string): void {
    this.#stale.add(key);
  }

  all(): Changes<Row> {
    return [...this.#rows];
  }

  /** Makes the touched rows anew, and returns those that differ. */
  settle(): Changes<Row> {
    const changes: Changes<Row> = [];
    for (const key of this.#stale) {
      const row = this.#make(key);
      if (sameJson(row, this.#rows.get(key))) continue;
      if (row) this.#rows.set(key, row);
      else this.#rows.delete(key);
      changes.push([key, row ?? null]);
    }
    this.#stale.clear();
    return changes;
  }

  #make(key: string): Row | undefined {
    this.faults.delete(key);
    try {
      return this.rowOf(key);
    } catch (error) {
      this.faults.set(key, `cannot show ${key}: ${messageOf(error)}`);
      return undefined;
    }
  }
}

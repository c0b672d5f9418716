import { RECORD_FORMAT, type RecordEntry, type SetRecord } from '../../api/record.js';
import { compareText } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';

const MAX_ENTRIES = 100;
/** It is a part of the set's status. */
const MAX_BYTES = 16 * 1024;

/** Each entry once, oldest first. Those of one second keep their order. */
export function inOrderOfTime(entries: RecordEntry[]): RecordEntry[] {
  const distinct = [...groupBy(entries, ({ id }) => id).values()].flatMap((same) => same.slice(0, 1));
  return distinct.sort((a, b) => compareText(a.at, b.at));
}

/** Whether a record has an entry, or has had it. */
export function isOnRecord(stored: SetRecord | undefined, { id, at }: RecordEntry): boolean {
  return stored !== undefined && (at <= (stored.droppedUntil ?? '') || stored.entries.some((one) => one.id === id));
}

/** The oldest entries make room. */
export function withEntries(stored: SetRecord | undefined, added: RecordEntry[]): SetRecord {
  const all = inOrderOfTime([...(stored?.entries ?? []), ...added]);
  let room = MAX_BYTES;
  const fits = (entry: RecordEntry, index: number): boolean =>
    (room -= Buffer.byteLength(JSON.stringify(entry))) >= 0 && index < MAX_ENTRIES;
  const entries = all.toReversed().filter(fits).reverse();
  const times = [stored?.droppedUntil, all.at(-entries.length - 1)?.at].flatMap((time) => time ?? []);
  return { format: RECORD_FORMAT, entries, droppedUntil: times.sort().at(-1) };
}

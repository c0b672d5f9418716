import { RECORD_FORMAT, type RecordEntry, type SetRecord } from '../../api/record.js';
import { compareText } from '../../lib/json.js';

const MAX_ENTRIES = 100;
/** It is a part of the set's status. */
const MAX_BYTES = 24 * 1024;

/** Each entry once, oldest first. */
export function inOrderOfTime(entries: RecordEntry[]): RecordEntry[] {
  const distinct = new Map(entries.toReversed().map((entry) => [entry.id, entry]));
  return [...distinct.values()].reverse().sort((a, b) => compareText(a.at, b.at));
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

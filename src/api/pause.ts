/** Pauses are annotations, so applying the set's manifest again does not lift them. */
import { z } from 'zod';
import { oncePer } from '../lib/memo.js';
import { PAUSED, PAUSES } from './annotations.js';
import { expiryOf } from './hold.js';
import type { KubeObject } from './object.js';

const FORMAT = 1;
/** With the status and a spec, a set must stay under 256 KiB. */
const MAX_BYTES = 32 * 1024;

const pause = z.object({
  by: z.string().optional(),
  at: z.string().optional(),
  reason: z.string().optional(),
  until: z.iso.datetime({ offset: true }).optional(),
  /** Absent if it is of the whole set. */
  lane: z.string().optional(),
  /** For a freeze: the selector of the sets that it was put on, which is empty for all. */
  selector: z.string().optional(),
});
export type Pause = z.infer<typeof pause>;

const storedPauses = z.object({ format: z.literal(FORMAT), pauses: z.array(pause) });

function parsePauses(value: string): Pause[] {
  try {
    return storedPauses.parse(JSON.parse(value)).pauses;
  } catch {
    // Whoever wrote it meant to pause the set, so any other text pauses it, with that text as the reason.
    return [{ reason: value }];
  }
}

const listedAmong = oncePer((annotations: Record<string, string>): Pause[] =>
  annotations[PAUSES] === undefined ? [] : parsePauses(annotations[PAUSES]),
);

/** Those of `fleetstep.dev/pauses` that have not expired. */
export function listedPauses({ metadata: { annotations } }: KubeObject, now: number): Pause[] {
  return annotations ? listedAmong(annotations).filter((one) => (expiryOf(one) ?? Infinity) > now) : [];
}

/** Every pause on a set or on one of its lanes. */
export function pausesOn(set: KubeObject, now: number): Pause[] {
  const plain = set.metadata.annotations?.[PAUSED] ?? 'false';
  const own = plain === 'false' ? [] : [{ reason: plain === 'true' || plain === '' ? undefined : plain }];
  return [...own, ...listedPauses(set, now)];
}

/** The value of `fleetstep.dev/pauses`. Null takes the annotation off. */
export function pausesAnnotation(pauses: Pause[]): string | null {
  const value = JSON.stringify({ format: FORMAT, pauses });
  if (Buffer.byteLength(value) > MAX_BYTES)
    throw new Error(`a set's pauses may take ${MAX_BYTES / 1024} KiB together; lift some, or pause the whole set`);
  return pauses.length > 0 ? value : null;
}

/** "by ann, until 2030-01-02T09:00:00Z, database upgrade" */
export function describePause({ by, until, reason }: Pause): string {
  return [by && `by ${by}`, until && `until ${until}`, reason].filter(Boolean).join(', ');
}

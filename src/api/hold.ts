import { z } from 'zod';
import { HOLD } from './annotations.js';
import type { KubeObject } from './object.js';

const hold = z.object({
  reason: z.string().optional(),
  by: z.string().optional(),
  at: z.string().optional(),
  until: z.iso.datetime({ offset: true }).optional(),
});
export type Hold = z.infer<typeof hold>;

function parseHold(value: string): Hold {
  try {
    return hold.parse(JSON.parse(value));
  } catch {
    // Whoever wrote it meant to hold the application, so any other text holds it, with that text as the reason.
    return { reason: value };
  }
}

export function expiryOf(held: Pick<Hold, 'until'> | undefined): number | undefined {
  return held?.until === undefined ? undefined : Date.parse(held.until);
}

/** The hold on an Application, unless it has expired. */
export function holdOn(application: KubeObject | undefined, now: number): Hold | undefined {
  const value = application?.metadata.annotations?.[HOLD];
  if (value === undefined) return undefined;
  const parsed = parseHold(value);
  return (expiryOf(parsed) ?? Infinity) <= now ? undefined : parsed;
}

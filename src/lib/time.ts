import { z } from 'zod';

/** Every reconciler takes its time from here, so that a simulation can supply a virtual one. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls back once after a delay in milliseconds. Returns a function that cancels the call. */
  after(delay: number, callback: () => void): () => void;
}

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION = /^([0-9]+([.][0-9]+)?(ms|s|m|h))+$/;

export const duration = z.string().max(32).regex(DURATION, 'must be a duration such as 90s, 10m or 1h30m');

/** Milliseconds in a Go-style duration, or undefined if the text is not one. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  const parts = [...text.matchAll(/([0-9.]+)(ms|s|m|h)/g)];
  return parts.reduce((total, [, amount, unit]) => total + Number(amount) * (UNITS[unit ?? ''] ?? 0), 0);
}

/** A span as kubectl prints ages: 45s, 22m, 3h10m, 4d. */
export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 120) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 120) return `${minutes}m`;
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)}d`;
  return minutes % 60 === 0 ? `${hours}h` : `${hours}h${minutes % 60}m`;
}

/** Nearly every call asks for the same second as the one before. */
let latest = { second: NaN, text: '' };

/** RFC 3339 to the second, as Kubernetes writes times. */
export function timestamp(time: number): string {
  const second = Math.floor(time / 1000);
  if (second !== latest.second) latest = { second, text: `${new Date(time).toISOString().slice(0, 19)}Z` };
  return latest.text;
}

/** RFC 3339 to the millisecond, for the times that deadlines are counted from. */
export function instant(time: number): string {
  return new Date(time).toISOString();
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  let first: number | undefined;
  for (const time of times) if (time !== undefined) first = Math.min(first ?? time, time);
  return first;
}

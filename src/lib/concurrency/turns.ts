/**
 * Work on a whole fleet gives the event loop a turn now and then, or a large set would hold up every other and cost the
 * leader its Lease. Turns go by time, and are offered after each item: while V8 marks a large heap, it takes up
 * to 5 ms for each 64 KiB that is allocated, so a few MiB in one go can cost half a second.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';

const LONGEST_STRETCH = 15;

/** Gives a promise to wait for if it is time to let other work run. */
export type Pace = () => Promise<unknown> | undefined;

let stretch: { since: number; ended: Promise<unknown> } | undefined;

const BY_TIME: Pace = () => {
  stretch ??= { since: performance.now(), ended: nextTurn().then(() => (stretch = undefined)) };
  return performance.now() - stretch.since > LONGEST_STRETCH ? stretch.ended : undefined;
};

let pace = BY_TIME;

/** The simulation has its own time, and decides for itself where work is interrupted. Returns what undoes it. */
export function replacePace(other: Pace): () => void {
  pace = other;
  return () => void (pace = BY_TIME);
}

/** Await it between two passes over a fleet. The caches may change meanwhile. */
export const giveWay: Pace = () => pace();

/** As with `for…of`, items that are added to a Set on the way are visited too. */
export async function forEachInTurns<T>(items: Iterable<T>, visit: (item: T) => unknown): Promise<void> {
  for (const item of items) {
    const turn = pace();
    if (turn) await turn;
    visit(item);
  }
}

export async function mapInTurns<T, R>(items: Iterable<T>, map: (item: T) => R): Promise<R[]> {
  const results: R[] = [];
  await forEachInTurns(items, (item) => results.push(map(item)));
  return results;
}

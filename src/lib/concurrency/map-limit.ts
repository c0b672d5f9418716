import { giveWay } from './turns.js';

/**
 * Maps with at most `limit` calls under way, keeping the order. After a failure it starts no more, and throws the
 * first error once those under way have settled, so that nothing is still running behind the caller's back.
 */
export async function mapLimit<T, R>(
  items: Iterable<T>,
  limit: number,
  map: (item: T, index: number) => Promise<R>,
): Promise<R[]> {
  const all = [...items];
  if (all.length === 0) return [];
  const remaining = all.entries();
  const results = new Array<R>(all.length);
  const errors: unknown[] = [];
  const work = async (): Promise<void> => {
    for (const [index, item] of remaining) {
      // Answers from a cache leave the event loop no turn by themselves.
      const turn = giveWay();
      if (turn) await turn;
      if (errors.length > 0) return;
      try {
        results[index] = await map(item, index);
      } catch (error) {
        errors.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(Math.max(1, limit), all.length) }, work));
  if (errors.length > 0) throw errors[0];
  return results;
}

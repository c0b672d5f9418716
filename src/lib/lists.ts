/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The first few of many things, for a message that must stay short. */
export function someOf(names: readonly string[], limit = 3, total = names.length): string {
  const shown = names.slice(0, limit).join(', ');
  return total > limit ? `${shown} and ${total - limit} more` : shown;
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Remembers a pure function's answers. When it is full it forgets the oldest, so users' input cannot grow it. */
export function memoized<T>(limit: number, compute: (key: string) => T): (key: string) => T {
  const answers = new Map<string, T>();
  return (key) => {
    if (answers.has(key)) return answers.get(key) as T;
    const answer = compute(key);
    if (answers.size >= limit) answers.delete(answers.keys().next().value ?? '');
    answers.set(key, answer);
    return answer;
  };
}

/** Computes once for each object, and forgets the result with it. Neither the object nor the result may be changed. */
export function oncePer<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => {
    const known = results.get(key);
    if (known !== undefined || results.has(key)) return known as V;
    const result = compute(key);
    results.set(key, result);
    return result;
  };
}

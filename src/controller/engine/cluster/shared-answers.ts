/** Lets the passes of many applications share one slow answer. A failure is not kept. */
export class SharedAnswers<T> {
  readonly #answers = new Map<string, { askedAt: number; answer: Promise<T> }>();

  constructor(private readonly limit: number) {}

  /** An answer that was asked for at or after `since`. */
  get(key: string, { since, now }: { since: number; now: number }, ask: () => Promise<T>): Promise<T> {
    const known = this.#answers.get(key);
    if (known && known.askedAt >= since) return known.answer;
    const answer = ask();
    this.#answers.delete(key);
    if (this.#answers.size >= this.limit) this.#answers.delete(this.#answers.keys().next().value ?? '');
    this.#answers.set(key, { askedAt: now, answer });
    answer.catch(() => this.#answers.get(key)?.answer === answer && this.#answers.delete(key));
    return answer;
  }
}

import type { ApplicationSet } from '../api/application-set.js';
import type { FieldPath } from '../api/validate.js';
import { canonical } from '../lib/json.js';
import { LIMITS, type Meter } from '../template/limits.js';
import { Fault, OverBudget } from './fault.js';
import type { GeneratorInputs } from './inputs.js';

/** Rows of one generator, and of one set. */
export const MAX_ROWS = 200_000;
/** Work of one generation. A template step, a value made and a path tested are one each. */
const MAX_WORK = 200_000_000;
/** Characters that all the templates of one generation may put out. */
const MAX_OUTPUT = 400_000_000;
/** Work on one row, during which nothing else runs. */
const MAX_ROW_WORK = 5_000_000;
/** After this much work on one list, its rows so far tell well enough what the rest will cost. */
const SAMPLE_WORK = 12_000_000;
/** Templates that may run into their own limit of steps, each at the cost of its row alone. */
const MAX_EXHAUSTED = 5;
const WORK_PER_BREATH = 50_000;

const tooMuchWork = (): OverBudget =>
  new OverBudget(`the set needs more than the limit of ${MAX_WORK} steps; split it or simplify its templates`);

export function checkRowCount(count: number, path: FieldPath): void {
  if (count > MAX_ROWS) throw new Fault(path, `gives more than the limit of ${MAX_ROWS} rows; split the set`);
}

/** One run of one set's generators: its settings, the answers it has had and the work it has done. */
export class Evaluation {
  readonly go: boolean;
  readonly warnings = new Set<string>();
  readonly meter: Meter = { steps: 0, exhausted: 0 };
  readonly #answers = new Map<string, Promise<unknown>>();
  #yieldedAt = 0;
  #output = 0;
  #rowLimit = Infinity;

  constructor(
    readonly set: ApplicationSet,
    readonly inputs: GeneratorInputs,
  ) {
    this.go = set.spec.goTemplate === true;
  }

  /** Asks an equal question only once, so that every row sees the same answer, a failure included. */
  once<T>(question: unknown[], ask: () => Promise<T>): Promise<T> {
    const key = canonical(question);
    const answer = (this.#answers.get(key) as Promise<T> | undefined) ?? ask();
    this.#answers.set(key, answer);
    return answer;
  }

  spend(work: number): void {
    this.meter.steps += work;
    if (this.meter.steps > this.#rowLimit)
      throw new OverBudget(`one row needs more than the limit of ${MAX_ROW_WORK} steps; simplify the templates`);
    if (this.meter.steps > MAX_WORK) throw tooMuchWork();
  }

  produce(text: string): string {
    this.spend(1 + (text.length >> 5));
    this.#output += text.length;
    if (this.#output <= MAX_OUTPUT) return text;
    throw new OverBudget(`the set's templates put out more than the limit of ${MAX_OUTPUT} characters; split the set`);
  }

  /** Maps a list that may be long, and lets other work run on the way. */
  async map<T, R>(items: readonly T[], convert: (item: T, index: number) => R): Promise<R[]> {
    const results: R[] = [];
    const before = this.meter.steps;
    for (const item of items) {
      this.#rowLimit = this.meter.steps + MAX_ROW_WORK;
      try {
        results.push(convert(item, results.length));
      } finally {
        this.#rowLimit = Infinity;
      }
      this.#checkOutlook(this.meter.steps - before, results.length, items.length);
      const worked = this.#tire(20);
      if (worked > 0) await this.inputs.yieldToEventLoop?.(worked);
    }
    return results;
  }

  /** Maps a list through requests, a few at a time. */
  async ask<T, R>(items: readonly T[], convert: (item: T) => Promise<R>): Promise<R[]> {
    const width = 8;
    const results: R[] = [];
    for (let start = 0; start < items.length; start += width) {
      results.push(...(await Promise.all(items.slice(start, start + width).map(convert))));
      const worked = this.#tire(20 * width);
      if (worked > 0) await this.inputs.yieldToEventLoop?.(worked);
    }
    return results;
  }

  /** Refuses a list early if its rows keep failing for their cost, or will not fit into what is left of the set's budget. */
  #checkOutlook(work: number, done: number, all: number): void {
    if (this.meter.exhausted > MAX_EXHAUSTED)
      throw new OverBudget(
        `more than ${MAX_EXHAUSTED} rows run into a template's limit of ${LIMITS.steps} steps; simplify the templates`,
      );
    if (work >= SAMPLE_WORK && this.meter.steps + (work / done) * (all - done) > MAX_WORK) throw tooMuchWork();
  }

  /** The work since the last breath if it is time for another, else 0. */
  #tire(work: number): number {
    this.spend(work);
    const worked = this.meter.steps - this.#yieldedAt;
    if (worked < WORK_PER_BREATH) return 0;
    this.#yieldedAt = this.meter.steps;
    return worked;
  }
}

/** What one template may use. docs/reference/limits.md lists these: change both together. */
export const LIMITS = {
  /** Characters of a template that holds an action. */
  templateSize: 1 << 20,
  /** Blocks and parentheses inside one another. */
  nesting: 100,
  /** Variables in scope at once. */
  variables: 1000,
  /** Blocks and `template` calls under way at once; also the depth of a value. */
  depth: 300,
  /** Actions, loop turns and function calls, plus a share for the data that each call handles. */
  steps: 2_000_000,
  /** Characters of the output, and of any text on the way to it. */
  output: 8 << 20,
  /** Items of a list that a function makes. */
  items: 250_000,
  /** Characters of a regular expression. */
  pattern: 4096,
  /** Instructions of a compiled regular expression. Each counted repeat, such as `a{100}`, is written out. */
  program: 10_000,
} as const;

/** Not swallowed by the functions that hide their own errors, such as `toJson`. */
export class LimitError extends Error {}

export function checkLength(length: number): void {
  if (length > LIMITS.output) throw new LimitError(`text is longer than the limit of ${LIMITS.output} characters`);
}

export function checkItems(count: number): void {
  if (count > LIMITS.items) throw new LimitError(`list is longer than the limit of ${LIMITS.items} items`);
}

export function checkDepth(depth: number): void {
  if (depth > LIMITS.depth) {
    throw new LimitError(`value contains itself or is deeper than the limit of ${LIMITS.depth} levels`);
  }
}

// Rendering is synchronous and never nested, so one counter serves whichever template is running. That lets
// the code that does the work pay for it, without a budget passed to each of 200 functions.
let stepsLeft = Infinity;

/** What the templates of one caller have used together, and how many of them ran out of steps. */
export interface Meter {
  steps: number;
  exhausted: number;
}

export function withinStepLimit<T>(run: () => T, meter?: Meter): T {
  stepsLeft = LIMITS.steps;
  try {
    return run();
  } finally {
    if (meter) meter.steps += LIMITS.steps - Math.max(0, stepsLeft);
    if (meter && stepsLeft < 0) meter.exhausted += 1;
    stepsLeft = Infinity;
  }
}

export function spend(steps: number): void {
  stepsLeft -= steps;
  if (stepsLeft < 0) throw new LimitError(`template takes more than the limit of ${LIMITS.steps} steps`);
}

/** Pays for copying or scanning this many characters or items in native code. */
export function spendOnBulk(count: number): void {
  spend(count / 32);
}

/** The result of `run`, or of `fallback` if it fails for any reason but a limit. */
export function orElse<T>(run: () => T, fallback: (error: unknown) => T): T {
  try {
    return run();
  } catch (error) {
    if (error instanceof LimitError) throw error;
    spend(20);
    return fallback(error);
  }
}

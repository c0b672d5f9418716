import type { Clock } from '../lib/time.js';

/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delay, callback) {
    let timer: NodeJS.Timeout;
    const arm = (left: number): void => {
      timer =
        left > LONGEST_TIMER
          ? setTimeout(() => arm(left - LONGEST_TIMER), LONGEST_TIMER)
          : setTimeout(callback, Math.max(0, left));
    };
    arm(delay);
    return () => clearTimeout(timer);
  },
};

/** Never steps when the system's time is set, so spans measured on it are true. */
export const steadyClock: Clock = { ...systemClock, now: () => performance.timeOrigin + performance.now() };

/** Whether the promise settled within the time. It is not cancelled. */
export function settlesWithin(clock: Clock, time: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = clock.after(time, () => resolve(false));
    const settled = (): void => {
      cancel();
      resolve(true);
    };
    promise.then(settled, settled);
  });
}

/** Resolves after the delay, or as soon as the signal aborts. */
export function pause(clock: Clock, delay: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      cancel();
      signal?.removeEventListener('abort', finish);
      resolve();
    };
    const cancel = clock.after(delay, finish);
    signal?.addEventListener('abort', finish);
  });
}

/** The wait after the nth failure in a row: 100 ms, doubling up to a ceiling. */
export function backoff(failures: number, ceiling = 30_000): number {
  return Math.min(ceiling, 100 * 2 ** Math.max(0, failures - 1));
}

import type { Clock } from '../lib/time.js';
import { ApiError, hasStatus } from './api.js';
import { backoff, pause } from './clock.js';

export interface ReflectorStore {
  clock: Clock;
  list(signal: AbortSignal): Promise<void>;
  /** Resumes from the last version seen, and calls `heard` at each event. */
  watch(signal: AbortSignal, heard: () => void): Promise<void>;
  report(error: Error | undefined): void;
}

export interface ReflectorOptions {
  /** Resolves at the first list, or when stopped. */
  listed: Promise<void>;
  /** Drops the present watch, which is suspected of being dead, and resumes on a new one. */
  reconnect(): void;
  stop(): void;
}

/** A watch that lasted this long was working, even if it had nothing to tell. */
const SETTLED = 5000;
const LONGEST_WAIT = 10_000;

const asError = (error: unknown): Error => (error instanceof Error ? error : new Error(String(error)));

/** Lists, then watches, for ever. A broken watch is resumed; one that cannot be is replaced by a new list. */
export function runReflector(subject: ReflectorStore): ReflectorOptions {
  const stopped = new AbortController();
  let connection = new AbortController();
  let markListed: () => void;
  const listed = new Promise<void>((resolve) => (markListed = resolve));
  let failures = 0;
  /** A good list says nothing of a watch that the server refuses. */
  let refused = false;

  const list = async (): Promise<boolean> => {
    try {
      await subject.list(stopped.signal);
      if (!refused && !stopped.signal.aborted) subject.report(undefined);
      markListed();
      return true;
    } catch (error) {
      if (!stopped.signal.aborted) subject.report(asError(error));
      return false;
    }
  };

  /** Returns whether the next watch may resume where this one ended. */
  const watch = async (): Promise<boolean> => {
    connection = new AbortController();
    const { signal } = connection;
    const working = (): void => {
      failures = 0;
      refused = false;
      subject.report(undefined);
    };
    const started = subject.clock.now();
    const cancel = refused ? subject.clock.after(SETTLED, working) : undefined;
    try {
      await subject.watch(signal, working);
      if (subject.clock.now() - started >= SETTLED) failures = 0;
      return true;
    } catch (error) {
      if (signal.aborted) return true;
      if (hasStatus(error, 410)) return false;
      refused = error instanceof ApiError && !error.transient;
      // One reset is routine. The list that follows a second one finds out whether the server is there.
      if (!refused) return failures === 0;
      subject.report(asError(error));
      return false;
    } finally {
      cancel?.();
    }
  };

  const run = async (): Promise<void> => {
    let resumable = false;
    while (!stopped.signal.aborted) {
      resumable ||= await list();
      if (resumable && !stopped.signal.aborted) resumable = await watch();
      if (failures > 0) await pause(subject.clock, backoff(failures, LONGEST_WAIT), stopped.signal);
      failures += 1;
    }
  };
  void run();

  return {
    listed,
    reconnect: () => connection.abort(),
    stop() {
      stopped.abort();
      connection.abort();
      markListed();
    },
  };
}

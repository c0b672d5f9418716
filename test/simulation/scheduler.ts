import { replacePace, type Pace } from '../../src/lib/concurrency/turns.js';
import type { Clock } from '../../src/lib/time.js';

export const EPOCH = Date.parse('2030-01-07T09:00:00Z');
export const SECOND = 1000;
export const MINUTE = 60_000;

interface Task {
  at: number;
  order: number;
  run?: () => void;
}

const precedes = (a: Task, b: Task) => a.at < b.at || (a.at === b.at && a.order < b.order);

/**
 * Virtual time. It runs one task, lets every promise that this unblocks run to its next wait, and takes the next.
 * Nothing in a run waits for anything but a task, so the order of tasks is the whole of a run's nondeterminism.
 */
export class Scheduler implements Clock {
  steps = 0;
  /** Where long work is interrupted. Real time has no say in that. */
  pace: Pace = () => undefined;
  #time = EPOCH;
  #order = 0;
  #halted = false;
  /** A binary heap. */
  readonly #tasks: Task[] = [];

  now() {
    return this.#time;
  }

  after(delay: number, run: () => void) {
    const task: Task = { at: this.#time + Math.max(0, Math.ceil(delay)), order: this.#order++, run };
    const tasks = this.#tasks;
    let index = tasks.length;
    for (; index > 0 && precedes(task, tasks[(index - 1) >> 1]); index = (index - 1) >> 1) {
      tasks[index] = tasks[(index - 1) >> 1];
    }
    tasks[index] = task;
    return () => void (task.run = undefined);
  }

  sleep(delay: number) {
    return new Promise<void>((resolve) => this.after(delay, resolve));
  }

  halt() {
    this.#halted = true;
  }

  /** Runs tasks until `halt()`, or until none is left. Rejects with what a task throws. */
  run(afterStep?: () => void) {
    const restore = replacePace(this.pace);
    return new Promise<void>((resolve, reject) => {
      // A tick that is asked for from a microtask comes only when no microtask is left.
      const drained = () => process.nextTick(step);
      const settled = Promise.resolve();
      const step = () => {
        try {
          afterStep?.();
          const task = this.#halted ? undefined : this.#take();
          if (!task) return resolve();
          this.#time = task.at;
          this.steps += 1;
          task.run!();
          void settled.then(drained);
        } catch (error) {
          reject(error);
        }
      };
      void settled.then(drained);
    }).finally(restore);
  }

  #take() {
    const tasks = this.#tasks;
    while (tasks.length > 0) {
      const first = tasks[0];
      const last = tasks.pop()!;
      let index = 0;
      for (let child = 1; child < tasks.length; child = 2 * index + 1) {
        if (child + 1 < tasks.length && precedes(tasks[child + 1], tasks[child])) child += 1;
        if (!precedes(tasks[child], last)) break;
        tasks[index] = tasks[child];
        index = child;
      }
      if (tasks.length > 0) tasks[index] = last;
      if (first.run) return first;
    }
    return undefined;
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Daemon } from '../../sandbox/daemon.js';

const RESTART_AFTER = 1000;

/** Starts a program again whenever it ends, as a Deployment would. The controller ends if the machine has slept. */
export function keepRunning(start: () => Daemon): { first: Daemon; stop(this: void): Promise<unknown> } {
  let [daemon, stopped] = [start(), false];
  const watch = async (): Promise<void> => {
    for (let ending = await daemon.exited; !stopped; ending = await daemon.exited) {
      console.error(
        `\n${daemon.name} has ended (${ending}), and is being started again. Its last words:\n${daemon.tail(3)}`,
      );
      await sleep(RESTART_AFTER);
      if (!stopped) daemon = start();
    }
  };
  void watch();
  return {
    first: daemon,
    stop() {
      stopped = true;
      return daemon.stop();
    },
  };
}

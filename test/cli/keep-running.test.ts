import { expect, onTestFinished, test, vi } from 'vitest';
import { keepRunning } from '../../src/cli/demo/keep-running.js';
import { Daemon } from '../../src/sandbox/daemon.js';
import { eventually } from '../support/eventually.js';

test('the demo says when its controller has died, starts another, and stops that at the end', async () => {
  const said = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => said.mockRestore());
  const started: Daemon[] = [];
  const { first, stop } = keepRunning(
    () => started[started.push(new Daemon('sleep', ['600'], { name: 'the controller' })) - 1],
  );
  await first.kill();
  await eventually(() => started.length === 2);
  await stop();
  expect(started.map(({ running }) => running)).toEqual([false, false]);
  expect(said.mock.calls).toEqual([[expect.stringContaining('the controller has ended (SIGKILL)')]]);
});

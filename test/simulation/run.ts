import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { digestOf } from '../../src/lib/json.js';
import { Oracle } from './oracle/oracle.js';
import { randomStream } from './random.js';
import { recover } from './recovery.js';
import type { Action, Scenario } from './scenario.js';
import { EPOCH } from './scheduler.js';
import { inBrief, traceTo } from './trace.js';
import { perform } from './world/actions.js';
import { World } from './world/world.js';

/** Far more than any run needs that comes to rest. */
const MAX_STEPS = 300_000;

function momentOf(world: World, { wait, writes, atFault }: Action) {
  return new Promise<void>((resolve) => {
    const due = world.writes + (writes ?? Infinity);
    const listener = () => {
      if (world.writes < due) return;
      world.writeListeners.delete(listener);
      world.scheduler.after(world.noise.between(0, 10), arrive);
    };
    let arrived = false;
    const arrive = () => {
      if (arrived) return;
      arrived = true;
      cancel();
      world.faults.onWriteFault = undefined;
      world.writeListeners.delete(listener);
      resolve();
    };
    const cancel = world.scheduler.after(wait, arrive);
    world.writeListeners.add(listener);
    if (atFault) world.faults.onWriteFault = () => world.scheduler.after(world.noise.between(0, 10), arrive);
  });
}

/** The ID of a person's sync is random, which would make two recordings of one seed differ. */
function countInsteadOfRandomBytes() {
  let count = 0;
  crypto.randomBytes = (size: number) => Buffer.from(String(++count).padStart(size, '0'));
  syncBuiltinESMExports();
}

/** Plays one scenario against the real controller. It writes a trace to `lines`, and each write to `recording`. */
export async function run(scenario: Scenario, lines?: string[], recording?: string[]) {
  const world = new World(scenario);
  const { scheduler } = world;
  const turns = randomStream(scenario.noise, 'turns');
  if (scenario.features.busy)
    scheduler.pace = () => (turns.chance(0.03) ? scheduler.sleep(turns.span(1, 60)) : undefined);
  if (lines) traceTo(lines, world);
  if (recording) {
    world.recording = true;
    countInsteadOfRandomBytes();
    world.writeListeners.add(({ verb, resource, name, object, details }) =>
      recording.push(`${scheduler.now() - EPOCH} ${verb} ${resource!.kind} ${name} ${digestOf([object, details])}`),
    );
  }
  const { ledger, checks } = new Oracle(world);
  const crashed = (error: unknown) => world.violate('Exception', (error as Error).stack ?? String(error));

  const play = async () => {
    world.start();
    for (const action of scenario.actions) {
      await momentOf(world, action);
      const { kind, wait, writes, atFault, ...details } = action;
      world.trace?.(`${kind} ${inBrief(details)}`);
      await perform(world, action);
    }
    await recover(ledger, scenario);
    scheduler.halt();
  };
  process.on('unhandledRejection', crashed);
  scheduler.after(0, () => void play().catch(crashed));
  await scheduler
    .run(
      () =>
        scheduler.steps > MAX_STEPS * (scenario.features.bulk ? 5 : 1) &&
        world.violate('Silence', 'the controller never comes to rest'),
    )
    .catch(crashed);
  process.off('unhandledRejection', crashed);
  return {
    violation: world.violation,
    steps: scheduler.steps,
    writes: world.writes,
    span: scheduler.now() - EPOCH,
    checks,
  };
}

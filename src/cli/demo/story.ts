import { SET_REFRESH } from '../../api/annotations.js';
import type { Reason } from '../../api/reasons.js';
import { APPLICATION_SETS } from '../../api/resources.js';
import type { CommandClient } from '../../commands/client.js';
import { approve } from '../../commands/set-commands.js';
import type { ServedRepository } from '../../sandbox/git.js';
import { followSet } from '../follow.js';
import { laneTable, renderStatus } from '../status-view.js';
import { serviceFiles, SERVICES, SET_NAME, shopSet } from './shop.js';

const SCENE_TIMEOUT = 180_000;

/** At a terminal each table replaces the last. Elsewhere only the last table of a scene is printed. */
class LiveTable {
  #shown = '';

  show(text: string): void {
    const { stdout } = process;
    if (stdout.isTTY && text !== this.#shown) {
      if (this.#shown) stdout.write(`\u001B[${this.#shown.split('\n').length}F\u001B[J`);
      console.log(text.replace(new RegExp(`^(.{${Math.max(20, stdout.columns - 1)}}).+$`, 'gm'), '$1'));
    }
    this.#shown = text;
  }

  end(): void {
    if (!process.stdout.isTTY) console.log(this.#shown);
  }
}

/** Shows the lanes until each gives its reason, as of a commit. */
async function watchUntil(commands: CommandClient, commit: string, reasons: Record<string, Reason>): Promise<void> {
  const table = new LiveTable();
  const done = await followSet(
    commands,
    SET_NAME,
    (set, rollouts) => {
      const { sources, lanes = [] } = set.status ?? {};
      if (lanes.length > 0) table.show(laneTable(set, rollouts));
      const reached = Object.entries(reasons).every(([lane, reason]) =>
        lanes.some((one) => one.name === lane && one.reason === reason),
      );
      return (sources?.[0]?.revision === commit && reached) || undefined;
    },
    AbortSignal.timeout(SCENE_TIMEOUT),
  );
  table.end();
  if (!done) throw new Error(`the demo gave up waiting for ${JSON.stringify(reasons)}`);
}

async function approveLane(commands: CommandClient, lane: string): Promise<void> {
  console.log(`\n$ fleetstep approve ${SET_NAME} --lane ${lane}\n${await approve(commands, SET_NAME, { lane })}\n`);
}

export async function tellStory(commands: CommandClient, repository: ServedRepository): Promise<void> {
  console.log('\n1. One ApplicationSet describes two services on four sites. They are created step by step.\n');
  const first = await repository.commit(
    { ...serviceFiles('cart', '1.0'), ...serviceFiles('search', '1.0') },
    'Open the shop',
  );
  await commands.api.create(APPLICATION_SETS, shopSet(commands.namespace, repository.url));
  await watchUntil(commands, first, { cart: 'AwaitingApproval', search: 'AwaitingApproval' });
  for (const service of SERVICES) await approveLane(commands, service);
  await watchUntil(commands, first, { cart: 'RolloutComplete', search: 'RolloutComplete' });

  console.log('\n2. One commit changes both. Cart fails its smoke test in dev, and is rolled back. Search goes on.\n');
  const second = await repository.commit(
    { ...serviceFiles('cart', '1.1', 'fail'), ...serviceFiles('search', '1.1') },
    'Add gift wrapping',
  );
  // This is what a webhook would do.
  await commands.annotate(await commands.set(SET_NAME), SET_REFRESH, second);
  await watchUntil(commands, second, { cart: 'RolledBack', search: 'AwaitingApproval' });

  console.log('\n3. Search is approved and ships, while cart stays at its last good release.');
  await approveLane(commands, 'search');
  await watchUntil(commands, second, { cart: 'RolledBack', search: 'RolloutComplete' });
  const { object: set } = await commands.set(SET_NAME);
  console.log(
    `\n$ fleetstep status ${SET_NAME}\n${renderStatus(set, await commands.rollouts(set), { now: commands.clock.now() })}`,
  );
}

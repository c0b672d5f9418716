import { SET_REFRESH } from '../../api/annotations.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { APPLICATION_SETS } from '../../api/resources.js';
import type { CommandClient } from '../../commands/client.js';
import { approve } from '../../commands/set-commands.js';
import { verdictOf } from '../../commands/wait.js';
import type { ServedRepository } from '../../sandbox/git.js';
import { followSet } from '../follow.js';
import { renderStatus, stepTable } from '../status-view.js';
import { printable } from '../text.js';
import { SET_NAME, shopFiles, shopSet } from './shop.js';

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

/** Shows the set until it gives a reason, as of a Rollout. */
async function watchUntil(commands: CommandClient, rollout: number, reason: string): Promise<void> {
  const table = new LiveTable();
  const reached = (set: ApplicationSet): boolean => set.status?.rollout === rollout && verdictOf(set).reason === reason;
  const done = await followSet(
    commands,
    SET_NAME,
    (set, history) => {
      table.show(`${stepTable(set.status?.steps ?? [], history)}\n${printable(verdictOf(set).message)}`);
      return reached(set) || undefined;
    },
    AbortSignal.timeout(SCENE_TIMEOUT),
  );
  table.end();
  if (!done) throw new Error(`the demo gave up waiting for ${reason} in rollout ${rollout}`);
}

async function rollThrough(commands: CommandClient, rollout: number): Promise<void> {
  await watchUntil(commands, rollout, 'AwaitingApproval');
  console.log(`\n$ fleetstep approve ${SET_NAME}\n${await approve(commands, SET_NAME, {})}\n`);
  await watchUntil(commands, rollout, 'RolloutComplete');
}

export async function tellStory(commands: CommandClient, repository: ServedRepository): Promise<void> {
  const push = async (files: Record<string, string>, message: string): Promise<void> => {
    const commit = await repository.commit(files, message);
    // This is what a webhook would do.
    await commands.annotate(await commands.set(SET_NAME), SET_REFRESH, commit);
  };

  console.log('\n1. One ApplicationSet describes seven sites. They are created step by step.\n');
  await repository.commit(shopFiles('1.0'), 'Open the shop');
  await commands.api.create(APPLICATION_SETS, shopSet(commands.namespace, repository.url));
  await rollThrough(commands, 1);

  console.log('\n2. A commit rolls through dev and staging, and waits for approval in front of prod.\n');
  await push(shopFiles('1.1'), 'Add gift wrapping');
  await rollThrough(commands, 2);

  console.log('\n3. A bad commit fails its smoke test in dev. It stops there, and dev is rolled back.\n');
  await push(shopFiles('1.2', 'fail'), 'Rewrite the checkout');
  await watchUntil(commands, 4, 'RolledBack');

  const { object: set } = await commands.set(SET_NAME);
  console.log(
    `\n$ fleetstep status ${SET_NAME}\n${renderStatus(set, await commands.history(set), { now: commands.clock.now() })}`,
  );
}

import { Option, type Command } from 'commander';
import type { ApplicationSet } from '../../api/application-set.js';
import { laneOfRollout, type Rollout } from '../../api/rollout.js';
import type { CommandClient } from '../../commands/client.js';
import { laneNamed, lanesIn } from '../../commands/lanes.js';
import { listSets } from '../../commands/list-sets.js';
import { rollingSet } from '../../commands/set-commands.js';
import { laneOption } from '../arguments.js';
import { withClient } from '../command-client.js';
import { addConnectionOptions, connectionFlags, type ConnectionOptions } from '../connection.js';
import { followSet, followSets } from '../follow.js';
import { renderHistory } from '../history-view.js';
import { listOf, outputOption, serialised, type Output } from '../output.js';
import { setTable } from '../set-list.js';
import { renderStatus } from '../status-view.js';
import { screen } from '../terminal.js';

type Options = ConnectionOptions & { output?: Output; lane?: string; watch?: boolean; allNamespaces?: boolean };

/** A watch prints one document after another. */
const asDocument = (text: string, output?: Output): string => (output === 'yaml' ? `---\n${text}` : text);

async function showSets(commands: CommandClient, { output, watch, allNamespaces = false }: Options): Promise<void> {
  const namespace = allNamespaces ? undefined : commands.namespace;
  const render = (sets: ApplicationSet[]): string =>
    serialised(listOf(sets), output) ??
    setTable(sets, { wide: output === 'wide', namespaces: allNamespaces, now: commands.clock.now() });
  if (watch) {
    const show = screen();
    return followSets(commands, namespace, (sets) => show(asDocument(render(sets), output)));
  }
  const { sets } = await listSets(commands.api, namespace);
  if (sets.length > 0 || output === 'json' || output === 'yaml') console.log(render(sets));
  else console.error(namespace ? `No sets in namespace ${namespace}. -A looks in all.` : 'No sets in any namespace.');
}

async function showSet(
  commands: CommandClient,
  name: string,
  options: Options,
  render: (set: ApplicationSet, rollouts: Rollout[]) => string,
): Promise<void> {
  if (!options.watch) {
    const { object: set } = await commands.set(name);
    return console.log(render(set, await commands.rollouts(set)));
  }
  const show = screen();
  await followSet(commands, name, (set, rollouts) => show(asDocument(render(set, rollouts), options.output)));
}

function status(name: string | undefined, options: Options): Promise<void> {
  const { output, allNamespaces, lane } = options;
  if (name === undefined && lane !== undefined) throw new Error('--lane needs the name of a set');
  if (name !== undefined && allNamespaces) throw new Error('-A lists sets; to show one, give its namespace with -n');
  const flags = connectionFlags(options);
  return withClient(options, (commands) => {
    const render = (whole: ApplicationSet, rollouts: Rollout[]): string => {
      const set = lane === undefined ? whole : laneNamed(whole, lanesIn(whole, rollouts), lane).set;
      return (
        serialised(set, output) ??
        renderStatus(set, rollouts, { wide: output === 'wide', now: commands.clock.now(), flags, lane })
      );
    };
    return name === undefined ? showSets(commands, options) : showSet(commands, name, options, render);
  });
}

function history(name: string, options: Options): Promise<void> {
  return withClient(options, async (commands) => {
    const { set, lanes, rollouts: kept } = await rollingSet(commands, name);
    const isShown = (rollout: Rollout): boolean => laneOfRollout(rollout) === (options.lane ?? laneOfRollout(rollout));
    // A lane that has lost its applications still has a history.
    if (options.lane !== undefined && !kept.some(isShown)) laneNamed(set, lanes, options.lane);
    await showSet(commands, name, options, (_, all) => {
      const rollouts = all.filter(isShown);
      return serialised(listOf(rollouts), options.output) ?? renderHistory(rollouts, commands.clock.now());
    });
  });
}

export function register(program: Command): void {
  const watch = (): Option => new Option('-w, --watch', 'keep showing it as it changes');
  addConnectionOptions(program.command('status'))
    .description('List the sets, or show where one stands and what each of its steps waits for')
    .argument('[set]')
    .addOption(laneOption('all'))
    .option('-A, --all-namespaces', 'list the sets of every namespace')
    .addOption(outputOption('json', 'yaml', 'wide'))
    .addOption(watch())
    .action(status);
  addConnectionOptions(program.command('history'))
    .description("List a set's rollouts, with who approved, skipped or aborted what")
    .argument('<set>')
    .addOption(laneOption('all'))
    .addOption(outputOption('json', 'yaml'))
    .addOption(watch())
    .action(history);
}

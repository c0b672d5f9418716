import { Option, type Command } from 'commander';
import type { ApplicationSet } from '../../api/application-set.js';
import { laneOfRollout, type Rollout } from '../../api/rollout.js';
import type { CommandClient } from '../../commands/client.js';
import { outagesIn } from '../../commands/controller-outage.js';
import { recordOfSet } from '../../commands/history.js';
import { laneNamed, lanesIn } from '../../commands/lanes.js';
import { listSets } from '../../commands/list-sets.js';
import { rollingSet } from '../../commands/set-commands.js';
import { unlessForbidden } from '../../kube/api.js';
import { laneOption } from '../arguments.js';
import { withClient } from '../command-client.js';
import {
  addConnectionOptions,
  connectionFlags,
  controllerNamespaceOption,
  type ConnectionOptions,
} from '../connection.js';
import { followSets } from '../follow.js';
import { renderHistory, renderRecord } from '../history-view.js';
import { showLive, watchSet, withOutage, type Render } from '../live-view.js';
import { listOf, outputOption, serialised, type Output } from '../output.js';
import { setTable } from '../set-list.js';
import { renderStatus } from '../status-view.js';

type Options = ConnectionOptions & {
  controllerNamespace?: string;
  output?: Output;
  lane?: string;
  watch?: boolean;
  allNamespaces?: boolean;
};

/** Without its controller a status is only the last that was written, and must not pass for the present. */
function outageFinder({ api, clock }: CommandClient, namespaces: () => string[]): () => Promise<string | undefined> {
  return () => outagesIn(api, clock, namespaces());
}

async function showSets(commands: CommandClient, options: Options): Promise<void> {
  const { output, watch, allNamespaces = false, controllerNamespace } = options;
  const namespace = allNamespaces ? undefined : commands.namespace;
  let shown: ApplicationSet[] = [];
  const render = (sets: ApplicationSet[]): string =>
    serialised(listOf((shown = sets)), output) ??
    setTable(sets, { wide: output === 'wide', namespaces: allNamespaces, now: commands.clock.now() });
  const findOutage = outageFinder(commands, () =>
    shown.map(({ metadata }) => controllerNamespace ?? metadata.namespace ?? ''),
  );
  if (watch)
    return showLive(commands, options, findOutage, (show) =>
      followSets(commands, namespace, (sets) => show(render(sets))),
    );
  const { sets } = await listSets(commands.api, namespace);
  if (sets.length > 0 || output === 'json' || output === 'yaml')
    console.log(withOutage({ text: render(sets), outage: await findOutage() }, output));
  else console.error(namespace ? `No sets in namespace ${namespace}. -A looks in all.` : 'No sets in any namespace.');
}

async function showSet(commands: CommandClient, name: string, options: Options, render: Render): Promise<void> {
  const findOutage = outageFinder(commands, () => [options.controllerNamespace ?? commands.namespace]);
  if (options.watch) return showLive(commands, options, findOutage, (show) => watchSet(commands, name, render, show));
  const { object: set } = await commands.set(name);
  const text = await render(set, await commands.rollouts(set));
  console.log(withOutage({ text, outage: await findOutage() }, options.output));
}

function status(name: string | undefined, options: Options): Promise<void> {
  const { output, allNamespaces, lane } = options;
  if (name === undefined && lane !== undefined) throw new Error('--lane needs the name of a set');
  if (name !== undefined && allNamespaces) throw new Error('-A lists sets; to show one, give its namespace with -n');
  const flags = connectionFlags(options);
  return withClient(options, (commands) => {
    const render: Render = async (whole, rollouts) => {
      const applications = output === 'wide' ? await commands.applicationsOf(whole) : undefined;
      const set = lane === undefined ? whole : laneNamed(whole, lanesIn(whole, rollouts), lane).set;
      return (
        serialised(set, output) ?? renderStatus(set, rollouts, { applications, now: commands.clock.now(), flags, lane })
      );
    };
    return name === undefined ? showSets(commands, options) : showSet(commands, name, options, render);
  });
}

function history(name: string, options: Options): Promise<void> {
  const { lane, output } = options;
  return withClient(options, async (commands) => {
    const isShown = (rollout: Rollout): boolean => laneOfRollout(rollout) === (lane ?? laneOfRollout(rollout));
    if (lane !== undefined) {
      const { set, lanes, rollouts } = await rollingSet(commands, name);
      // A lane that has lost its applications still has a history.
      if (!rollouts.some(isShown)) laneNamed(set, lanes, lane);
    }
    await showSet(commands, name, options, async (set, all) => {
      const rollouts = all.filter(isShown);
      const applications = await commands.applicationsOf(set).catch(unlessForbidden);
      const entries = recordOfSet((await commands.resolve(set)).set, all, applications?.values());
      const record = entries.filter((entry) => lane === undefined || (entry.lane ?? lane) === lane);
      const tables = [
        rollouts.length > 0 && renderHistory(rollouts, commands.clock.now()),
        record.length > 0 && renderRecord(record),
      ];
      const nothing = `Set ${name} has no rollouts, and nothing on its record.`;
      return serialised({ ...listOf(rollouts), record }, output) ?? (tables.filter(Boolean).join('\n\n') || nothing);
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
    .addOption(controllerNamespaceOption())
    .addOption(outputOption('json', 'yaml', 'wide'))
    .addOption(watch())
    .action(status);
  addConnectionOptions(program.command('history'))
    .description("List a set's rollouts, and who paused, held, synced, approved or promoted what")
    .argument('<set>')
    .addOption(laneOption('all'))
    .addOption(outputOption('json', 'yaml'))
    .addOption(watch())
    .action(history);
}

import { SECRET_TYPE } from '../../api/annotations.js';
import { KnownClusters } from '../../api/cluster.js';
import type { Secret } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { CommandClient } from '../../commands/client.js';
import type { Engine } from '../../controller/context.js';
import { systemClock } from '../../kube/clock.js';
import type { HomeConnection } from '../../kube/connect.js';
import { messageOf } from '../../lib/json.js';
import { connectionFlags, type ConnectionOptions } from '../connection.js';
import { Destinations, type LoginOptions } from '../destinations.js';
import { abandonIfOutdated, refuseIfOvertaken } from './abandon.js';
import { withMigrationDeps, type ControllerSetup } from './dependencies.js';
import { examine, type MigrationPlan } from './examine.js';
import { unfinishedJournals, type Journal } from './journal.js';
import { listNamespace, MODES, type ListedSet, type Mode } from './modes.js';
import { beginMove, finishMove } from './move.js';
import { asJson, isClean, renderPlan } from './report.js';
import { MigrationWriter } from './writer.js';

export interface MigrateOptions extends ConnectionOptions, ControllerSetup, LoginOptions {
  apply?: boolean;
  revert?: boolean;
  engine?: Engine;
  all?: boolean;
  force?: boolean;
  timeout: number;
  output?: 'json';
}

const destinationOf = ({ revert, engine = 'argocd' }: MigrateOptions): Mode => (revert ? 'argoproj' : engine);
const flagsFor = (to: Mode): string => (to === 'argoproj' ? '--revert' : `--apply --engine ${to}`);

/** A set of Argo CD's that has our status has been served in drop-in mode. No set changes engine by a default. */
function isToMove({ set, mode }: ListedSet, { revert, engine }: MigrateOptions): boolean {
  if (revert) return mode !== 'argoproj' || set.status !== undefined;
  return mode === 'argoproj' || (engine !== undefined && mode !== engine);
}

/** Reads the namespace afresh, since the move of an earlier set may have taken minutes. */
async function examineNamed(
  writer: MigrationWriter,
  name: string,
  options: MigrateOptions,
): Promise<MigrationPlan | undefined> {
  const { commands } = writer;
  const listing = await listNamespace(commands);
  const named = listing.residents.filter(({ set }) => set.metadata.name === name);
  if (!named[0]) throw new Error(`ApplicationSet "${name}" not found in namespace ${commands.namespace}`);
  const resident = named.find((one) => isToMove(one, options));
  if (!resident) return void console.error(`${name}: already with ${MODES[named[0].mode].title}`);
  const { set, mode: from } = resident;
  return withMigrationDeps(writer, from, options, (deps) =>
    examine({ commands, deps, set, from, to: destinationOf(options) }, listing),
  );
}

async function report(
  writer: MigrationWriter,
  names: string[],
  journals: Map<string, Journal>,
  options: MigrateOptions,
): Promise<void> {
  const found: object[] = [];
  for (const name of names) {
    const journal = journals.get(name);
    if (journal)
      console.error(
        `${name}: its move is unfinished; run "fleetstep migrate ${name} ${flagsFor(journal.to)}${connectionFlags(options)}"`,
      );
    const plan = journal ? undefined : await examineNamed(writer, name, options);
    if (plan && options.output) found.push(asJson(plan));
    else if (plan) console.log(renderPlan(plan));
  }
  if (options.output) console.log(JSON.stringify({ sets: found }, undefined, 2));
}

async function begin(writer: MigrationWriter, name: string, options: MigrateOptions): Promise<Journal | undefined> {
  const plan = await examineNamed(writer, name, options);
  if (!plan) return undefined;
  console.log(renderPlan(plan));
  const barred = plan.obstacles.length > 0;
  if (!barred && (options.force || isClean(plan))) return beginMove(writer, plan);
  console.error(`error: set ${name} was not moved${barred ? '' : '; mend the above, or accept it with --force'}`);
  process.exitCode = 1;
  return undefined;
}

function resumable<T>(name: string, work: Promise<T>): Promise<T> {
  return work.catch((cause: unknown) => {
    const message = `the move of set ${name} is unfinished, and the same command resumes it: ${messageOf(cause)}`;
    throw new Error(message, { cause });
  });
}

async function move(
  writer: MigrationWriter,
  name: string,
  stored: Journal | undefined,
  options: MigrateOptions,
): Promise<void> {
  const unfinished = stored && (await resumable(name, abandonIfOutdated(writer, stored))) ? undefined : stored;
  if (unfinished && unfinished.to !== destinationOf(options)) {
    throw new Error(
      `set ${name} is midway through another move; first run "fleetstep migrate ${name} ${flagsFor(unfinished.to)}${connectionFlags(options)}"`,
    );
  }
  if (unfinished) await refuseIfOvertaken(writer, unfinished);
  const journal = unfinished ?? (await begin(writer, name, options));
  if (!journal) return;
  await resumable(name, finishMove(writer, journal));
  const next =
    journal.to === 'argoproj'
      ? ''
      : `. It needs a controller with --engine ${journal.to}; see "fleetstep status ${name}${connectionFlags(options)}"`;
  console.log(`${name}: moved to ${MODES[journal.to].title}${next}`);
}

async function migrateSets(writer: MigrationWriter, given: string[], options: MigrateOptions): Promise<void> {
  const { commands } = writer;
  const journals = new Map(
    (await unfinishedJournals(commands)).map((journal) => [journal.manifest.metadata.name, journal]),
  );
  const candidates =
    given.length > 0 ? [] : (await listNamespace(commands)).residents.filter((one) => isToMove(one, options));
  const names = given.length > 0 ? given : [...journals.keys(), ...candidates.map(({ set }) => set.metadata.name)];
  if (names.length === 0) console.error(`no set to move in namespace ${commands.namespace}`);
  if (!options.apply && !options.revert) return report(writer, [...new Set(names)], journals, options);
  for (const name of new Set(names)) await move(writer, name, journals.get(name), options);
}

export async function migrate(mode: HomeConnection, names: string[], options: MigrateOptions): Promise<void> {
  const { api, namespace } = mode;
  const scope = { namespace: options.controllerNamespace ?? namespace, labelSelector: SECRET_TYPE };
  const clusters = new KnownClusters((await api.list<Secret>(SECRETS, scope)).items);
  const destinations = new Destinations(mode, clusters, options);
  const writer = new MigrationWriter(new CommandClient(api, namespace, systemClock), destinations, options);
  await migrateSets(writer, names, options).finally(() => destinations.close());
}

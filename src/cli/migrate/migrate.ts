import { SECRET_TYPE } from '../../api/annotations.js';
import { KnownClusters } from '../../api/cluster.js';
import type { Secret } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { Desk } from '../../commands/client.js';
import type { Engine } from '../../controller/context.js';
import { systemClock } from '../../kube/clock.js';
import type { HomeConnection } from '../../kube/connect.js';
import { messageOf } from '../../lib/json.js';
import { connectionFlags, type ConnectionOptions } from '../connection.js';
import { Destinations, type LoginOptions } from '../destinations.js';
import { abandonIfOutdated, refuseIfOvertaken } from './abandon.js';
import { withEquipment, type ControllerSetup } from './dependencies.js';
import { examine, type Examination } from './examine.js';
import { unfinishedJournals, type Journal } from './journal.js';
import { HOMES, takeCensus, type Home, type Resident } from './modes.js';
import { beginMove, finishMove } from './move.js';
import { asJson, isClean, renderExamination } from './report.js';
import { Mover } from './writer.js';

export interface MigrateOptions extends ConnectionOptions, ControllerSetup, LoginOptions {
  apply?: boolean;
  revert?: boolean;
  engine?: Engine;
  all?: boolean;
  force?: boolean;
  timeout: number;
  output?: 'json';
}

const destinationOf = ({ revert, engine = 'argocd' }: MigrateOptions): Home => (revert ? 'argoproj' : engine);
const flagsFor = (to: Home): string => (to === 'argoproj' ? '--revert' : `--apply --engine ${to}`);

/** A set of Argo CD's that has our status has been served in drop-in mode. No set changes engine by a default. */
function isToMove({ set, home }: Resident, { revert, engine }: MigrateOptions): boolean {
  if (revert) return home !== 'argoproj' || set.status !== undefined;
  return home === 'argoproj' || (engine !== undefined && home !== engine);
}

/** Reads the namespace afresh, since the move of an earlier set may have taken minutes. */
async function examineNamed(mover: Mover, name: string, options: MigrateOptions): Promise<Examination | undefined> {
  const { desk } = mover;
  const census = await takeCensus(desk);
  const named = census.residents.filter(({ set }) => set.metadata.name === name);
  if (!named[0]) throw new Error(`ApplicationSet "${name}" not found in namespace ${desk.namespace}`);
  const resident = named.find((one) => isToMove(one, options));
  if (!resident) return void console.error(`${name}: already with ${HOMES[named[0].home].title}`);
  const { set, home: from } = resident;
  return withEquipment(mover, from, options, (equipment) =>
    examine({ desk, equipment, set, from, to: destinationOf(options) }, census),
  );
}

async function report(
  mover: Mover,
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
    const examination = journal ? undefined : await examineNamed(mover, name, options);
    if (examination && options.output) found.push(asJson(examination));
    else if (examination) console.log(renderExamination(examination));
  }
  if (options.output) console.log(JSON.stringify({ sets: found }, undefined, 2));
}

async function begin(mover: Mover, name: string, options: MigrateOptions): Promise<Journal | undefined> {
  const examination = await examineNamed(mover, name, options);
  if (!examination) return undefined;
  console.log(renderExamination(examination));
  const barred = examination.obstacles.length > 0;
  if (!barred && (options.force || isClean(examination))) return beginMove(mover, examination);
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

async function move(mover: Mover, name: string, stored: Journal | undefined, options: MigrateOptions): Promise<void> {
  const unfinished = stored && (await resumable(name, abandonIfOutdated(mover, stored))) ? undefined : stored;
  if (unfinished && unfinished.to !== destinationOf(options)) {
    throw new Error(
      `set ${name} is midway through another move; first run "fleetstep migrate ${name} ${flagsFor(unfinished.to)}${connectionFlags(options)}"`,
    );
  }
  if (unfinished) await refuseIfOvertaken(mover, unfinished);
  const journal = unfinished ?? (await begin(mover, name, options));
  if (!journal) return;
  await resumable(name, finishMove(mover, journal));
  const next =
    journal.to === 'argoproj'
      ? ''
      : `. It needs a controller with --engine ${journal.to}; see "fleetstep status ${name}${connectionFlags(options)}"`;
  console.log(`${name}: moved to ${HOMES[journal.to].title}${next}`);
}

async function migrateSets(mover: Mover, given: string[], options: MigrateOptions): Promise<void> {
  const { desk } = mover;
  const journals = new Map(
    (await unfinishedJournals(desk)).map((journal) => [journal.manifest.metadata.name, journal]),
  );
  const candidates = given.length > 0 ? [] : (await takeCensus(desk)).residents.filter((one) => isToMove(one, options));
  const names = given.length > 0 ? given : [...journals.keys(), ...candidates.map(({ set }) => set.metadata.name)];
  if (names.length === 0) console.error(`no set to move in namespace ${desk.namespace}`);
  if (!options.apply && !options.revert) return report(mover, [...new Set(names)], journals, options);
  for (const name of new Set(names)) await move(mover, name, journals.get(name), options);
}

export async function migrate(home: HomeConnection, names: string[], options: MigrateOptions): Promise<void> {
  const { api, namespace } = home;
  const scope = { namespace: options.controllerNamespace ?? namespace, labelSelector: SECRET_TYPE };
  const destinations = new Destinations(
    home,
    new KnownClusters((await api.list<Secret>(SECRETS, scope)).items),
    options,
  );
  const mover = new Mover(new Desk(api, namespace, systemClock), destinations, options);
  await migrateSets(mover, names, options).finally(() => destinations.close());
}

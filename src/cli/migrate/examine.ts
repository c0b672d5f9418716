import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { ticketOf } from '../../api/ticket.js';
import type { CommandClient } from '../../commands/client.js';
import { asLive } from '../../controller/set/generate.js';
import { pinAll } from '../../controller/set/pinning.js';
import { specProblems } from '../../controller/set/validity.js';
import { generate } from '../../generate/generate.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { compareText, messageOf } from '../../lib/json.js';
import type { DesiredApplication } from '../../rollout/desired.js';
import { historiesOf } from '../../rollout/history/history.js';
import { mayDelete, mayUpdate } from '../../rollout/policy.js';
import { stepsOf, strategyWarnings } from '../../rollout/step/strategy.js';
import type { MigrationDeps } from './dependencies.js';
import { differencesOf, refsOf } from './differences.js';
import { builtinFit, handBackFit, type Fit } from './engine-fit.js';
import type { MigratedApp } from './journal.js';
import { manifestFor } from './manifest.js';
import { changesEngine, MODES, ownedBy, type NamespaceListing, type Route } from './modes.js';
import { parentOf } from './parents.js';
import { proofFor } from './proof.js';
import { stopsThatArgoLacks } from './stops.js';

export interface ApplicationFinding {
  name: string;
  /** What Fleetstep would change about the Application. */
  differences: string[];
  /** Why it would be synced after the move. */
  unrest?: string;
  unsupported: string[];
}

/** What a move would do to one set. */
export interface MigrationPlan extends Route {
  set: ApplicationSet;
  applications: ApplicationFinding[];
  /** No flag moves the set past these. */
  obstacles: string[];
  unsupported: string[];
  warnings: string[];
  apps: MigratedApp[];
}

interface Subject extends Route {
  commands: CommandClient;
  deps: MigrationDeps;
  set: ApplicationSet;
  lives: Map<string, Application>;
}

/** An application is pinned only where something depends on its revisions. */
async function desiredBy(subject: Subject): Promise<{ applications: DesiredApplication[]; problems: string[] }> {
  const { deps, set, lives } = subject;
  const { inputsFor, sources } = deps;
  const snapshot = sources.snapshot();
  const generation = await generate(set, inputsFor(set, snapshot, { fresh: true }));
  const generated = generation.applications.map((one) =>
    mayUpdate(set.spec) ? one : asLive(one, lives.get(one.metadata.name)),
  );
  const { applications, problems } =
    stepsOf(set.spec) || changesEngine(subject)
      ? await pinAll(sources, snapshot, generated)
      : { applications: generated, problems: [] };
  return { applications, problems: [...generation.problems, ...problems].map(({ message }) => message) };
}

async function fitOf({ deps, from, to }: Subject, wanted: DesiredApplication, live?: Application): Promise<Fit> {
  if (to === 'builtin') return builtinFit(deps, wanted, live);
  return from === 'builtin' ? handBackFit(deps, live) : { unsupported: [], warnings: [] };
}

async function examineOne(
  subject: Subject,
  wanted: DesiredApplication,
  warnings: Set<string>,
): Promise<[ApplicationFinding, Partial<MigratedApp>]> {
  const { commands, deps, set } = subject;
  const { name } = wanted.metadata;
  const live = subject.lives.get(name);
  const fit = await fitOf(subject, wanted, live);
  for (const warning of fit.warnings) warnings.add(warning);
  const { unsupported } = fit;
  if (!live) return [{ name, differences: ['it does not exist, and would be created'], unsupported }, {}];
  let differences: string[];
  try {
    differences = differencesOf(set, live, wanted);
  } catch (error) {
    return [{ name, differences: [], unsupported: [...unsupported, messageOf(error)] }, {}];
  }
  const refs = ticketOf(live) && refsOf(wanted);
  if (!stepsOf(set.spec) && !changesEngine(subject)) return [{ name, differences, unsupported }, { refs }];
  const proof = await proofFor(deps.sources, { set, wanted, live }, commands.clock.now());
  if ('unrest' in proof) return [{ name, differences, unsupported, ...proof }, { refs }];
  const proven = stepsOf(set.spec) && !differences.some((line) => line.startsWith('spec'));
  return [
    { name, differences, unsupported },
    { refs, ticket: proven ? proof.ticket : undefined },
  ];
}

/** The branch names of the newest plans, for a way back that works while Git or a generator is down. */
async function plannedRefs({ commands, set, to }: Subject): Promise<(name: string) => string[] | undefined> {
  const histories = historiesOf(to === 'argoproj' ? await commands.rollouts(set) : []);
  const plans = await mapLimit(
    [...histories.values()].flatMap(({ newest }) => newest ?? []),
    8,
    (one) => commands.plan(set, one),
  );
  const planned = new Map(plans.flatMap(({ applications }) => [...applications]));
  return (name) => {
    const target = planned.get(name)?.target;
    return target && refsOf(target);
  };
}

function obstaclesTo(subject: Subject, listing: NamespaceListing): string[] {
  const { commands, set, from, to, lives } = subject;
  const { name, deletionTimestamp } = set.metadata;
  const namesake = listing.residents.some((other) => other.set !== set && other.set.metadata.name === name);
  const taken = changesEngine({ from, to })
    ? listing.applications[to].filter(({ metadata }) => lives.has(metadata.name))
    : [];
  const leaving = [...lives.values()].filter(({ metadata }) => metadata.deletionTimestamp);
  return [
    ...(deletionTimestamp ? ['the set is being deleted'] : []),
    ...(namesake ? ['both API groups have a set of this name; delete one with --cascade=orphan'] : []),
    ...taken.map(({ metadata }) => `${MODES[to].applications.group} already has an Application ${metadata.name}`),
    ...leaving.map(({ metadata }) => `application ${metadata.name} is being deleted`),
    ...(to === 'argoproj' ? stopsThatArgoLacks(set, [...lives.values()], commands.clock.now()) : []),
  ];
}

/** Generates a set as Fleetstep would, and compares that with its live Applications. It only reads. */
export async function examine(given: Omit<Subject, 'lives'>, listing: NamespaceListing): Promise<MigrationPlan> {
  const { from, to, deps } = given;
  const { set, problem } = await given.commands.resolve(given.set);
  const lives = new Map(
    ownedBy(set.metadata.uid, listing.applications[from]).map((live) => [live.metadata.name, live]),
  );
  const subject = { ...given, set, lives };
  const invalid = problem === undefined ? specProblems(set) : { message: problem };
  const obstacles = [
    ...obstaclesTo({ ...given, lives }, listing),
    ...(invalid && to !== 'argoproj' ? [invalid.message] : []),
  ];
  const desired = invalid ? { applications: [], problems: [invalid.message] } : await desiredBy(subject);

  const warnings = new Set(invalid || to === 'argoproj' ? [] : strategyWarnings(set.spec));
  const examined = await mapLimit(desired.applications, 8, (wanted) => examineOne(subject, wanted, warnings));
  const found = new Map(examined.map(([finding, migrated]) => [finding.name, migrated]));
  const fate =
    desired.problems.length > 0
      ? 'it could not be generated'
      : `it is not generated, and would be ${mayDelete(set.spec) ? 'deleted' : 'left as it is'}`;
  const strays = [...lives.keys()].filter((name) => !found.has(name));

  const parent = parentOf(given.set, listing);
  const { dropped } = manifestFor(given.set, to);
  if (parent && !parent.atOnce) warnings.add(parent.message);
  if (dropped.length > 0) warnings.add(`Argo CD has no ${dropped.join(', ')}: these are dropped`);
  const refsInPlan = await plannedRefs(subject);
  return {
    ...{ set: given.set, from, to, obstacles },
    applications: [
      ...examined.map(([finding]) => finding),
      ...strays.map((name) => ({ name, differences: [fate], unsupported: [] })),
    ].sort((a, b) => compareText(a.name, b.name)),
    unsupported: [
      ...desired.problems.filter((problem) => !obstacles.includes(problem)),
      ...(to === 'builtin' ? deps.config.problems : []),
      ...(parent?.atOnce ? [parent.message] : []),
    ],
    warnings: [...warnings],
    apps: [...lives.values()].map(({ metadata: { name, finalizers } }) => {
      const { ticket, refs = refsInPlan(name) } = found.get(name) ?? {};
      return { name, finalizers, ticket, refs };
    }),
  };
}

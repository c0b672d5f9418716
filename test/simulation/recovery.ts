import { HOLD, PAUSED } from '../../src/api/annotations.js';
import type { Application } from '../../src/api/application.js';
import { controllerOf } from '../../src/api/object.js';
import { APPLICATION_SETS, APPLICATIONS, ROLLOUTS } from '../../src/api/resources.js';
import { hold, unhold } from '../../src/commands/application-commands.js';
import { hasLanes } from '../../src/commands/lanes.js';
import { terminate } from '../../src/commands/operation-commands.js';
import { resume } from '../../src/commands/pause.js';
import { retry } from '../../src/commands/retry.js';
import { confirmDeletion } from '../../src/commands/set-commands.js';
import type { Request } from './cluster/client.js';
import { DEPLOYMENTS } from './cluster/kinds.js';
import { divergence } from './oracle/convergence.js';
import { ticketOn, type Ledger } from './oracle/ledger.js';
import type { Scenario } from './scenario.js';
import { MINUTE, SECOND } from './scheduler.js';
import { inApps, inFleet, releaseOf, SET, setOf } from './world/manifests.js';
import {
  approveWaiting,
  changed,
  command,
  promote,
  refresh,
  relabel,
  restoreFromBackup,
  rewire,
  setFleet,
  sync,
} from './world/people.js';
import { POLL } from './world/replica.js';
import { viewOf, type World } from './world/world.js';

const PATIENCE = 40 * POLL;
const BETWEEN_LOOKS = 30 * SECOND;

/** A new commit would hide a controller that is stuck, so one is pushed only where the manual says that one is needed. */
function needsCommit(world: World) {
  const { era, set, sets } = world;
  const releases = sets.flatMap(({ metadata }) => {
    const { fleet, releaseFor } = viewOf(era, metadata.name);
    return Object.keys(fleet).map(releaseFor);
  });
  if (releases.some((release) => release.split('.').length > 2)) return true;
  const stands = world.lanesOf(set!).some(({ history }) => {
    const { abort, restores, skips } = history.newest?.spec ?? {};
    return abort || restores !== undefined || skips;
  });
  const newestSeen = set!.status?.sources?.[0]?.revision ?? era.tip.sha;
  return newestSeen === era.tip.sha && stands;
}

const isHung = ({ repository }: World, { spec }: Application) => releaseOf(repository, spec)?.endsWith('.hang');

/** Puts the applications that match no step into one. */
function refill(world: World, step: string) {
  relabel(world, (env) => (world.era.intent.steps.some(({ name }) => name === env) ? env : step));
}

/** Only what status names is mended: a cycle, and a dependency that does not exist. Returns whether anything was. */
function mendDependencies(world: World) {
  const { fleet, wiring, intent } = world.era;
  const said = world.sets.flatMap(({ status }) => [
    ...(status?.conditions ?? []),
    ...(status?.applicationStatus ?? []),
  ]);
  const dependencies = Object.entries(wiring?.dependencies ?? {});
  const cycle = said
    .find(({ message }) => message.includes('form a cycle'))
    ?.message.split(': ')
    .at(-1)!
    .split(/ → |\./);
  const missing = said.flatMap(({ message }) => {
    const [, name] = /dependency (\w) /.exec(message) ?? [];
    const live = name && world.application(name);
    // One that has lost its owner in a restore is still there, and nobody will mend it.
    return name && (message.includes('no set generates it') || (live && !controllerOf(live))) ? name : [];
  });
  const isBroken = (app: string, on: string) =>
    (cycle?.includes(app) && cycle.includes(on)) || (missing.includes(on) && !(on in fleet));
  if (dependencies.some(([app, names]) => names.some((on) => isBroken(app, on))))
    rewire(world, {
      dependencies: Object.fromEntries(
        dependencies.map(([app, names]) => [app, names.filter((on) => !isBroken(app, on))]),
      ),
    });
  else if (missing.includes('a') && !('a' in fleet)) setFleet(world, { ...fleet, a: intent.steps[0].name });
  else return false;
  return true;
}

/** Nor is any commit a change to a lane that has only leavers. Whoever stopped their deletion puts them back. */
function restoreHaltedLeavers(world: World) {
  const { fleet, laneOf } = viewOf(world.era, SET);
  const halted = world
    .lanesOf(world.set!)
    .filter(({ name, history }) => history.isHalted && !Object.keys(fleet).some((app) => laneOf(app) === name));
  const leavers = halted.flatMap(({ name, set }) =>
    set.status!.applicationStatus!.map(({ application }) => [application, name]),
  );
  if (leavers.length === 0) return false;
  setFleet(world, { ...fleet, ...Object.fromEntries(leavers.map(([app]) => [app, world.era.intent.steps[0].name])) });
  rewire(world, { services: { ...world.era.wiring?.services, ...Object.fromEntries(leavers) } });
  return true;
}

/** Does what an operator would on reading status: only the things that wait for a person. */
async function attend(world: World) {
  const { commands, home, set } = world;
  const { heldDeletions } = set!.status ?? {};
  const lanes = world.sets.flatMap((one) =>
    world.lanesOf(one).map((lane) => ({
      ...lane.set,
      lane: hasLanes(one) ? lane.name : undefined,
      newest: lane.history.newest?.spec.number,
    })),
  );
  const steps = lanes.flatMap(({ metadata, status }) => (metadata.name === SET ? (status?.steps ?? []) : []));
  if (set!.metadata.annotations?.[PAUSED]) await command(world, resume(commands, SET));
  if (heldDeletions) await command(world, confirmDeletion(commands, SET));
  if (Object.values(world.era.fleet).some((env) => env.endsWith('~')))
    return relabel(world, (env) => env.replace('~', ''));
  if (mendDependencies(world)) return;
  for (const { lane, status } of lanes) {
    const step = status?.steps?.find(({ action }) => action?.startsWith('fleetstep promote'))?.name;
    if (step) await promote(world, lane, step);
  }
  const deserted = steps.find(({ reason }) => reason === 'StepDeserted');
  if (deserted) return refill(world, deserted.name);
  // What an application left unproven when it was taken out of its step takes a change to clear.
  const abandoned = steps.some(
    ({ reason, message }) => reason === 'InputUnproven' && message!.includes('left the step'),
  );
  if (abandoned) world.edit({ flavour: world.era.intent.flavour + 1 });
  if (abandoned || needsCommit(world)) {
    // No commit is a change to a set that has no applications.
    if (Object.keys(world.era.fleet).length === 0) return setFleet(world, { a: world.era.intent.steps[0].name });
    if (restoreHaltedLeavers(world)) return;
    world.push(changed(world, Object.keys(world.era.tip.contents)));
    return refresh(world);
  }
  await approveWaiting(world);
  // A release that a newer one is to replace is not retried.
  for (const { metadata, status, lane, newest } of lanes) {
    const failing = status?.steps?.filter(
      ({ phase, failed, unreachable }) => phase === 'Failed' || failed + unreachable > 0,
    );
    if (failing?.some(({ rollout }) => rollout === newest))
      await command(world, retry(commands, metadata.name, { lane }));
  }

  for (const application of home.all<Application>(APPLICATIONS)) {
    const { metadata, status } = application;
    if (metadata.annotations?.[HOLD]) await command(world, unhold(commands, metadata.name));
    const ticket = ticketOn(application);
    const drifted = ticket?.outcome?.state === 'Healthy' && status?.sync?.status === 'OutOfSync';
    // An automated sync that people have terminated is not repeated, and says so.
    const heals = world.features.selfHeal && !status?.conditions?.some(({ type }) => type === 'SyncError');
    const stepless = !viewOf(world.era, setOf(metadata.name)).steps.some(({ name }) => name === metadata.labels?.env);
    const byHand = ticket?.kind === 'manual' || (stepless && ticket?.outcome !== undefined);
    const unsynced = byHand && ticket.outcome?.state !== 'Healthy';
    // A manual ticket has no deadline, so it is for people to end a sync of theirs that hangs.
    const hangs = application.operation && ticket?.kind === 'manual' && !ticket.outcome && isHung(world, application);
    if (hangs) await command(world, terminate(commands, metadata.name));
    else if (unsynced || (drifted && !heals)) await sync(world, metadata.name);
  }
}

/** The first write that the controller sends during a span, as text. */
async function firstWrite(world: World, span: number, counts: (request: Request) => boolean = () => true) {
  let first: Request | undefined;
  const listener = (request: Request) => void (first ??= counts(request) ? request : undefined);
  world.writeListeners.add(listener);
  await world.scheduler.sleep(span);
  world.writeListeners.delete(listener);
  return first && `${first.verb} ${first.resource!.kind} ${first.name}`;
}

/** The fleet must come to be what Git and the set ask for, and then the controller must write nothing. */
async function comeToRest(ledger: Ledger) {
  const { world } = ledger;
  const { scheduler, faults } = world;
  const giveUpAt = scheduler.now() + PATIENCE;
  for (;;) {
    const gap = divergence(ledger);
    const write = gap ? undefined : await firstWrite(world, (faults.lostWorkloadEvents ? 10 : 1) * POLL + MINUTE);
    if (!gap && !write) return;
    if (scheduler.now() > giveUpAt)
      return world.violate(gap ? 'Convergence' : 'Silence', gap ?? `at rest it still sends: ${write}`);
    if (!gap) continue;
    await attend(world);
    await scheduler.sleep(BETWEEN_LOOKS);
  }
}

async function tearDown(world: World) {
  const { home, destination, features, scheduler, era } = world;
  const { uid } = world.set!.metadata;
  const held = Object.keys(era.fleet).filter((name) => world.application(name)?.metadata.annotations?.[HOLD]);
  home.delete(APPLICATION_SETS, inFleet(SET), { uid: uid! });
  await scheduler.sleep(2 * MINUTE);
  const owned = [APPLICATIONS, ROLLOUTS].flatMap((kind) =>
    home.all(kind).filter((one) => controllerOf(one)?.uid === uid),
  );
  const deployments = destination
    .all(DEPLOYMENTS)
    .filter(({ metadata: { name } }) => name in era.fleet && !held.includes(name));
  const [left] = [...(world.set ? [world.set] : []), ...owned, ...(features.cascade ? deployments : [])];
  if (left) world.violate('Convergence', `${left.kind} ${left.metadata.name} outlived its set`);
}

const EPILOGUES = {
  async restart({ world }: Ledger) {
    world.crash(SECOND);
    const write = await firstWrite(world, MINUTE);
    if (write) world.violate('Silence', `a restart at rest sends: ${write}`);
  },

  async restore(ledger: Ledger) {
    const { world } = ledger;
    restoreFromBackup(world);
    const syncsOrDeletes = ({ verb, object }: Request) => verb === 'delete' || verb === 'apply' || !!object?.operation;
    const write = await firstWrite(world, POLL + MINUTE, syncsOrDeletes);
    if (write) world.violate('Restore', `a restore from a backup starts a sync or a deletion: ${write}`);
    await comeToRest(ledger);
  },

  teardown: ({ world }: Ledger) => tearDown(world),

  async heldTeardown({ world }: Ledger) {
    const [held] = Object.keys(world.era.fleet);
    if (held) await command(world, hold(world.commands, held, {}));
    await tearDown(world);
    if (held && !(world.application(held) && world.destination.get(DEPLOYMENTS, inApps(held))))
      world.violate('Gates', `${held} is held, and was deleted with its set`);
  },
};

/** What follows the last action. */
export async function recover(ledger: Ledger, { epilogue }: Scenario) {
  const { world } = ledger;
  const { scheduler, faults } = world;
  await scheduler.sleep(5 * SECOND);
  faults.writeFaults = [];
  await scheduler.sleep(faults.calmFrom - scheduler.now());
  world.trace?.('the faults have stopped');
  await comeToRest(ledger);
  if (!epilogue || world.violation) return;
  world.trace?.(`at rest; now: ${epilogue}`);
  await EPILOGUES[epilogue](ledger);
}

import { SET_REFRESH } from '../../../src/api/annotations.js';
import type { Manifest } from '../../../src/api/object.js';
import {
  APPLICATION_SETS,
  APPLICATIONS,
  CONFIG_MAPS,
  CONTROLLER_REVISIONS,
  ROLLOUTS,
} from '../../../src/api/resources.js';
import { requestSync, type SyncRequest } from '../../../src/commands/operation-commands.js';
import { previewPromotion, requestPromotion } from '../../../src/commands/promote.js';
import { approve } from '../../../src/commands/set-commands.js';
import { DEPLOYMENTS, JOBS, WIDGETS } from '../cluster/kinds.js';
import { ALL_NAMES, type Flaw } from '../scenario.js';
import type { Wiring } from '../wiring.js';
import { inFleet, SET } from './manifests.js';
import type { World } from './world.js';

/** A command may refuse, as when there is nothing to approve, but may not crash. Returns whether it did something. */
export async function command(world: World, outcome: Promise<string>) {
  try {
    const answer = await outcome;
    world.trace?.(`  ${answer}`);
    return true;
  } catch (error) {
    if (error instanceof TypeError || error instanceof RangeError) world.violate('Exception', error.stack!);
    world.trace?.(`  refused: ${(error as Error).message}`);
    return false;
  }
}

/** What a webhook does. */
export function refresh({ home, scheduler, sets }: World) {
  const merge = { metadata: { annotations: { [SET_REFRESH]: String(scheduler.now()) } } };
  for (const { metadata } of sets) home.patch(APPLICATION_SETS, metadata, { merge });
}

export function changed({ repository }: World, folders = ALL_NAMES, flaw?: Flaw) {
  const content = { version: repository.commits.size + 1, flaw };
  return { contents: { ...repository.tip.contents, ...Object.fromEntries(folders.map((name) => [name, content])) } };
}

export function relabel(world: World, labelFor: (env: string) => string) {
  setFleet(world, Object.fromEntries(Object.entries(world.era.fleet).map(([app, env]) => [app, labelFor(env)])));
}

export function setFleet(world: World, fleet: Record<string, string>) {
  if (!world.features.gitGenerator) return world.edit({ fleet });
  world.push({ fleet });
  refresh(world);
}

export function rewire(world: World, change: Wiring) {
  const wiring = { ...world.era.wiring, ...change };
  if (!world.features.gitGenerator) return world.edit({ wiring });
  world.push({ wiring });
  refresh(world);
}

/** The `--lane` of a command that needs one. */
export function someLane(world: World) {
  const names = world.set?.status?.lanes?.map(({ name }) => name) ?? [];
  return names.length > 0 ? world.noise.pick(names) : undefined;
}

export function promote(world: World, lane: string | undefined, step: string) {
  const previewed = previewPromotion(world.commands, SET, { lane, step });
  return command(
    world,
    previewed.then((preview) => requestPromotion(world.commands, preview, 'hotfix')),
  );
}

export function sync(world: World, app: string, request: SyncRequest = {}) {
  return command(
    world,
    requestSync(world.commands, app, { prune: true, ...request }).then(() => `sync of ${app} asked for`),
  );
}

/** The command has no flag for this, so it is done as with kubectl, which also leaves the last result in place. */
export function syncWithoutHooks(world: World, app: string) {
  const application = world.application(app);
  if (!application || application.operation || application.metadata.deletionTimestamp) return;
  const operation = { sync: { prune: true, syncStrategy: { apply: {} } }, initiatedBy: { username: 'operator' } };
  world.home.patch(APPLICATIONS, inFleet(app), { merge: { operation } });
}

export async function approveWaiting(world: World) {
  for (const {
    set: { metadata, status },
  } of world.sets.flatMap((set) => world.lanesOf(set))) {
    for (const { name, rollout } of status?.steps?.filter(({ reason }) => reason === 'AwaitingApproval') ?? [])
      await command(world, approve(world.commands, metadata.name, { step: name, rollout }));
  }
}

/** Rebuilds the home cluster as a backup tool does: the same objects, with new UIDs and without status or owners. */
export function restoreFromBackup(world: World) {
  const { home } = world;
  const kinds = [APPLICATION_SETS, ROLLOUTS, APPLICATIONS, CONTROLLER_REVISIONS, DEPLOYMENTS, CONFIG_MAPS, WIDGETS];
  const backup = kinds.flatMap((resource) => home.all(resource).map((object) => ({ resource, object })));
  world.crash(5000);
  world.restoredAt = world.scheduler.now();
  // Backups leave out Jobs that have run, and what is being deleted.
  for (const job of home.all(JOBS)) home.lose(JOBS, job);
  for (const { resource, object } of backup) home.lose(resource, object);
  for (const { resource, object } of backup.filter(({ object }) => !object.metadata.deletionTimestamp)) {
    const { name, namespace, labels, annotations, finalizers } = object.metadata;
    const copy: Manifest = {
      ...object,
      metadata: { name, namespace, labels, annotations, finalizers },
      status: undefined,
    };
    home.create(resource, copy, { fieldManager: 'backup' });
  }
}

import { isAutomated, type Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { isComparedToSpec, isInSync, mayHealthLag, sameSources } from '../../api/application-state.js';
import { AWAITING_DEPENDENCY } from '../../api/application-status.js';
import type { Prerequisite, Target } from '../../api/plan.js';
import { comesAfter, type Pin, type Rollout } from '../../api/rollout.js';
import { revisionsOf } from '../../api/source.js';
import { ticketOf, type Ticket } from '../../api/ticket.js';
import { sameJson } from '../../lib/json.js';
import type { AppAssessment } from '../application/assessment.js';
import { refKey } from '../desired.js';
import { isRollback, type History } from '../history/history.js';
import type { Dependency, PipelineView } from '../pipeline.js';
import { prospectOf, type Outlook } from './outlook.js';

/** Why one dependency keeps its dependant from starting. */
export interface Obstacle {
  outlook: Outlook;
  message: string;
  /** Both are to look again: they are at different commits, or the dependency's health may be older than its sync. */
  unseen?: boolean;
  dependency: string;
}

export interface Dependant {
  /** Absent for one that the engine syncs by itself. */
  pipeline?: Pick<PipelineView, 'snapshot' | 'lane'>;
  step: string;
  /** Present after a promotion: the steps that it bypasses. */
  bypassed?: string[];
  prerequisites?: Prerequisite[];
  /** Those of the Rollout that it is to get. */
  pins?: Pin[];
  /** The sources have a newer target for it than the one that it is to get. */
  outdated: boolean;
}

const GRAVEST_FIRST: Outlook[] = ['stuck', 'queued', 'coming'];

export function gravestOf(obstacles: Obstacle[]): Obstacle | undefined {
  return GRAVEST_FIRST.flatMap((outlook) => obstacles.find((one) => one.outlook === outlook) ?? [])[0];
}

export type Hindrance = Omit<Obstacle, 'message' | 'dependency'> & { what: string };

const hindrance = (outlook: Outlook, what: string): Hindrance => ({ outlook, what });

function awaiting(what: string, dependency: Dependency): Hindrance {
  const { outlook, why } = prospectOf(dependency);
  return hindrance(outlook, `${what}: ${why}`);
}

const healthOf = ({ status }: Application): string => status?.health?.status ?? 'not yet assessed';

/** A dependency that has a ticket is Healthy when its ticket says so, and its engine agrees. */
export function ticketHindrance(live: Application, { outcome, relapse, kind }: Ticket): Hindrance | undefined {
  if (!outcome) return hindrance('coming', kind === 'manual' ? 'waits for a person to sync it' : 'is in flight');
  if (outcome.state === 'Skipped') return hindrance('queued', 'is held or was skipped');
  if (outcome.state === 'Failed' || relapse)
    return hindrance('stuck', `has failed (${relapse?.reason ?? outcome.reason})`);
  if (live.operation) return hindrance('coming', 'is syncing');
  return healthOf(live) === 'Healthy' ? undefined : hindrance('stuck', `is ${healthOf(live)}`);
}

/** A change that it has been compared with and not synced to. Drift from what it was synced to is none. */
function hasUnsyncedChange(live: Application): boolean {
  const { sync, history } = live.status ?? {};
  const last = history?.at(-1);
  return !isInSync(live) && !(last && sameJson(revisionsOf(last), revisionsOf(sync)) && sameSources(live, last));
}

function unsyncedHindrance({ spec, status = {} }: Application): Hindrance {
  const { operationState, conditions = [] } = status;
  const has = (type: string): boolean => conditions.some((condition) => condition.type === type);
  if (has(AWAITING_DEPENDENCY)) return hindrance('queued', 'waits for a dependency of its own');
  const failed =
    /Failed|Error/.test(operationState?.phase ?? '') &&
    sameJson(revisionsOf(operationState?.syncResult), revisionsOf(status.sync));
  if (failed || status.sync?.status === 'Unknown' || conditions.some(({ type }) => type.endsWith('Error')))
    return hindrance('stuck', 'cannot be synced');
  return hindrance('coming', isAutomated(spec) ? 'is about to sync' : 'waits for a person to sync it');
}

/** A dependency that follows its branch by itself must have seen the dependant's commit, and be in sync with it. */
export function statusHindrance(
  live: Application,
  wanted: Pick<Target, 'revisions'> | undefined,
): Hindrance | undefined {
  if (live.operation) return hindrance('coming', 'is syncing');
  if (!isComparedToSpec(live)) return hindrance('stuck', 'has not been compared with its sources');
  if (hasUnsyncedChange(live)) return unsyncedHindrance(live);
  if (healthOf(live) !== 'Healthy') return hindrance('stuck', `is ${healthOf(live)}`);
  if (mayHealthLag(live)) return { ...hindrance('stuck', 'has not been refreshed since its sync'), unseen: true };
  const seen = !wanted || sameJson(wanted.revisions, revisionsOf(live.status?.sync));
  return seen ? undefined : { ...hindrance('stuck', 'has not looked at the same commit yet'), unseen: true };
}

/** What a set's status says of its application, for a dependant that is about to be synced to `tips`, by `refKey`. */
export function setHindrance(
  { metadata, status = {} }: ApplicationSet,
  name: string,
  tips: ReadonlyMap<string, string | undefined>,
): Hindrance | undefined {
  const { sources = [], applicationStatus = [], conditions = [], observedGeneration } = status;
  const isBehind = (pin: Pin): boolean => {
    const tip = tips.get(refKey(pin));
    return tip !== undefined && tip !== pin.revision && !comesAfter(pin, tip);
  };
  if (observedGeneration !== metadata.generation || sources.some(isBehind))
    return {
      ...hindrance('stuck', `is of set ${metadata.name}, which has not looked at the same commit yet`),
      unseen: true,
    };
  // Status lists the Healthy last, so it tells of those that it has no room for only if it has reached them.
  const listed = applicationStatus.find(({ application }) => application === name) ?? applicationStatus.at(-1);
  if (listed?.status === 'Healthy') return undefined;
  const stalled = conditions.some((one) => one.type === 'Stalled' && one.status === 'True');
  return hindrance(
    stalled ? 'stuck' : 'coming',
    `has a change that goes first: set ${metadata.name} ${stalled ? 'is stalled' : 'is rolling it out'}`,
  );
}

/**
 * Another set may plan an older commit later, so the number of its Rollout does not show that a ticket is newer.
 * A pin lists only so many ancestors, and a commit that is not known to be newer counts as older.
 */
function mayBeOlder({ revisions }: Ticket, { spec }: Rollout, pins: Pin[] = []): boolean {
  return pins.some((pin) => {
    const theirs = spec.pins?.find((one) => refKey(one) === refKey(pin)) ?? pin;
    const seen = theirs.revision === pin.revision || comesAfter(theirs, pin.revision);
    return !seen || revisions.some((revision) => comesAfter(pin, revision));
  });
}

/** Whether a ticket is for the change that was needed, or for a later one. A rollback or a revert is neither. */
function meets(
  { digest, after, ran }: Prerequisite,
  ticket: Ticket,
  history: History | undefined,
  pins?: Pin[],
): boolean {
  const rollout = history?.numbered(ticket.rollout);
  return (
    ticket.digest === digest ||
    (rollout !== undefined &&
      !isRollback(rollout) &&
      ticket.rollout > after &&
      ticket.digest !== ran &&
      !mayBeOlder(ticket, rollout, pins))
  );
}

/** Whether a dependency that has passed has the change that came with its dependant's. */
function prerequisiteHindrance(
  dependency: Dependency,
  ticket: Ticket | undefined,
  dependant: Dependant,
): Hindrance | undefined {
  const { name, set, wanted: { target, leaves } = {} } = dependency;
  const needed = dependant.prerequisites?.find((one) => one.name === name);
  if (!needed || dependant.bypassed || (ticket && meets(needed, ticket, set?.pipeline?.history, dependant.pins)))
    return undefined;
  if (leaves !== 'yes' && (!ticket || ticket.digest !== target?.digest))
    return awaiting('has a change that goes first', dependency);
  // The sources now ask for no change of the dependency. That speaks only for what they ask of the dependant now.
  return dependant.outdated ? hindrance('queued', 'no longer has the change that came with this one') : undefined;
}

/** Its assessment, if it is in the dependant's own lane. */
function inSameLane({ name, set }: Dependency, { pipeline }: Dependant): AppAssessment | undefined {
  const theirs = set?.pipeline;
  const same =
    theirs?.snapshot.set.metadata.uid === pipeline?.snapshot.set.metadata.uid && theirs?.lane === pipeline?.lane;
  return same ? theirs?.apps.get(name) : undefined;
}

/** A set without steps has a new spec for it. */
function isUnwritten({ name, set, wanted }: Dependency, live: Application): boolean {
  const app = set?.pipeline?.apps.get(name);
  if (app?.write || app?.flags.includes('awaitingDependency')) return true;
  return set !== undefined && wanted?.target !== undefined && !sameSources(live, wanted.target.spec);
}

/** What a dependency says by itself, whichever lane it is in. */
function ownHindrance(dependency: Dependency, dependant: Dependant): Hindrance | undefined {
  const { live, set, wanted } = dependency;
  if (!live) return awaiting('does not exist', dependency);
  if (live.metadata.deletionTimestamp) return hindrance('stuck', 'is being deleted');
  if (!set?.rolling)
    return isUnwritten(dependency, live)
      ? awaiting('has a change that goes first', dependency)
      : statusHindrance(live, wanted?.target);
  const ticket = ticketOf(live);
  const found = ticket ? ticketHindrance(live, ticket) : statusHindrance(live, undefined);
  return found ? orMended(found, dependency) : prerequisiteHindrance(dependency, ticket, dependant);
}

function hindranceOf(dependency: Dependency, dependant: Dependant): Hindrance | undefined {
  const peer = inSameLane(dependency, dependant);
  if (peer && dependant.bypassed?.includes(peer.step)) return undefined;
  if (peer?.step !== dependant.step) return ownHindrance(dependency, dependant);
  // The dependant's own failure halts the step, and must not keep the dependency from its next try.
  if (peer.request) return hindrance('coming', 'goes first');
  return peer.flags.includes('awaitingDependency')
    ? awaiting('goes first', dependency)
    : ownHindrance(dependency, dependant);
}

/** One that is not well, and that its set is about to give a new target or another try, is moving. */
function orMended(found: Hindrance, dependency: Dependency): Hindrance {
  const waits = dependency.set?.pipeline?.apps.get(dependency.name)?.state === 'Waiting';
  return waits ? awaiting(found.what, dependency) : found;
}

export const asObstacle = (name: string, { what, ...rest }: Hindrance): Obstacle => ({
  ...rest,
  dependency: name,
  message: `its dependency ${name} ${what}`,
});

/** Undefined if the dependency is Healthy, is not in flight, and has every change that must come before the dependant's. */
export function obstacleOf(dependency: Dependency, dependant: Dependant): Obstacle | undefined {
  const found = hindranceOf(dependency, dependant);
  return found && asObstacle(dependency.name, found);
}

/** All that `obstacleOf` reads of a dependency. Its dependants are assessed again when this differs. */
export function fingerprintOf(dependency: Dependency): string {
  const { name, live, set: { rolling, pipeline } = {} } = dependency;
  const { digest, rollout } = (live && ticketOf(live)) ?? {};
  const { step, request } = pipeline?.apps.get(name) ?? {};
  const runs = rolling ? [digest, rollout] : [live?.spec, revisionsOf(live?.status?.sync)];
  const found = ownHindrance(dependency, { step: '', outdated: false });
  return JSON.stringify([found, prospectOf(dependency), runs, pipeline?.lane, step, request !== undefined]);
}

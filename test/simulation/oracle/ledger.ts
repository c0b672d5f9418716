import { gunzipSync } from 'node:zlib';
import { HOLD, OPERATION_ID, TICKET } from '../../../src/api/annotations.js';
import type { Application } from '../../../src/api/application.js';
import type { Operation } from '../../../src/api/application-spec.js';
import type { KubeObject } from '../../../src/api/object.js';
import type { StoredPlan } from '../../../src/api/plan.js';
import { CONTROLLER_REVISIONS } from '../../../src/api/resources.js';
import type { Rollout } from '../../../src/api/rollout.js';
import type { Ticket } from '../../../src/api/ticket.js';
import { DEPLOYMENTS } from '../cluster/kinds.js';
import { MAX_SKEW, NAMES } from '../scenario.js';
import { MINUTE } from '../scheduler.js';
import { inApps, inFleet, releaseOf } from '../world/manifests.js';
import { POLL } from '../world/replica.js';
import { imageOf, isUp } from '../world/workloads.js';
import type { World } from '../world/world.js';

/** How long a controller may act on a limit or a hold that people have changed: a lost event is found by the next poll. */
export const STALE = POLL + 3 * MINUTE;

const tickets = new WeakMap<object, Ticket | undefined>();

export function ticketOn(application: KubeObject | undefined): Ticket | undefined {
  const annotations = application?.metadata.annotations;
  if (!annotations?.[TICKET]) return undefined;
  if (!tickets.has(annotations)) tickets.set(annotations, JSON.parse(annotations[TICKET]));
  return tickets.get(annotations);
}

export const operationIdIn = (operation: Operation | undefined) =>
  operation?.info?.find(({ name }) => name === OPERATION_ID)?.value;

/** What has truly happened to one application, across the Applications that have borne its name. */
export class Dossier {
  /** Releases that a ticket has brought in order. */
  readonly ticketed = new Set<string>();
  /** Releases that a person has asked for, and so is answerable for. */
  readonly asked = new Set<string>();
  /** Releases that some operation was to apply without hooks. */
  readonly hookless = new Set<string>();
  /** `<hook> <release>` for each hook that has succeeded, and `up <release>` for each Deployment that was available. */
  readonly facts = new Set<string>();
  /** The same, since the last ticket. Hooks count only if they were also created since. */
  sinceTicket = { facts: new Set<string>(), jobs: new Set<string>() };
  /** Releases that have met every condition of a pass after a ticket. */
  readonly proven = new Set<string>();
  /** The last operation, with how often it has created each hook. */
  operation?: { release?: string; at: number; attempts: number; hooks: Map<string, number> };
  /** `<UID> <operation ID>`. */
  readonly started = new Set<string>();
  heldUntil = -Infinity;
  /** When a person last pointed its spec at the branch. */
  unpinnedAt = Infinity;
  /** When an Application of this name was last seen being deleted. */
  leavingAt = -Infinity;
  /** When the controller last deleted one. */
  deletedAt = -Infinity;
}

export interface Planned {
  step?: string;
  release?: string;
  frozen: boolean;
  joined?: { rollout: number; digest: string };
}

/** What a Rollout's spec declares. Its status is never read. */
export interface Declared {
  createdAt: number;
  promotedAt?: number;
  spec: Rollout['spec'];
  commit?: string;
  complete: boolean;
  apps: Map<string, Planned>;
  /** The step that each leaver has left. */
  leavers: Map<string, string | undefined>;
}

/** The oracle's own record of a run, kept from the changes that reached the clusters. */
export class Ledger {
  readonly apps = Object.fromEntries(NAMES.map((name) => [name, new Dossier()]));
  readonly rollouts = new Map<number, Declared>();

  constructor(readonly world: World) {}

  /** The eras that a controller may have believed in at some moment from `time` on. */
  erasSince(time: number) {
    return this.world.eras.filter(({ until }) => until >= time);
  }

  /** The newest Rollout whose plan has an application, be it as a leaver. */
  homeOf(app: string) {
    const newest = new Map([...this.rollouts.values()].map((rollout) => [rollout.spec.lane, rollout]));
    return [...newest.values()]
      .sort((a, b) => b.spec.number - a.spec.number)
      .find(({ apps, leavers }) => apps.has(app) || leavers.has(app));
  }

  stepSince(time: number, name: string) {
    return this.erasSince(time).flatMap(({ intent }) => intent.steps.filter((step) => step.name === name));
  }

  /** The release that an application's Deployment runs and has available, if any. */
  running(app: string) {
    const deployment = this.world.destination.get(DEPLOYMENTS, inApps(app));
    return isUp(deployment) ? imageOf(deployment!) : undefined;
  }

  /** What a pass of this release needs. */
  conditionsOf(release: string) {
    const { preSync, postSync } = this.world.features;
    return [preSync && 'presync', 'up', postSync && 'postsync'].flatMap((fact) => (fact ? `${fact} ${release}` : []));
  }

  noteFact(app: string, fact: string, release: string, sinceTicket = true) {
    const dossier = this.apps[app];
    dossier.facts.add(`${fact} ${release}`);
    if (sinceTicket) dossier.sinceTicket.facts.add(`${fact} ${release}`);
    if (this.conditionsOf(release).every((needed) => dossier.sinceTicket.facts.has(needed)))
      dossier.proven.add(release);
  }

  noteTicket(app: string) {
    this.apps[app].sinceTicket = { facts: new Set(), jobs: new Set() };
    const release = this.running(app);
    if (release) this.noteFact(app, 'up', release);
  }

  noteHold(app: string, before: Application | undefined, after: Application | undefined) {
    const [was, is] = [before, after].map((application) => application?.metadata.annotations?.[HOLD]);
    if (was === is) return;
    const until = is === undefined ? undefined : JSON.parse(is).until;
    const now = this.world.scheduler.now();
    this.apps[app].heldUntil = is === undefined ? now : until ? Date.parse(until) + MAX_SKEW : Infinity;
  }

  /** Returns undefined if a chunk of the plan is missing. */
  noteRollout(rollout: Rollout) {
    const { spec } = rollout;
    const known = this.rollouts.get(spec.number);
    const declared = known ? Object.assign(known, { spec }) : declaredBy(this.world, rollout);
    if (declared && spec.promotions) declared.promotedAt ??= this.world.scheduler.now();
    if (declared) this.rollouts.set(spec.number, declared);
    return declared;
  }
}

/** Undefined if a chunk of the plan is missing. */
export function declaredBy({ home, repository, scheduler }: World, { spec }: Rollout): Declared | undefined {
  const chunks = (spec.plan.chunks ?? []).map((name) => home.get(CONTROLLER_REVISIONS, inFleet(name))?.data?.['gzip']);
  if (chunks.includes(undefined)) return undefined;
  const text =
    spec.plan.inline ?? gunzipSync(Buffer.concat(chunks.map((chunk) => Buffer.from(chunk, 'base64')))).toString();
  const { applications, complete, pins, leavers = [] }: StoredPlan = JSON.parse(text);
  const apps = new Map(
    applications.map(({ metadata, step, target, frozen, joined }) => [
      metadata.name,
      { step, release: target && releaseOf(repository, target.spec, target.revisions[0]), frozen: !!frozen, joined },
    ]),
  );
  const steps = new Map(leavers.map(({ name, former }) => [name, former?.step]));
  return { createdAt: scheduler.now(), spec, commit: pins[0]?.revision, complete, apps, leavers: steps };
}

import { HOLD, PAUSED, PAUSES } from '../../../src/api/annotations.js';
import type { Manifest } from '../../../src/api/object.js';
import type { Rollout } from '../../../src/api/rollout.js';
import type { Change } from '../cluster/server.js';
import { ALL_NAMES, MAX_SKEW, type Step } from '../scenario.js';
import { SECOND } from '../scheduler.js';
import { inputsOf, setOf, stampOf } from '../world/manifests.js';
import { hasPods, imageOf, isUp } from '../world/workloads.js';
import { viewOf, type Era, type World } from '../world/world.js';
import { declaredBy, STALE, type Declared } from './ledger.js';

/** How long a controller that suffers no fault takes to hear of anything. */
export const PROMPT = 10 * SECOND;

export interface Span {
  from: number;
  until: number;
}

/** What a person can see of one application. */
export class Sightings {
  /** The releases that it has been sent, or has run. */
  readonly had = new Set<string>();
  /** The last release that the controller started on it, and when. */
  last?: { release: string; at: number };
  /** The release before that. */
  previous?: string;
  /** By input: the steps that it was in when the controller sent it that. */
  readonly tried = new Map<string, string>();
  /** The inputs that it has run with its pods available, and those of them that a check has passed on. */
  readonly healthy = new Set<string>();
  readonly checked = new Set<string>();
  /** When a person last held it, let it go, skipped it or deleted it. Infinity while it is held. */
  meddledAt = -Infinity;
  createdAt = -Infinity;
  /** While its image is one that somebody has put in by hand: since when, and in place of which release. */
  edited?: { at: number; release: string };
  /** Until when its Application was last there, Healthy and without an operation. Infinity while it is. */
  readyUntil = -Infinity;
  /** Since when it has had its pods available. */
  upSince?: number;
  /** The times that it lost all its pods after running well, since the controller last synced it. */
  outages: (Span & { release: string })[] = [];
}

/**
 * A record of a run from the user's side: what reached the clusters, and what people did. Of a Rollout it knows only what
 * a person who approves it is shown. It reads no ticket and no status.
 */
export class Witness {
  readonly apps = Object.fromEntries(ALL_NAMES.map((name) => [name, new Sightings()]));
  /** By name. */
  readonly rollouts = new Map<string, Declared>();
  /** Of the first set. Nobody pauses the second. */
  readonly pauses: Span[] = [];
  /** Those that expire, each of one lane or of the whole set. */
  readonly timedPauses: (Span & { lane?: string })[] = [];
  retriedAt = -Infinity;

  constructor(readonly world: World) {
    world.sampleListeners.add((app, image) => {
      const { checked, edited } = this.apps[app];
      // A sample cannot be told from one of the release, until the controller has heard of the edit.
      const unheard = edited && (edited.at >= this.horizon || world.faults.lostWorkloadEvents);
      for (const input of inputsOf(world.features, app, unheard ? edited.release : image)) checked.add(input);
    });
  }

  get now() {
    return this.world.scheduler.now();
  }

  get isCalm() {
    return this.world.faults.blindUntil + STALE < this.now;
  }

  /** What people did before this time, the controller must know of when it sends the present request. */
  get horizon() {
    return (this.world.origin?.sentAt ?? this.now) - (this.isCalm ? PROMPT : STALE);
  }

  /** How an application's set has been from some time on, or from the horizon if that is earlier. */
  viewsSince(time: number, app: string) {
    const since = Math.min(time, this.horizon);
    return this.world.eras.filter(({ until }) => until >= since).map((era) => viewOf(era, setOf(app)));
  }

  #stepsSince(time: number, app: string) {
    const views = this.viewsSince(time, app);
    return new Set(
      views.map(({ steps, fleet }) => steps.find(({ name }) => name === fleet[app]?.replace('~', ''))?.name),
    );
  }

  /** The step that an application has been in from some time on, if that was always the same. */
  stepSince(time: number, app: string) {
    const [step, ...others] = this.#stepsSince(time, app);
    return others.length === 0 ? step : undefined;
  }

  /** The step that the controller must have in mind when it starts an application, if there can be only one. */
  stepOf(app: string) {
    const [step, ...others] = [...this.#stepsSince(Infinity, app)].filter(Boolean);
    return others.length === 0 ? step : undefined;
  }

  /** Whether a step of an application's set has existed and been so from some time on. */
  always(time: number, app: string, step: string, holds: (step: Step) => unknown) {
    return this.viewsSince(time, app).every(({ steps }) => steps.some((one) => one.name === step && holds(one)));
  }

  /** The steps that have come before one from some time on. */
  stepsBefore(time: number, app: string, step: string) {
    const lists = this.viewsSince(time, app).map(({ steps }) => steps.map(({ name }) => name));
    return lists[0].filter((name) =>
      lists.every((list) => list.includes(name) && list.indexOf(name) < list.indexOf(step)),
    );
  }

  /** When an input first stood in Git, or in the set. */
  appearance(app: string, input: string) {
    const has = (era: Era) =>
      inputsOf(this.world.features, app, viewOf(era, setOf(app)).releaseFor(app)).includes(input);
    return this.world.eras.find(has)?.from ?? -Infinity;
  }

  rolloutsOf(app: string) {
    return [...this.rollouts.values()].filter(({ spec }) => spec.set === setOf(app));
  }

  /** Whether a person has promoted to a step what stood in Git at some time, or anything later. */
  isPromoted(app: string, step: string, since: number) {
    return this.rolloutsOf(app).some(
      ({ spec, createdAt }) => createdAt >= since && spec.promotions?.some((one) => one.step === step),
    );
  }

  /** Whether two applications have been in one lane from some time on. */
  shareLane(time: number, app: string, other: string) {
    return this.viewsSince(time, app).every(({ laneOf }) => laneOf(app) === laneOf(other));
  }

  /** Whether they were in one lane when a change came. Parting them later passes no gate, unless it is by turning lanes on. */
  sharedLaneAt(time: number, app: string, other: string) {
    const around = this.world.eras.filter(
      ({ from, until }) => until >= Math.min(time, this.horizon) - STALE && from <= time,
    );
    const together = around
      .map((era) => viewOf(era, setOf(app)))
      .every(({ laneOf, fleet }) => laneOf(app) === laneOf(other) && app in fleet && other in fleet);
    const views = this.viewsSince(time - STALE, app);
    const planned = this.rolloutsOf(app).some(
      ({ apps, createdAt }) => createdAt < time && apps.has(app) && apps.has(other),
    );
    return this.shareLane(time - STALE, app, other) || (together && planned && views.every(({ lanes }) => lanes));
  }

  isRolledBackTo(app: string, release: string) {
    return this.rolloutsOf(app).some(({ spec, apps }) => spec.restores && apps.get(app)?.release === release);
  }

  see({ resource: { kind }, before, after }: Change) {
    const { name, annotations } = (after ?? before)!.metadata;
    const toggled = (key: string) => before?.metadata.annotations?.[key] !== after?.metadata.annotations?.[key];
    if (kind === 'Rollout' && after) this.#seeRollout(before as never, after as never);
    if (kind === 'Deployment') this.#seeDeployment(before, after);
    if (kind === 'ApplicationSet' && toggled(PAUSED)) {
      if (this.pauses.at(-1)?.until === Infinity) this.pauses.at(-1)!.until = this.now;
      if (after && annotations?.[PAUSED]) this.pauses.push({ from: this.now, until: Infinity });
    }
    if (kind === 'ApplicationSet' && toggled(PAUSES)) this.#seePauses(after);
    if (kind !== 'Application') return;
    const seen = this.apps[name];
    const isReady =
      after?.status?.['health']?.status === 'Healthy' && !after.operation && !after.metadata.deletionTimestamp;
    seen.readyUntil = isReady ? Infinity : Math.min(seen.readyUntil, this.now);
    if (!before) seen.createdAt = this.now;
    const deleted = !this.world.origin && (!after || after.metadata.deletionTimestamp);
    if (toggled(HOLD) || deleted) seen.meddledAt = after && annotations?.[HOLD] ? Infinity : this.now;
  }

  /** The controller has started an operation. */
  noteStart(app: string, release: string) {
    const seen = this.apps[app];
    const step = this.stepOf(app);
    for (const input of step ? inputsOf(this.world.features, app, release) : []) seen.tried.set(input, step!);
    seen.had.add(release);
    seen.previous = seen.last?.release;
    seen.last = { release, at: this.now };
    seen.outages = [];
  }

  #seePauses(set: Manifest | undefined) {
    const listed = JSON.parse(set?.metadata.annotations?.[PAUSES] ?? '{}').pauses ?? [];
    for (const pause of this.timedPauses) pause.until = Math.min(pause.until, this.now);
    const early = this.world.features.skew ? MAX_SKEW : 0;
    for (const { lane, until } of listed)
      this.timedPauses.push({ lane, from: this.now, until: Date.parse(until) - early - 1 });
  }

  #seeRollout(before: Rollout | undefined, after: Rollout) {
    if (before?.spec === after.spec) return;
    const known = this.rollouts.get(after.metadata.name);
    const declared = known ? Object.assign(known, { spec: after.spec }) : declaredBy(this.world, after);
    if (declared) this.rollouts.set(after.metadata.name, declared);
    if (before && before.spec.retries !== after.spec.retries) this.retriedAt = this.now;
    for (const { application } of after.spec.skips ?? []) this.apps[application].meddledAt = Infinity;
  }

  #seeDeployment(before: Manifest | undefined, after: Manifest | undefined) {
    const app = stampOf((after ?? before)!).app!;
    const seen = this.apps[app];
    const outage = seen.outages.at(-1);
    if (after) seen.had.add(imageOf(after));
    const { release } = stampOf((after ?? before)!);
    seen.edited =
      after && imageOf(after) !== release ? (seen.edited ?? { at: this.now, release: release! }) : undefined;
    if (isUp(after)) {
      for (const input of inputsOf(this.world.features, app, imageOf(after!))) seen.healthy.add(input);
      seen.upSince ??= this.now;
    }
    if (hasPods(after)) {
      if (outage?.until === Infinity) outage.until = this.now;
    } else if (hasPods(before)) {
      const idle = !this.world.application(app)?.operation && (seen.last?.at ?? Infinity) + 2 * PROMPT < this.now;
      const ranWell = outage !== undefined || (idle && (seen.upSince ?? Infinity) + PROMPT < this.now);
      if (ranWell) seen.outages.push({ from: this.now, until: Infinity, release: imageOf(before!) });
    }
    if (!isUp(after)) seen.upSince = undefined;
  }
}

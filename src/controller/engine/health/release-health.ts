/** Gathers what `sync/health/release.ts` needs to judge live objects: notes, manifests, ancestors and storage classes. */
import type { Manifest } from '../../../api/object.js';
import { EVENTS, STORAGE_CLASSES } from '../../../api/resources.js';
import { unlessForbidden } from '../../../kube/api.js';
import { countsForHealth } from '../../../sync/health/availability.js';
import { isChild } from '../../../sync/health/children.js';
import { OWN_RULES, ownRuling, rulingOn, type Health, type Ruling } from '../../../sync/health/health.js';
import type { HealthNote } from '../../../sync/health/notes.js';
import { classOfUnusedClaim, followedBy, noteHolds, releaseHealth, UNCLAIMED } from '../../../sync/health/release.js';
import type { ClusterReconcile } from '../context.js';
import { ancestorsOf } from './ancestors.js';

const WAITS_FOR_CONSUMER = 'WaitForFirstConsumer';

export interface HealthSubject {
  id: string;
  live: Manifest;
  /** Absent for a leftover and for a hook. */
  manifest?: Manifest;
}

/** `health` is undefined for an object that has none, or that does not count. */
export type HealthOutcome<H extends Health = Health> = { health?: H; warning?: string };

/** What several objects of one reconcile may need, asked for at most once. */
interface Lookups {
  ancestors?: Promise<Set<string | undefined>>;
  classes: Map<string, Promise<boolean>>;
}

/** How long a note may stand. The kubelet tries a container again within five minutes, and so do most operators. */
function lifetimeOf({ kind }: HealthNote, live: Manifest, patience: number): number {
  if (kind === 'unreported') return patience + (followedBy(live)?.interval ?? 0);
  return kind === 'earlierFailure' ? 11 * patience : Infinity;
}

/** The object's note, unless it is outdated or its time is up. */
function currentNote(reconcile: ClusterReconcile, { id, live }: HealthSubject): HealthNote | undefined {
  const { appState, clock, timings } = reconcile;
  const note = appState.notes.get(id);
  if (!note) return undefined;
  const since = appState.notedAt.get(note) ?? clock.now();
  appState.notedAt.set(note, since);
  const left = noteHolds(note, live) ? since + lifetimeOf(note, live, timings.degradedAfter) - clock.now() : 0;
  if (left <= 0) appState.notes.set(id, undefined);
  else if (left < Infinity) reconcile.requeueAfter(left);
  return left > 0 ? note : undefined;
}

/** A manifest has no status, so if it is Suspended by itself, that is what it declares. */
async function declaresIdle({ healthRules }: ClusterReconcile, manifest: Manifest | undefined): Promise<boolean> {
  if (!manifest) return false;
  const rulings = [ownRuling(manifest), await rulingOn(manifest, healthRules)];
  return rulings.some(({ health }) => health?.status === 'Suspended');
}

/** Where the right to read a StorageClass is lacking, the Events of one of its claims tell. */
async function waitsForConsumer(
  { clusterCache: { api } }: ClusterReconcile,
  name: string,
  { metadata }: Manifest,
): Promise<boolean> {
  const storageClass = await api.get<Manifest>(STORAGE_CLASSES, { name }).catch(unlessForbidden);
  if (storageClass) return storageClass['volumeBindingMode'] === WAITS_FOR_CONSUMER;
  const fieldSelector = `involvedObject.uid=${metadata.uid},reason=${WAITS_FOR_CONSUMER}`;
  const events = await api.list(EVENTS, { namespace: metadata.namespace, fieldSelector }).catch(unlessForbidden);
  return Boolean(events?.items.length);
}

async function ruled(
  reconcile: ClusterReconcile,
  live: Manifest,
  hook: boolean,
  { classes }: Lookups,
): Promise<Ruling> {
  const ruling = await rulingOn(live, reconcile.healthRules, hook);
  // A rule that ran out of time may do better later, and no event will say so.
  if (ruling.health?.status === 'Unknown') reconcile.requeueAfter(2 * reconcile.timings.degradedAfter);
  const name = ruling.rule === OWN_RULES.kind ? classOfUnusedClaim(live) : undefined;
  if (name === undefined) return ruling;
  const lookup = classes.get(name) ?? waitsForConsumer(reconcile, name, live);
  classes.set(name, lookup);
  if (await lookup) return { ...ruling, health: UNCLAIMED };
  // No change to the claim will say when its class, or the Event, has come.
  reconcile.requeueAfter(reconcile.timings.degradedAfter / 6);
  return ruling;
}

async function assessObject(
  reconcile: ClusterReconcile,
  subject: HealthSubject,
  hook: boolean,
  lookups: Lookups,
): Promise<HealthOutcome> {
  const { live, manifest } = subject;
  const note = currentNote(reconcile, subject);
  if (!hook && !countsForHealth(live)) return {};
  const { health, warning } = await ruled(reconcile, live, hook, lookups);
  const declaredIdle = health?.status === 'Suspended' && (await declaresIdle(reconcile, manifest));
  const result = releaseHealth(live, health, { note, declaredIdle, hook });
  if (note?.kind === 'earlierFailure' && result?.status === 'Healthy')
    reconcile.appState.notes.set(subject.id, undefined);
  if (result?.status !== 'Healthy' && isChild(live)) {
    const ancestors = await (lookups.ancestors ??= ancestorsOf(reconcile));
    if (ancestors.has(live.metadata.uid)) return {};
  }
  return { health: result, warning };
}

export async function releaseHealthOf(
  reconcile: ClusterReconcile,
  subjects: HealthSubject[],
  hook: boolean,
): Promise<HealthOutcome[]> {
  const lookups: Lookups = { classes: new Map() };
  const outcomes: HealthOutcome[] = [];
  for (const subject of subjects) outcomes.push(await assessObject(reconcile, subject, hook, lookups));
  return outcomes;
}

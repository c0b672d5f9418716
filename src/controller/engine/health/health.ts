import type { Manifest } from '../../../api/object.js';
import { PODS } from '../../../api/resources.js';
import { mapLimit } from '../../../lib/concurrency/map-limit.js';
import { compareText } from '../../../lib/json.js';
import { isListedDegraded } from '../../../sync/comparison.js';
import type { Health } from '../../../sync/health/health.js';
import { podSelectorOf, podTrouble } from '../../../sync/health/pods.js';
import { failsForGood } from '../../../sync/health/release.js';
import { idOf, refOf } from '../../../sync/identity.js';
import { PARALLEL } from '../cluster/live-objects.js';
import type { ClusterReconcile } from '../context.js';
import type { HealthHistory } from '../state.js';
import { releaseHealthOf, type HealthOutcome, type HealthSubject } from './release-health.js';

export interface TimedHealth extends Health {
  /** It is Degraded, and either cannot recover or has not for long enough. */
  lasting?: boolean;
  /** The cause is that its pods cannot pull or start. */
  stuck?: boolean;
}

const REVISION_LABELS = ['pod-template-hash', 'controller-revision-hash', 'rollouts-pod-template-hash'];

function historyOf(
  { appState, clock, timings }: ClusterReconcile,
  { metadata: { uid = '', generation } }: Manifest,
): HealthHistory {
  const known = appState.healthHistory.get(uid);
  if (known && known.generation === generation) return known;
  const history = { generation, firstSeen: clock.now(), checkAt: clock.now() + timings.degradedAfter / 15 };
  appState.healthHistory.set(uid, history);
  return history;
}

/** A Degraded that the last leader recorded has already persisted. Waiting again would only flap the status. */
function wasDegraded({ appState, store: { application } }: ClusterReconcile, live: Manifest): boolean {
  return !appState.compared && !application.operation && isListedDegraded(application, idOf(refOf(live)));
}

/** Pods of an earlier template are on their way out, and say nothing about this one. */
function newestPods(pods: Manifest[]): Manifest[] {
  const revisionOf = ({ metadata }: Manifest): string => REVISION_LABELS.map((key) => metadata.labels?.[key]).join();
  const createdAt = ({ metadata }: Manifest): string => metadata.creationTimestamp ?? '';
  const [newest] = pods.toSorted((a, b) => compareText(createdAt(b), createdAt(a)));
  const current = new Set(pods.filter((pod) => newest && createdAt(pod) === createdAt(newest)).map(revisionOf));
  return pods.filter((pod) => current.has(revisionOf(pod)));
}

function noteTrouble(history: HealthHistory, message: string | undefined, since: number): void {
  history.trouble = message === undefined ? undefined : { since: history.trouble?.since ?? since, message };
}

async function checkPods(reconcile: ClusterReconcile, live: Manifest, labelSelector: string): Promise<void> {
  const { clock, clusterCache, timings } = reconcile;
  const history = historyOf(reconcile, live);
  const known = wasDegraded(reconcile, live);
  // Trouble counts as lasting only on a fresh list of pods.
  const verdictAt = (history.trouble?.since ?? Infinity) + timings.degradedAfter;
  if (known || clock.now() >= history.checkAt) {
    // Without the right to list pods, the workload's own status still decides.
    const scope = { namespace: live.metadata.namespace, labelSelector };
    const pods = await clusterCache.api.list<Manifest>(PODS, scope).catch(() => undefined);
    const [message] = newestPods(pods?.items ?? [])
      .flatMap((pod) => podTrouble(pod) ?? [])
      .sort(compareText);
    const now = clock.now();
    if (pods) noteTrouble(history, message, known ? now - timings.degradedAfter : now);
    const pause =
      now - history.firstSeen < 4 * timings.degradedAfter ? timings.degradedAfter / 6 : timings.degradedAfter;
    history.checkAt = verdictAt > now ? Math.min(now + pause, verdictAt) : now + pause;
  }
  reconcile.requeueAfter(history.checkAt - clock.now());
}

const isPod = ({ apiVersion, kind }: Manifest): boolean => apiVersion === 'v1' && kind === 'Pod';

function updatedHistory(reconcile: ClusterReconcile, live: Manifest, { status }: Health): HealthHistory {
  const now = reconcile.clock.now();
  const history = historyOf(reconcile, live);
  if (isPod(live))
    noteTrouble(history, podTrouble(live), wasDegraded(reconcile, live) ? now - reconcile.timings.degradedAfter : now);
  history.degradedSince = status === 'Degraded' ? (history.degradedSince ?? now) : undefined;
  return history;
}

function withTime(reconcile: ClusterReconcile, { id, live }: HealthSubject, health: Health): TimedHealth {
  const { clock, timings } = reconcile;
  const now = clock.now();
  const history = updatedHistory(reconcile, live, health);
  const stuck = health.status === 'Progressing' ? history.trouble : undefined;
  const since = stuck?.since ?? history.degradedSince;
  if (since === undefined) return health;
  if (stuck && reconcile.appState.notes.get(id)?.kind === 'earlierFailure')
    return { status: 'Progressing', message: stuck.message, stuck: true };
  const wait = since + timings.degradedAfter - now;
  const lasting = wait <= 0;
  if (!lasting) reconcile.requeueAfter(wait);
  if (stuck) return { status: lasting ? 'Degraded' : 'Progressing', message: stuck.message, lasting, stuck: true };
  return { ...health, lasting: lasting || failsForGood(live) };
}

/** The health of each object, with what time and its pods add to its own status. */
export async function assessHealth(
  reconcile: ClusterReconcile,
  subjects: HealthSubject[],
  hook = false,
): Promise<HealthOutcome<TimedHealth>[]> {
  const lives = subjects.map(({ live }) => live);
  const plain = await releaseHealthOf(reconcile, subjects, hook);
  const workloads = lives.flatMap((live, index) => {
    const waits = plain[index]?.health?.status === 'Progressing' && !live.metadata.deletionTimestamp;
    const selector = waits ? podSelectorOf(live) : undefined;
    return selector === undefined ? [] : [{ live, selector }];
  });
  await mapLimit(workloads, PARALLEL, ({ live, selector }) => checkPods(reconcile, live, selector));
  return subjects.map((subject, index) => {
    const { health, warning } = plain[index] ?? {};
    if (health && health.status !== 'Healthy') return { health: withTime(reconcile, subject, health), warning };
    reconcile.appState.healthHistory.delete(subject.live.metadata.uid ?? '');
    return { health, warning };
  });
}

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
import type { ClusterPass } from '../context.js';
import { releaseHealthOf, type Outcome, type Subject } from './release-health.js';

/** What has been seen of one generation of an object that is not healthy. Times are from the engine's own clock. */
export interface Vital {
  generation?: number;
  firstSeen: number;
  /** When its pods are next listed. */
  lookAt: number;
  trouble?: { since: number; message: string };
  degradedSince?: number;
}

export interface Judged extends Health {
  /** It is Degraded, and either cannot recover or has not for long enough. */
  lasting?: boolean;
  /** The cause is that its pods cannot pull or start. */
  stuck?: boolean;
}

const REVISION_LABELS = ['pod-template-hash', 'controller-revision-hash', 'rollouts-pod-template-hash'];

function vitalOf({ memory, clock, timings }: ClusterPass, { metadata: { uid = '', generation } }: Manifest): Vital {
  const known = memory.vitals.get(uid);
  if (known && known.generation === generation) return known;
  const vital = { generation, firstSeen: clock.now(), lookAt: clock.now() + timings.patience / 15 };
  memory.vitals.set(uid, vital);
  return vital;
}

/** A Degraded that the last leader recorded has already persisted. Waiting again would only flap the status. */
function wasDegraded({ memory, application }: ClusterPass, live: Manifest): boolean {
  return !memory.compared && !application.operation && isListedDegraded(application, idOf(refOf(live)));
}

/** Pods of an earlier template are on their way out, and say nothing about this one. */
function newestPods(pods: Manifest[]): Manifest[] {
  const revisionOf = ({ metadata }: Manifest): string => REVISION_LABELS.map((key) => metadata.labels?.[key]).join();
  const createdAt = ({ metadata }: Manifest): string => metadata.creationTimestamp ?? '';
  const [newest] = pods.toSorted((a, b) => compareText(createdAt(b), createdAt(a)));
  const current = new Set(pods.filter((pod) => newest && createdAt(pod) === createdAt(newest)).map(revisionOf));
  return pods.filter((pod) => current.has(revisionOf(pod)));
}

function noteTrouble(vital: Vital, message: string | undefined, since: number): void {
  vital.trouble = message === undefined ? undefined : { since: vital.trouble?.since ?? since, message };
}

async function lookAtPods(pass: ClusterPass, live: Manifest, labelSelector: string): Promise<void> {
  const { clock, link, timings } = pass;
  const vital = vitalOf(pass, live);
  const known = wasDegraded(pass, live);
  // A verdict is given only on a fresh look.
  const verdictAt = (vital.trouble?.since ?? Infinity) + timings.patience;
  if (known || clock.now() >= vital.lookAt) {
    // Without the right to list pods, the workload's own status still decides.
    const scope = { namespace: live.metadata.namespace, labelSelector };
    const pods = await link.api.list<Manifest>(PODS, scope).catch(() => undefined);
    const [message] = newestPods(pods?.items ?? [])
      .flatMap((pod) => podTrouble(pod) ?? [])
      .sort(compareText);
    const now = clock.now();
    if (pods) noteTrouble(vital, message, known ? now - timings.patience : now);
    const pause = now - vital.firstSeen < 4 * timings.patience ? timings.patience / 6 : timings.patience;
    vital.lookAt = verdictAt > now ? Math.min(now + pause, verdictAt) : now + pause;
  }
  pass.later(vital.lookAt - clock.now());
}

const isPod = ({ apiVersion, kind }: Manifest): boolean => apiVersion === 'v1' && kind === 'Pod';

function updatedVital(pass: ClusterPass, live: Manifest, { status }: Health): Vital {
  const now = pass.clock.now();
  const vital = vitalOf(pass, live);
  if (isPod(live)) noteTrouble(vital, podTrouble(live), wasDegraded(pass, live) ? now - pass.timings.patience : now);
  vital.degradedSince = status === 'Degraded' ? (vital.degradedSince ?? now) : undefined;
  return vital;
}

function withTime(pass: ClusterPass, { id, live }: Subject, health: Health): Judged {
  const { clock, timings } = pass;
  const now = clock.now();
  const vital = updatedVital(pass, live, health);
  const stuck = health.status === 'Progressing' ? vital.trouble : undefined;
  const since = stuck?.since ?? vital.degradedSince;
  if (since === undefined) return health;
  if (stuck && pass.memory.notes.get(id)?.kind === 'earlierFailure')
    return { status: 'Progressing', message: stuck.message, stuck: true };
  const wait = since + timings.patience - now;
  const lasting = wait <= 0;
  if (!lasting) pass.later(wait);
  if (stuck) return { status: lasting ? 'Degraded' : 'Progressing', message: stuck.message, lasting, stuck: true };
  return { ...health, lasting: lasting || failsForGood(live) };
}

/** The health of each object, with what time and its pods add to its own status. */
export async function judgeHealth(pass: ClusterPass, subjects: Subject[], hook = false): Promise<Outcome<Judged>[]> {
  const lives = subjects.map(({ live }) => live);
  const plain = await releaseHealthOf(pass, subjects, hook);
  const workloads = lives.flatMap((live, index) => {
    const waits = plain[index]?.health?.status === 'Progressing' && !live.metadata.deletionTimestamp;
    const selector = waits ? podSelectorOf(live) : undefined;
    return selector === undefined ? [] : [{ live, selector }];
  });
  await mapLimit(workloads, PARALLEL, ({ live, selector }) => lookAtPods(pass, live, selector));
  return subjects.map((subject, index) => {
    const { health, warning } = plain[index] ?? {};
    if (health && health.status !== 'Healthy') return { health: withTime(pass, subject, health), warning };
    pass.memory.vitals.delete(subject.live.metadata.uid ?? '');
    return { health, warning };
  });
}

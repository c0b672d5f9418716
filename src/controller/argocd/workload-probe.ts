/** Argo CD calls an application Progressing whether it lacks one pod or all. Only its workloads can tell which. */
import type { Application } from '../../api/application.js';
import type { Manifest } from '../../api/object.js';
import type { KubeApi } from '../../kube/api.js';
import { clip, messageOf } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import { oncePer } from '../../lib/memo.js';
import { earliest } from '../../lib/time.js';
import type { Availability } from '../../rollout/application/relapse.js';
import { countsForHealth, unavailability, workloadKind } from '../../sync/health/availability.js';
import { nameOf, refFrom } from '../../sync/identity.js';
import type { SetScope } from '../set/context.js';
import type { SetState } from '../set/state.js';
import { readOnCluster } from './cluster-reads.js';

const INTERVAL = 5000;

interface Answer {
  availability: Availability;
  /** The stretch of ill health that it is about. */
  stretch: string | undefined;
}

interface Probing {
  answers: Map<string, Answer>;
  /** By server: when it was last asked. Infinity while its answers are awaited. */
  askedAt: Map<string, number>;
}

const stretchOf = ({ status }: Application): string | undefined => status?.health?.lastTransitionTime;

/** Health that is Unknown comes from a cluster that Argo CD cannot read, which says nothing about its pods. */
const isInQuestion = ({ status }: Application): boolean =>
  !['Healthy', 'Unknown', undefined].includes(status?.health?.status);

async function readAvailability(api: KubeApi, { status }: Application): Promise<Availability> {
  for (const entry of status?.resources ?? []) {
    const ref = refFrom(entry);
    const kind = workloadKind(ref);
    if (!kind || entry.hook || entry.requiresPruning) continue;
    const workload = await api.get<Manifest>({ ...kind, version: ref.version, namespaced: true }, ref);
    if (workload && !countsForHealth(workload)) continue;
    const message = workload ? unavailability(workload, ref) : `${nameOf(ref)} is missing`;
    if (message !== undefined) return { kind: 'unavailable', message };
  }
  return { kind: 'available' };
}

/** What cannot be read may well be down, and a hold that ends by itself is the smaller harm. */
function unreadable(error: unknown): Availability {
  return {
    kind: 'unavailable',
    message: clip(`it is not Healthy, and its workloads cannot be read: ${messageOf(error)}`, 300),
  };
}

const probingOf = oncePer<SetState, Probing>(() => ({ answers: new Map(), askedAt: new Map() }));

export function probedAvailability({ state }: SetScope, live: Application): Availability {
  if (!isInQuestion(live)) return { kind: 'available' };
  const answer = probingOf(state).answers.get(live.metadata.name);
  return answer && answer.stretch === stretchOf(live) ? answer.availability : { kind: 'unknown' };
}

async function probeCluster(
  { context, set, state }: SetScope,
  server: string,
  applications: Application[],
): Promise<void> {
  const { answers, askedAt } = probingOf(state);
  const note = (live: Application, availability: Availability): void => {
    answers.set(live.metadata.name, { availability, stretch: stretchOf(live) });
    state.markChanged(live.metadata.name);
  };
  askedAt.set(server, Infinity);
  await readOnCluster(context, server, applications, { read: readAvailability, unreadable, note });
  askedAt.set(server, context.clock.now());
  context.enqueue(set);
}

/** Reads, in the background, the workloads of applications that have passed and are not Healthy now. Returns when to call again. */
export function probeWorkloads(scope: SetScope): number | undefined {
  const { context, state } = scope;
  const { answers, askedAt } = probingOf(state);
  for (const name of answers.keys()) if (!state.assessmentOf(name)) answers.delete(name);
  const unhealthy = state.all('unhealthy').flatMap(({ live }) => (live && isInQuestion(live) ? [live] : []));
  const clusters = context.settings.clusters();
  let wakeAt: number | undefined;
  for (const [server, applications] of groupBy(unhealthy, ({ spec }) => clusters.identify(spec.destination))) {
    const dueAt = (askedAt.get(server) ?? -Infinity) + INTERVAL;
    if (dueAt === Infinity) continue;
    if (context.clock.now() < dueAt) wakeAt = earliest(wakeAt, dueAt);
    else void probeCluster(scope, server, applications);
  }
  return wakeAt;
}

/** Argo CD calls an application Progressing whether it lacks one pod or all. Only its workloads can tell which. */
import type { Application } from '../../api/application.js';
import type { Manifest } from '../../api/object.js';
import type { KubeApi } from '../../kube/api.js';
import { clip, messageOf } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import { earliest } from '../../rollout/application/assessment.js';
import type { Availability } from '../../rollout/application/relapse.js';
import { countsForHealth, unavailability, workloadKind } from '../../sync/health/availability.js';
import { nameOf, refFrom } from '../../sync/identity.js';
import type { SetReconcile, SetState } from '../set/state.js';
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

/** Reads the workloads of the applications that have passed and are not Healthy now, in the background. */
export class WorkloadProbe {
  readonly #sets = new WeakMap<SetState, Probing>();

  answerFor(state: SetState, live: Application): Availability {
    if (!isInQuestion(live)) return { kind: 'available' };
    const answer = this.#sets.get(state)?.answers.get(live.metadata.name);
    return answer && answer.stretch === stretchOf(live) ? answer.availability : { kind: 'unknown' };
  }

  /** Each answer brings another pass. Returns when to ask again. */
  ask(reconcile: SetReconcile): number | undefined {
    const { context, state } = reconcile;
    const ailing = state.apps.all('unhealthy').flatMap(({ live }) => (live && isInQuestion(live) ? [live] : []));
    const probing = this.#sets.get(state) ?? {
      answers: new Map<string, Answer>(),
      askedAt: new Map<string, number>(),
    };
    this.#sets.set(state, probing);
    for (const name of probing.answers.keys()) if (!state.apps.get(name)) probing.answers.delete(name);
    const clusters = context.settings.clusters();
    let wakeAt: number | undefined;
    for (const [server, applications] of groupBy(ailing, ({ spec }) => clusters.identify(spec.destination))) {
      const dueAt = (probing.askedAt.get(server) ?? -Infinity) + INTERVAL;
      if (dueAt === Infinity) continue;
      if (context.clock.now() < dueAt) wakeAt = earliest(wakeAt, dueAt);
      else void this.#probe(reconcile, probing, server, applications);
    }
    return wakeAt;
  }

  async #probe(
    { context, set, state }: SetReconcile,
    probing: Probing,
    server: string,
    applications: Application[],
  ): Promise<void> {
    const note = (live: Application, availability: Availability): void => {
      probing.answers.set(live.metadata.name, { availability, stretch: stretchOf(live) });
      state.changed.add(live.metadata.name);
    };
    probing.askedAt.set(server, Infinity);
    await readOnCluster(context, server, applications, { read: readAvailability, unreadable, note });
    probing.askedAt.set(server, context.clock.now());
    context.enqueue(set);
  }
}

/**
 * Argo CD reads a hook from its cache, which can still hold the last run's Job or Pod of that name. The sync then
 * succeeds while the new one has only begun. Nothing in the Application shows this, so the hook itself is read.
 */
import type { Application } from '../../api/application.js';
import type { HookReading } from '../../api/application-state.js';
import type { Manifest } from '../../api/object.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { clip, digestOf, messageOf } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import { HOOK_INTERVAL } from '../../rollout/application/evaluate-ticket.js';
import { readingOf, succeededHooks } from '../../sync/health/finished-hooks.js';
import type { SetReconcile, SetState } from '../set/state.js';
import { readOnCluster } from './cluster-reads.js';

interface Answer {
  reading: HookReading;
  /** The operation that it is about. */
  sync: string;
  /** When to read again. Infinity for a final answer, and while a read is under way. */
  dueAt: number;
}

interface Probing {
  answers: Map<string, Answer>;
  /** Those whose hooks a judgement has asked about since the last reads began. */
  wanted: Map<string, Application>;
}

const FINISHED: HookReading = { kind: 'finished' };
const UNREAD: HookReading = { kind: 'unfinished', message: 'confirming that its hooks have finished' };

function syncOf({ status }: Application): string {
  return digestOf([status?.operationState?.startedAt, status?.operationState?.operation]);
}

async function readHooks(api: KubeApi, live: Application): Promise<HookReading> {
  for (const { ref, plural } of succeededHooks(live)) {
    const reading = readingOf(await api.get<Manifest>({ ...ref, plural, namespaced: true }, ref), ref);
    if (reading.kind !== 'finished') return reading;
  }
  return FINISHED;
}

/** Reads the hooks of syncs that have succeeded, in the background. */
export class HookProbe {
  readonly #sets = new WeakMap<SetState, Probing>();

  #probingOf(state: SetState): Probing {
    const probing = this.#sets.get(state) ?? {
      answers: new Map<string, Answer>(),
      wanted: new Map<string, Application>(),
    };
    this.#sets.set(state, probing);
    return probing;
  }

  #answerAbout(state: SetState, live: Application): Answer | undefined {
    const answer = this.#probingOf(state).answers.get(live.metadata.name);
    return answer?.sync === syncOf(live) ? answer : undefined;
  }

  /** The newest reading. If it is missing or old, the pass's `ask` gets another. */
  answerFor({ context, state }: SetReconcile, live: Application): HookReading {
    if (succeededHooks(live).length === 0) return FINISHED;
    const answer = this.#answerAbout(state, live);
    if (!answer || answer.dueAt <= context.clock.now()) this.#probingOf(state).wanted.set(live.metadata.name, live);
    return answer?.reading ?? UNREAD;
  }

  /** The answers bring another pass. */
  ask(reconcile: SetReconcile): void {
    const { answers, wanted } = this.#probingOf(reconcile.state);
    for (const name of answers.keys()) if (!reconcile.state.apps.get(name)) answers.delete(name);
    const clusters = reconcile.context.settings.clusters();
    const byServer = groupBy([...wanted.values()], ({ spec }) => clusters.identify(spec.destination));
    for (const [name, live] of wanted) {
      const reading = this.#answerAbout(reconcile.state, live)?.reading ?? UNREAD;
      answers.set(name, { reading, sync: syncOf(live), dueAt: Infinity });
    }
    wanted.clear();
    for (const [server, applications] of byServer) void this.#probe(reconcile, server, applications);
  }

  async #probe({ context, set, state }: SetReconcile, server: string, applications: Application[]): Promise<void> {
    const { answers } = this.#probingOf(state);
    await readOnCluster(context, server, applications, {
      read: readHooks,
      unreadable(error, { metadata }): HookReading {
        if (!hasStatus(error, 403)) {
          return { kind: 'unfinished', message: clip(`its hooks cannot be read: ${messageOf(error)}`, 300) };
        }
        // To withhold the right, as `rbac.workloadRules: []` does, is how these reads are turned off.
        const fields = { set: set.metadata.name, application: metadata.name, cause: messageOf(error) };
        context.log.warn(fields, "may not read its hooks, so Argo CD's word on them stands");
        return FINISHED;
      },
      note(live, reading) {
        const dueAt = reading.kind === 'unfinished' ? context.clock.now() + HOOK_INTERVAL : Infinity;
        answers.set(live.metadata.name, { reading, sync: syncOf(live), dueAt });
        state.changed.add(live.metadata.name);
      },
    });
    context.enqueue(set);
  }
}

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
import { oncePer } from '../../lib/memo.js';
import { HOOK_INTERVAL } from '../../rollout/application/evaluate-ticket.js';
import { readingOf, succeededHooks } from '../../sync/health/finished-hooks.js';
import type { SetScope } from '../set/context.js';
import type { SetState } from '../set/state.js';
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
  /** Those whose hooks an assessment has asked about since the last reads began. */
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

const probingOf = oncePer<SetState, Probing>(() => ({ answers: new Map(), wanted: new Map() }));

function answerAbout(state: SetState, live: Application): Answer | undefined {
  const answer = probingOf(state).answers.get(live.metadata.name);
  return answer?.sync === syncOf(live) ? answer : undefined;
}

/** The newest reading. If it is missing or old, `probeHooks` gets another. */
export function probedHooks({ context, state }: SetScope, live: Application): HookReading {
  if (succeededHooks(live).length === 0) return FINISHED;
  const answer = answerAbout(state, live);
  if (!answer || answer.dueAt <= context.clock.now()) probingOf(state).wanted.set(live.metadata.name, live);
  return answer?.reading ?? UNREAD;
}

async function probeCluster(
  { context, set, state }: SetScope,
  server: string,
  applications: Application[],
): Promise<void> {
  await readOnCluster(context, server, applications, {
    read: readHooks,
    unreadable(error, { metadata }): HookReading {
      if (!hasStatus(error, 403))
        return { kind: 'unfinished', message: clip(`its hooks cannot be read: ${messageOf(error)}`, 300) };
      // To withhold the right, as `rbac.workloadRules: []` does, is how these reads are turned off.
      const fields = { set: set.metadata.name, application: metadata.name, cause: messageOf(error) };
      context.log.warn(fields, "may not read its hooks, so Argo CD's word on them stands");
      return FINISHED;
    },
    note(live, reading) {
      const dueAt = reading.kind === 'unfinished' ? context.clock.now() + HOOK_INTERVAL : Infinity;
      probingOf(state).answers.set(live.metadata.name, { reading, sync: syncOf(live), dueAt });
      state.markChanged(live.metadata.name);
    },
  });
  context.enqueue(set);
}

/** Reads the hooks that assessments have asked about, in the background. The answers bring another reconcile. */
export function probeHooks(scope: SetScope): void {
  const { context, state } = scope;
  const { answers, wanted } = probingOf(state);
  for (const name of answers.keys()) if (!state.assessmentOf(name)) answers.delete(name);
  const clusters = context.settings.clusters();
  const byServer = groupBy([...wanted.values()], ({ spec }) => clusters.identify(spec.destination));
  for (const [name, live] of wanted)
    answers.set(name, { reading: answerAbout(state, live)?.reading ?? UNREAD, sync: syncOf(live), dueAt: Infinity });
  wanted.clear();
  for (const [server, applications] of byServer) void probeCluster(scope, server, applications);
}

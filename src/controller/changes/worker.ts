/**
 * Keeps an answer stored for each Rollout that a step could be given. It has a queue of its own, so no reconcile waits for
 * a render, and it spends nothing on a rollout that keeps moving through steps that need no approval.
 */
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { StepSummary } from '../../api/application-set-status.js';
import { CHANGES_FORMAT, type StoredChanges } from '../../api/changes.js';
import type { Plan } from '../../api/plan.js';
import type { Reason } from '../../api/reasons.js';
import { WorkQueue, type Outcome } from '../../kube/queue.js';
import { sameJson } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { earliest } from '../../lib/time.js';
import { isTaken, MAX_DESCRIBED, predecessorsOf, receivable, type Offer } from '../../rollout/changes/offers.js';
import { basisOf, isRecordOf, namesIn, subjectsAhead, subjectsBehind } from '../../rollout/changes/subjects.js';
import { summariseChanges, type ChangeSummary } from '../../rollout/changes/summary.js';
import { isRollback } from '../../rollout/history/history.js';
import type { LaneReport } from '../../rollout/status/lanes.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { SetContext, SetScope } from '../set/context.js';
import { planOf, storedHistory } from '../set/plans.js';
import type { LaneState } from '../set/state.js';
import { describeChanges, type Question } from './describe.js';
import { fitted, readChanges, writeChanges } from './store.js';

/** Changes to a set are gathered for this long. */
const GATHER = 100;
/** A lane that has not moved for this long is worth looking into, whatever it waits for. */
const CALM = 10_000;
/** After so much work it starts again with what is most pressing by then. */
const TURN = 2000;
/** An answer with gaps is tried again after the first, and then ever more rarely. */
const RETRY = { first: 60_000, last: 3_600_000 };

const HALTS = new Set<string | undefined>([
  'AwaitingApproval',
  'AwaitingManualSync',
  'AwaitingChecks',
  'Paused',
  'Soaking',
  'WindowClosed',
] satisfies Reason[]);

/** What is remembered of an answer, so that it can be found current without its plan. */
interface Known extends Pick<StoredChanges, 'plan' | 'follows' | 'basis'> {
  names: string[];
  summary: ChangeSummary;
  /** When to try its gaps again, or else to make sure that it is still stored. */
  checkAt: number;
  /** How long its gaps were last left alone. */
  retryAfter?: number;
}

interface LaneMemory {
  /** By the UID of the Rollout and the name of the step. */
  known: Map<string, Known>;
  counts?: string;
  movedAt: number;
  /** When this controller first looked at the lane. */
  seenAt?: number;
}

const memoryOf = oncePer<LaneState, LaneMemory>(() => ({ known: new Map(), movedAt: 0 }));

const keyOfOffer = ({ rollout, step }: Offer): string => `${rollout.metadata.uid} ${step}`;

interface DueOffer extends Offer {
  memory: LaneMemory;
  dueAt: number;
  /** A person is asked about it now. */
  pressing: boolean;
  /** Its step's summary, if the question is older than this controller. */
  inherited?: StepSummary;
}

function offersIn(scope: SetScope, lane: LaneState, report: LaneReport, now: number): DueOffer[] {
  const memory = memoryOf(lane);
  const seenAt = (memory.seenAt ??= now);
  const counts = JSON.stringify(report.steps.map(({ message, since, ...step }) => step));
  if (counts !== memory.counts) Object.assign(memory, { counts, movedAt: now });
  const history = storedHistory(scope, lane.name);
  const offers = (stepsOf(scope.set.spec) ?? []).flatMap(({ name: step, approval }) => {
    const summary = report.steps.find(({ name }) => name === step);
    const { pending = 0, progressing = 0, reason, since } = summary ?? {};
    const isWanted = approval === true || report.state === 'Stalled' || HALTS.has(report.reason);
    const dueAt = isWanted && pending + progressing === 0 ? now : memory.movedAt + CALM;
    const next = history.next(step);
    const rollouts = new Set([...(next ? [next] : []), ...receivable(history, step).slice(0, MAX_DESCRIBED)]);
    return [...rollouts].map((rollout): DueOffer => {
      const pressing = rollout === next && reason === 'AwaitingApproval';
      const isNew = !memory.known.has(keyOfOffer({ history, rollout, step }));
      const inherited = pressing && isNew && Date.parse(since ?? '') < seenAt ? summary : undefined;
      // A rollback asks nobody for an approval.
      return {
        history,
        rollout,
        step,
        memory,
        pressing,
        inherited,
        dueAt: isRollback(rollout) ? memory.movedAt + CALM : dueAt,
      };
    });
  });
  const keys = new Set(offers.map(keyOfOffer));
  for (const key of memory.known.keys()) if (!keys.has(key)) memory.known.delete(key);
  return offers;
}

async function questionFor(scope: SetScope, offer: Offer, plan: Plan): Promise<Question | undefined> {
  const { context, set } = scope;
  const { taken, released } = predecessorsOf(offer);
  const named = lookupIn(context, set);
  const releasedPlan = released && (await planOf(scope, released));
  if (!isTaken(offer)) return { set, plan, released: releasedPlan, subjects: await subjectsAhead(offer, plan, named) };
  // Nothing tells any more what its applications ran before the step's first Rollout.
  if (!taken) return undefined;
  const earlier = [releasedPlan ?? [], await planOf(scope, taken)].flat();
  return { set, plan, released: releasedPlan, subjects: await subjectsBehind(offer, plan, earlier, named) };
}

const lookupIn =
  ({ applications }: SetContext, { metadata }: ApplicationSet) =>
  (name: string): Application | undefined =>
    applications.get(`${metadata.namespace}/${name}`);

const nextRetry = (known: Known | undefined): number =>
  known?.retryAfter ? Math.min(RETRY.last, 2 * known.retryAfter) : RETRY.first;

/** The answer for an offer, from memory, from the cluster, or worked out now. */
async function answerFor(scope: SetScope, offer: DueOffer, known: Known | undefined): Promise<Known | undefined> {
  const { context, set } = scope;
  const basisNow = (names: string[]): Promise<string> => basisOf(set, offer, names, lookupIn(context, set));
  const holds = async (answer: Pick<Known, 'plan' | 'follows' | 'basis'>, names: string[]): Promise<boolean> =>
    isTaken(offer) ? isRecordOf(answer, offer) : answer.basis === (await basisNow(names));
  const current = known && (await holds(known, known.names)) ? known : undefined;
  if (current && context.clock.now() < current.checkAt) return current;

  const plan = await planOf(scope, offer.rollout);
  const names = namesIn(offer, plan);
  const retryAfter = nextRetry(current);
  const remembered = ({ changes, provisional, ...identity }: StoredChanges): Known => ({
    ...identity,
    names,
    summary: summariseChanges(changes),
    checkAt: context.clock.now() + (provisional ? retryAfter : Math.max(RETRY.first, context.pollInterval)),
    retryAfter: provisional ? retryAfter : undefined,
  });
  const stored = await readChanges(context.api, offer, set);
  const isStored = stored !== undefined && (await holds(stored, names));
  if (isStored && !stored.provisional) return remembered(stored);
  // A request for approval goes out when its answer is stored. Without one, a crash has taken the request.
  if (offer.inherited && !isStored) context.setEvents.askAgain(set, offer, offer.inherited);

  const basis = await basisNow(names);
  const question = await questionFor(scope, offer, plan);
  // Reading a plan takes time, in which an application may have moved on.
  if (!question || basis !== (await basisNow(names))) return undefined;
  const identity = { plan: offer.rollout.spec.plan.digest, follows: predecessorsOf(offer).taken?.spec.number, basis };
  const answer = fitted({ format: CHANGES_FORMAT, ...identity, ...(await describeChanges(context, question)) });
  if (!sameJson(stored, answer)) await writeChanges(context.api, set, offer, answer);
  return remembered(answer);
}

async function reconcileChanges(context: SetContext, key: string): Promise<Outcome> {
  const cached = context.sets.get(key);
  if (!cached || cached.metadata.deletionTimestamp) return { kind: 'done' };
  const scope = { context, set: context.resolve(cached).set, state: context.stateOf(cached) };
  if (scope.state.stall !== undefined) return { kind: 'done' };
  const began = context.clock.now();
  const offers = [...scope.state.lanes.values()].flatMap((lane) =>
    lane.report && lane.report.state !== 'Ready' ? offersIn(scope, lane, lane.report, began) : [],
  );
  const later = offers.filter(({ dueAt }) => dueAt > began).map(({ dueAt }) => dueAt);
  const due = offers.filter(({ dueAt }) => dueAt <= began).sort((a, b) => Number(b.pressing) - Number(a.pressing));
  for (const offer of due) {
    if (context.clock.now() > began + TURN) return { kind: 'again', after: 0 };
    const { known } = offer.memory;
    const answer = await answerFor(scope, offer, known.get(keyOfOffer(offer)));
    if (!answer) continue;
    known.set(keyOfOffer(offer), answer);
    later.push(answer.checkAt);
    context.setEvents.changesKnown(offer, answer.summary);
  }
  const wakeAt = earliest(...later);
  return wakeAt === undefined ? { kind: 'done' } : { kind: 'again', after: wakeAt - context.clock.now() };
}

export interface ChangesWorker {
  /** Call it after each reconcile of a set. */
  wake(key: string): void;
  stop(): void;
}

export function createChangesWorker(context: SetContext, name: string): ChangesWorker {
  const { clock, log, registry } = context;
  const queue = new WorkQueue({
    clock,
    log,
    registry,
    name,
    concurrency: 4,
    reconcile: (key) => reconcileChanges(context, key),
  });
  return {
    wake(key) {
      const set = context.sets.get(key);
      if (set && set.status?.steps && !isReady(set)) queue.addAfter(key, GATHER);
    },
    // An answer that is cut short is worked out again, so there is no need to wait for a slow render.
    stop: () => void queue.stop(),
  };
}

const isReady = ({ status }: ApplicationSet): boolean =>
  status?.conditions?.some(({ type, status: holds }) => type === 'Ready' && holds === 'True') ?? false;

/** Reads what each newcomer's sources were at the revisions that its step has released. rollout/history/joining.ts has the rules. */
import type { PlannedApplication, StoredPlan } from '../../api/plan.js';
import { sourcesOf } from '../../api/source.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
import { refKey } from '../../rollout/desired.js';
import {
  acceptsNewcomers,
  earlierDecision,
  withNewcomersMarked,
  withTrueNewcomers,
  type JoiningInput,
  type ReleasedPlan,
} from '../../rollout/history/joining.js';
import type { SetReconcile } from './context.js';
import { digestAt } from './pinning.js';
import { planOf } from './plans.js';
import { InputsPending, ReleasedInputs } from './released-inputs.js';

function releasedInputsOf({ context, set, state, generated: { desired } }: SetReconcile): ReleasedInputs {
  if (state.releasedInputs?.desired === desired) return state.releasedInputs;
  const sources = state.reads.through(context.sources);
  const finished = (): void => {
    state.reads.settle();
    context.enqueue(set);
  };
  return (state.releasedInputs = new ReleasedInputs(desired, (...asked) => digestAt(sources, ...asked), finished));
}

function atRelease(
  reconcile: SetReconcile,
  { metadata, target }: PlannedApplication,
  release: ReleasedPlan,
): PlannedApplication['joined'] {
  if (!target) return undefined;
  const released = new Map(release.plan.pins.map((pin) => [refKey(pin), pin.revision]));
  const revisions = sourcesOf(target.spec).map((source) => released.get(refKey(source)));
  if (!revisions.every((revision) => revision !== undefined)) return undefined;
  const inputs = releasedInputsOf(reconcile).get({ metadata, spec: target.spec }, revisions);
  // If its sources cannot be read at those revisions, as when its path is new, it takes its turn like any change.
  if (typeof inputs === 'string') return undefined;
  return { rollout: release.rollout.spec.number, revisions, digest: inputs.digest, reads: inputs.reads };
}

/** Whether the plans of a set's present generation wait for such reads. */
export const awaitsInputs = ({
  state: { releasedInputs },
  generated,
}: Pick<SetReconcile, 'state' | 'generated'>): boolean =>
  releasedInputs?.desired === generated.desired && releasedInputs.isReading;

/** Throws InputsPending until the sources have been read. */
export async function withNewcomers(
  reconcile: SetReconcile,
  input: JoiningInput,
  unmarked: StoredPlan,
): Promise<StoredPlan> {
  const plan = await withNewcomersMarked(input, unmarked);
  const releases = new Map<string, ReleasedPlan>();
  for (const { name } of input.steps) {
    const rollout = input.history.released(name);
    const released = rollout && (await planOf(reconcile, rollout));
    if (released && acceptsNewcomers(plan, name, released)) releases.set(name, { rollout, plan: released });
  }
  const applications = await mapInTurns(plan.applications, (entry) => {
    const release = releases.get(entry.step ?? '');
    if (!release || entry.frozen || entry.arrival || release.plan.applications.has(entry.metadata.name)) return entry;
    const decided = earlierDecision(input, entry, release);
    return { ...entry, joined: decided ? decided.joined : atRelease(reconcile, entry, release) };
  });
  if (awaitsInputs(reconcile)) throw new InputsPending();
  return withTrueNewcomers(input, { ...plan, applications }, releases);
}

/** Reads what each newcomer's sources were at the revisions that its step has released. rollout/history/joining.ts has the rules. */
import type { PlannedApplication, StoredPlan } from '../../api/plan.js';
import { sourcesOf } from '../../api/source.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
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

async function atRelease(
  reconcile: SetReconcile,
  entry: PlannedApplication,
  release: ReleasedPlan,
): Promise<PlannedApplication['joined']> {
  const { metadata, target } = entry;
  if (!target) return undefined;
  const released = new Map(release.plan.pins.map((pin) => [refKey(pin), pin.revision]));
  const revisions = sourcesOf(target.spec).map((source) => released.get(refKey(source)));
  if (!revisions.every((revision) => revision !== undefined)) return undefined;
  // If its sources cannot be read at those revisions, as when its path is new, it takes its turn like any change.
  const inputs = await digestAt(reconcile.context.sources, { metadata, spec: target.spec }, revisions).catch(
    () => undefined,
  );
  return inputs && { rollout: release.rollout.spec.number, revisions, digest: inputs.digest, reads: inputs.reads };
}

export async function withNewcomers(
  reconcile: SetReconcile,
  input: JoiningInput,
  unmarked: StoredPlan,
): Promise<StoredPlan> {
  const plan = withNewcomersMarked(input, unmarked);
  const releases = new Map<string, ReleasedPlan>();
  for (const { name } of input.steps) {
    const rollout = input.history.released(name);
    const released = rollout && (await planOf(reconcile, rollout));
    if (released && acceptsNewcomers(plan, name, released)) releases.set(name, { rollout, plan: released });
  }
  const applications = await mapLimit(plan.applications, 16, async (entry) => {
    const release = releases.get(entry.step ?? '');
    if (!release || entry.frozen || entry.arrival || release.plan.applications.has(entry.metadata.name)) return entry;
    const decided = earlierDecision(input, entry, release);
    return { ...entry, joined: decided ? decided.joined : await atRelease(reconcile, entry, release) };
  });
  return withTrueNewcomers(input, { ...plan, applications }, releases);
}

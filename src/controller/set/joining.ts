/** Reads what each newcomer's sources were at the revisions that its step has released. rollout/joining.ts has the rules. */
import type { PlannedApplication, StoredPlan } from '../../api/plan.js';
import { sourcesOf } from '../../api/source.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import {
  admitsNewcomers,
  earlierDecision,
  withNewcomersMarked,
  withTrueNewcomers,
  type Arrival,
  type Release,
} from '../../rollout/history/joining.js';
import { planOf } from './assessments.js';
import { digestAt, refKey, withoutCredentials } from './pinning.js';
import type { Pass } from './state.js';

async function atRelease(
  pass: Pass,
  entry: PlannedApplication,
  release: Release,
): Promise<PlannedApplication['joined']> {
  const { metadata, target } = entry;
  if (!target) return undefined;
  const released = new Map(release.plan.pins.map((pin) => [refKey(pin), pin.revision]));
  const revisions = sourcesOf(target.spec).map((source) =>
    released.get(refKey({ ...source, repoURL: withoutCredentials(source.repoURL) })),
  );
  if (!revisions.every((revision) => revision !== undefined)) return undefined;
  // If its sources cannot be read at those revisions, as when its path is new, it takes its turn like any change.
  const inputs = await digestAt(pass.context.sources, { metadata, spec: target.spec }, revisions).catch(
    () => undefined,
  );
  return inputs && { rollout: release.rollout.spec.number, revisions, digest: inputs.digest, reads: inputs.reads };
}

export async function withNewcomers(pass: Pass, arrival: Arrival, unmarked: StoredPlan): Promise<StoredPlan> {
  const plan = withNewcomersMarked(arrival, unmarked);
  const releases = new Map<string, Release>();
  for (const { name } of arrival.steps) {
    const rollout = arrival.history.released(name);
    const released = rollout && (await planOf(pass, rollout));
    if (released && admitsNewcomers(plan, name, released)) releases.set(name, { rollout, plan: released });
  }
  const applications = await mapLimit(plan.applications, 16, async (entry) => {
    const release = releases.get(entry.step ?? '');
    if (!release || entry.frozen || release.plan.applications.has(entry.metadata.name)) return entry;
    const decided = earlierDecision(arrival, entry, release);
    return { ...entry, joined: decided ? decided.joined : await atRelease(pass, entry, release) };
  });
  return withTrueNewcomers(arrival, { ...plan, applications }, releases);
}

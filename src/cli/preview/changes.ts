import type { GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { keyOf, type Manifest } from '../../api/object.js';
import { sourcesOf } from '../../api/source.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { messageOf, sameJson } from '../../lib/json.js';
import { withoutLogins } from '../../lib/mask.js';
import { mayDelete, mayUpdate } from '../../rollout/policy.js';
import { laneFor, lanesOf, stepFor, stepsOf } from '../../rollout/step/strategy.js';
import type { Capabilities } from '../../source/sources.js';
import { Diffs, identityOf, renderDiff, type DiffGroup } from '../../sync/changes/diff-groups.js';
import type { Baseline, Existing } from './baseline.js';
import type { Findings } from './findings.js';
import type { Fleet } from './fleet.js';
import type { PreviewInputs } from './inputs.js';

export interface Change {
  action: 'create' | 'update' | 'delete';
  application: string;
  set: string;
  step?: string;
  lane?: string;
}

export interface Comparison {
  changes: Change[];
  diffs: DiffGroup[];
}

/** One application on both sides of the change. */
interface Pair {
  set: ApplicationSet;
  subject: GeneratedApplication;
  before?: Existing;
  after?: GeneratedApplication;
}

/** Both sides render for the same cluster, so that a difference is the change's own. Empty means Helm's default. */
const CAPABILITIES: Capabilities = { kubeVersion: '', apiVersions: [] };
const RENDERS_AT_ONCE = 8;

class Unreachable extends Error {}

async function manifestsOf(
  inputs: PreviewInputs,
  side: Pick<Existing, 'application' | 'revisions'> | undefined,
): Promise<readonly Manifest[]> {
  if (!side) return [];
  const { application } = side;
  const own = sourcesOf(application.spec);
  const beyond = own.find(({ repoURL }) => !inputs.reaches(repoURL));
  if (beyond) throw new Unreachable(withoutLogins(beyond.repoURL));
  const { sources, snapshot } = await inputs.open();
  const resolve = async (): Promise<string[]> =>
    (await Promise.all(own.map((source) => snapshot.resolve(source, application.spec.project)))).map(
      (it) => it.revision,
    );
  const revisions = side.revisions ?? (await resolve());
  return (await sources.render(application, revisions, () => Promise.resolve(CAPABILITIES))).manifests;
}

function pairsOf(fleets: Fleet[], baseline: Baseline, findings: Findings): Pair[] {
  const leaving = new Map(baseline.applications);
  const kept = fleets.flatMap(({ set, applications, placeOf }) =>
    applications.flatMap((generated): Pair[] => {
      const before = leaving.get(keyOf(generated));
      leaving.delete(keyOf(generated));
      if (!before) return [{ set, subject: generated, after: generated }];
      const { name } = generated.metadata;
      if (before.conflict) findings.error(`application ${name} cannot be written: ${before.conflict}`, placeOf([]));
      const revised = baseline.revise?.(before.application, generated, set) ?? generated;
      const after = mayUpdate(set.spec) ? revised : before.application;
      return before.conflict ? [] : [{ set, subject: after, before, after }];
    }),
  );
  // With any error, a set or a row may be missing by mistake, and the controller would delete nothing.
  const deleted = [...(findings.errors.length === 0 ? leaving.values() : [])].flatMap((before) =>
    before.set && mayDelete(before.set.spec) ? { set: before.set, subject: before.application, before } : [],
  );
  return [...kept, ...deleted];
}

function changeOf({ set, subject, before, after }: Pair): Change {
  const step = stepFor(stepsOf(set.spec) ?? [], subject.metadata.labels)?.name;
  const lane = laneFor(lanesOf(set.spec)?.by, subject.metadata.labels);
  const action = before ? (after ? 'update' : 'delete') : 'create';
  return {
    action,
    application: subject.metadata.name,
    set: set.metadata.name,
    ...(step ? { step } : {}),
    ...(lane ? { lane } : {}),
  };
}

/** The objects of an application before and after, or none if they cannot be compared. */
async function renderBoth(
  pair: Pair,
  worlds: [PreviewInputs, PreviewInputs],
  findings: Findings,
): Promise<(readonly Manifest[])[]> {
  const { name } = pair.subject.metadata;
  const [before, after] = await Promise.allSettled([
    manifestsOf(worlds[0], pair.before),
    manifestsOf(worlds[1], pair.after && { application: pair.after }),
  ]);
  if (before.status === 'fulfilled' && after.status === 'fulfilled') return [before.value, after.value];
  const failed = after.status === 'rejected' ? after : before;
  const error: unknown = failed.status === 'rejected' && failed.reason;
  if (error instanceof Unreachable) {
    findings.warning(`manifests from ${error.message} are not compared; add --repo ${error.message}=DIR or --online`);
  } else if (failed === after) {
    findings.error(`application ${name} does not render: ${messageOf(error)}`);
  } else {
    findings.warning(`application ${name} did not render before the change: ${messageOf(error)}`);
    if (after.status === 'fulfilled') return [[], after.value];
  }
  return [];
}

const asManifest = ({ metadata, spec }: GeneratedApplication): Manifest => ({
  apiVersion: '',
  kind: 'Application',
  metadata,
  spec,
});

/** What the change would create, update and delete. An application whose manifests change is updated too. */
export async function compare(
  fleets: Fleet[],
  inputs: PreviewInputs,
  baseline: Baseline,
  findings: Findings,
): Promise<Comparison> {
  const pairs = pairsOf(fleets, baseline, findings);
  const rendered = await mapLimit(pairs, RENDERS_AT_ONCE, (pair) =>
    renderBoth(pair, [baseline.inputs, inputs], findings),
  );
  const diffs = new Diffs();
  const changed = pairs.filter(({ subject, before, after }, index) => {
    const [old = [], next = []] = rendered[index] ?? [];
    const [was, is] = [old, next].map((manifests) => new Map(manifests.map((one) => [identityOf(one), one])));
    const sides = [...new Set([...old, ...next].map(identityOf))].map((key) => [was?.get(key), is?.get(key)]);
    if (before && after) sides.unshift([asManifest(before.application), asManifest(after)]);
    const differing = sides.filter(([from, to]) => !sameJson(from, to) && diffs.add(subject, renderDiff(from, to)));
    return !before || !after || differing.length > 0;
  });
  return { changes: changed.map(changeOf), diffs: diffs.groups() };
}

import { IN_CLUSTER_SERVER } from '../../../api/application.js';
import type { ApplicationCondition } from '../../../api/application-status.js';
import { apiVersionOf, type Manifest } from '../../../api/object.js';
import { revisionsOf, sourcesOf, type Source } from '../../../api/source.js';
import { canonical } from '../../../lib/json.js';
import { someOf } from '../../../lib/lists.js';
import { SourceError, type Renderable } from '../../../source/sources.js';
import { isArgoKind, isTwinKind } from '../../../sync/argo-kinds.js';
import { nameOf, refOf, type Ref } from '../../../sync/identity.js';
import { kindsIn, placeAll, type KindAnswer, type KindAnswers, type Targets } from '../../../sync/objects.js';
import type { SourceFields } from '../../../sync/operation-state.js';
import { serves } from '../../tenancy.js';
import { Job, type Result } from '../background-task.js';
import { reviewAccount } from '../cluster/permissions.js';
import type { ClusterPass } from '../context.js';
import { withOwnChildren } from './children.js';

/** How long a repository may be down before an application stops trusting the revision that it last saw. */
export const OUTAGE_TOLERANCE = 180_000;
const IMMUTABLE = /^([0-9a-f]{40}|(sha256:)?[0-9a-f]{64})$/;

export interface Render {
  manifests: readonly Manifest[];
  again?: readonly Manifest[];
  warnings: ApplicationCondition[];
  byPlugin: boolean;
  hasArgoKinds: boolean;
  /** The manifests with their children's API group decided, and what that decision was made under. */
  decided?: { under: string; manifests: readonly Manifest[]; kinds: Map<string, Ref> };
  placed?: { under: string; manifests: readonly Manifest[]; targets: Targets };
}

/** A render, placed in the cluster. */
export interface Desired {
  targets: Targets;
  answers: KindAnswers;
  byPlugin: boolean;
  warnings: ApplicationCondition[];
}

/** The sources' own revisions, if none of them can move. */
export function pinsOf(sources: Source[], known: string[] = []): string[] | undefined {
  const pins = sources.map(({ targetRevision = '' }) => targetRevision);
  return pins.every((pin, index) => IMMUTABLE.test(pin) || pin === known[index]) ? pins : undefined;
}

/** Shares every look-up that was made since the answer was first wanted. */
export function resolve(pass: ClusterPass, sources: Source[], wantedAt: number): Promise<string[]> {
  const { context, clock, lanes, project } = pass;
  return lanes.run(sources[0]?.repoURL ?? '', pass.lane, async () => {
    const snapshot = context.sources.snapshot({ maxAge: clock.now() - wantedAt });
    const resolved = await Promise.all(sources.map((source) => snapshot.resolve(source, project.name)));
    return resolved.map(({ revision }) => revision);
  });
}

/** What the spec's sources stand for now. */
export function tipOf(pass: ClusterPass): Result<string[]> {
  const { application, memory, clock } = pass;
  const sources = sourcesOf(application.spec);
  // A ref that has once resolved to itself, such as a chart version, is a pin.
  const pins =
    pinsOf(sources, revisionsOf(application.status?.operationState?.syncResult)) ??
    pinsOf(sources, revisionsOf(application.status?.sync));
  if (pins) return { kind: 'ready', value: pins };
  memory.polled = true;
  const key = canonical([application.spec.project, sources]);
  if (memory.tip?.key !== key) {
    memory.tip = new Job(key, OUTAGE_TOLERANCE);
    memory.tipWantedAt = clock.now();
  }
  return memory.tip.look(pass, () => resolve(pass, sources, memory.tipWantedAt));
}

function renderableOf({ application, tracking }: ClusterPass, { source, sources }: SourceFields): Renderable {
  const { metadata, spec } = application;
  const destination = { ...spec.destination, namespace: tracking.namespace || undefined };
  return { metadata, spec: { ...spec, source, sources, destination } };
}

async function render(pass: ClusterPass, renderable: Renderable, revisions: string[]): Promise<Render> {
  const { context, link, lanes, config } = pass;
  const rendered = await lanes.run(sourcesOf(renderable.spec)[0]?.repoURL ?? '', pass.lane, () =>
    context.sources.render(renderable, revisions, () => link.discovery.capabilities()),
  );
  if (rendered.unfilled !== undefined) throw new SourceError(rendered.unfilled);
  const excluded = new Set(rendered.manifests.filter((manifest) => config.excludes(refOf(manifest), link.cluster)));
  const manifests = rendered.manifests.filter((manifest) => !excluded.has(manifest));
  const warnings = [...rendered.warnings];
  if (excluded.size > 0) {
    const names = someOf([...excluded].map((manifest) => nameOf(refOf(manifest))));
    warnings.push({ type: 'ExcludedResourceWarning', message: `argocd-cm excludes ${names}` });
  }
  return {
    manifests,
    again: rendered.again,
    warnings,
    byPlugin: rendered.confidential ?? false,
    hasArgoKinds: manifests.some(isArgoKind),
  };
}

/** Renders in the background. An application keeps two renders: its spec's and its operation's. */
export function renderOf(pass: ClusterPass, fields: SourceFields, revisions: string[]): Result<Render> {
  const { renders } = pass.memory;
  const key = canonical([sourcesOf(fields), revisions, pass.tracking.namespace, pass.project.name]);
  const job = renders.get(key) ?? new Job<Render>(key);
  renders.delete(key);
  renders.set(key, job);
  for (const old of [...renders.keys()].slice(0, pass.memory.run ? -2 : -1)) renders.delete(old);
  if (job.failed) pass.memory.polled = true;
  return job.look(pass, () => render(pass, renderableOf(pass, fields), revisions));
}

/** Children are decided anew at each poll and for each operation, since a migration may have moved one meanwhile. */
async function decideChildren(pass: ClusterPass, render: Render): Promise<NonNullable<Render['decided']>> {
  const { link, memory, tracking, inventory } = pass;
  const under = render.hasArgoKinds ? `${memory.tipWantedAt} ${memory.run?.id}` : '';
  memory.polled ||= render.hasArgoKinds;
  if (render.decided?.under === under) return render.decided;
  const { api, discovery } = link;
  const manifests = await withOwnChildren(render.manifests, {
    api,
    discovery,
    namespace: tracking.namespace,
    inventory,
  });
  const known = render.decided?.manifests;
  const same = known?.every(({ apiVersion }, index) => apiVersion === manifests[index]?.apiVersion);
  return (render.decided = { under, manifests: known && same ? known : manifests, kinds: kindsIn(manifests) });
}

/** Children are often written for the namespace `argocd`, where this controller may not look. */
function unservedChildren(
  { context, link }: ClusterPass,
  render: Render,
  { objects }: Targets,
): ApplicationCondition[] {
  if (!render.hasArgoKinds || link.cluster.server !== IN_CLUSTER_SERVER) return [];
  const isServed = ({ kind, namespace }: Ref): boolean =>
    kind === 'AppProject' ? namespace === context.namespace : serves(context, namespace);
  const names = objects
    .filter(({ ref }) => isTwinKind(ref) && !isServed(ref))
    .map(({ ref }) => `${ref.kind} ${ref.namespace}/${ref.name}`);
  const message = `This controller does not act on ${someOf(names)}: it reads projects from namespace ${context.namespace}, and the other kinds from there and its tenant namespaces`;
  return names.length > 0 ? [{ type: 'UnsupportedWarning', message }] : [];
}

export async function place(pass: ClusterPass, render: Render): Promise<Desired> {
  const { manifests, kinds } = await decideChildren(pass, render);
  const asked = [...kinds].map(async ([key, ref]): Promise<[string, KindAnswer]> => [
    key,
    await pass.link.discovery.lookup(apiVersionOf(ref), ref.kind),
  ]);
  const answers = new Map(await Promise.all(asked));
  const scopes = [...answers.values()].map((answer) => answer.kind === 'served' && answer.resource);
  const under = canonical([scopes, pass.tracking]);
  if (render.placed?.under !== under || render.placed.manifests !== manifests) {
    render.placed = {
      under,
      manifests,
      targets: placeAll(manifests, answers, pass.tracking, { confidential: render.byPlugin, again: render.again }),
    };
  }
  const { targets } = render.placed;
  await reviewAccount(pass, targets);
  const warnings = [...render.warnings, ...unservedChildren(pass, render, targets)];
  return { targets, answers, byPlugin: render.byPlugin, warnings };
}

import { IN_CLUSTER_SERVER } from '../../../api/application-spec.js';
import type { ApplicationCondition } from '../../../api/application-status.js';
import { apiVersionOf } from '../../../api/object.js';
import { revisionsOf, sourcesOf, type Source } from '../../../api/source.js';
import { canonical } from '../../../lib/json.js';
import { someOf } from '../../../lib/lists.js';
import { SourceError, type Renderable, type RenderedChart, type Resolved } from '../../../source/sources.js';
import { isArgoKind, isTwinKind } from '../../../sync/argo-kinds.js';
import { nameOf, refOf, type Ref } from '../../../sync/identity.js';
import { kindsIn, mapResources, type KindAnswer, type KindAnswers, type SyncObjects } from '../../../sync/objects.js';
import type { SourceFields } from '../../../sync/operation-state.js';
import { serves } from '../../tenancy.js';
import { BackgroundTask, type TaskResult } from '../background-task.js';
import { reviewAccount } from '../cluster/permissions.js';
import type { ClusterReconcile } from '../context.js';
import type { Render } from '../state.js';
import { withOwnChildren } from './children.js';

/** How long a repository may be down before an application stops trusting the revision that it last saw. */
export const OUTAGE_TOLERANCE = 180_000;
const IMMUTABLE = /^([0-9a-f]{40}|(sha256:)?[0-9a-f]{64})$/;

/** A render, placed in the cluster. */
export interface MappedRender {
  syncObjects: SyncObjects;
  answers: KindAnswers;
  byPlugin: boolean;
  charts?: RenderedChart[];
  warnings: ApplicationCondition[];
}

/** The sources' own revisions, if none of them can move. */
export function pinsOf(sources: Source[], known: string[] = []): string[] | undefined {
  const pins = sources.map(({ targetRevision = '' }) => targetRevision);
  return pins.every((pin, index) => IMMUTABLE.test(pin) || pin === known[index]) ? pins : undefined;
}

export const revisionsIn = (resolved: Resolved[]): string[] => resolved.map(({ revision }) => revision);

/** Shares every look-up that was made since the answer was first wanted. */
export function resolveRevisions(
  reconcile: ClusterReconcile,
  sources: Source[],
  wantedAt: number,
): Promise<Resolved[]> {
  const { context, clock, renderLimiter: flows, project } = reconcile;
  return flows.run(sources[0]?.repoURL ?? '', reconcile.flow, async () => {
    const snapshot = context.sources.snapshot({ maxAge: clock.now() - wantedAt });
    return Promise.all(sources.map((source) => snapshot.resolve(source, project.name)));
  });
}

/** What the spec's sources stand for now. */
export function currentRevisions(reconcile: ClusterReconcile): TaskResult<Resolved[]> {
  const { appState, clock } = reconcile;
  const { application } = reconcile.store;
  const sources = sourcesOf(application.spec);
  // A ref that has once resolved to itself, such as a chart version, is a pin.
  const pins =
    pinsOf(sources, revisionsOf(application.status?.operationState?.syncResult)) ??
    pinsOf(sources, revisionsOf(application.status?.sync));
  if (pins) return { kind: 'ready', value: pins.map((revision) => ({ revision })) };
  appState.polled = true;
  const key = canonical([application.spec.project, sources]);
  if (appState.resolvedRevisions?.key !== key) {
    appState.resolvedRevisions = new BackgroundTask(key, OUTAGE_TOLERANCE);
    appState.revisionsWantedAt = clock.now();
  }
  return appState.resolvedRevisions.poll(reconcile, () =>
    resolveRevisions(reconcile, sources, appState.revisionsWantedAt),
  );
}

function renderableOf(
  { tracking, store: { application } }: ClusterReconcile,
  { source, sources }: SourceFields,
): Renderable {
  const { metadata, spec } = application;
  const destination = { ...spec.destination, namespace: tracking.namespace || undefined };
  return { metadata, spec: { ...spec, source, sources, destination } };
}

async function render(reconcile: ClusterReconcile, renderable: Renderable, revisions: string[]): Promise<Render> {
  const { context, clusterCache, renderLimiter: flows, config } = reconcile;
  const rendered = await flows.run(sourcesOf(renderable.spec)[0]?.repoURL ?? '', reconcile.flow, () =>
    context.sources.render(renderable, revisions, () => clusterCache.discovery.capabilities()),
  );
  if (rendered.unfilled !== undefined) throw new SourceError(rendered.unfilled);
  const excluded = new Set(
    rendered.manifests.filter((manifest) => config.excludes(refOf(manifest), clusterCache.cluster)),
  );
  const manifests = rendered.manifests.filter((manifest) => !excluded.has(manifest));
  // It is waited out like an outage, since a change of argocd-cm ends it.
  const problem = config.problemWith(manifests);
  if (problem !== undefined) throw new SourceError(problem, true);
  const warnings = [...rendered.warnings];
  if (excluded.size > 0) {
    const names = someOf([...excluded].map((manifest) => nameOf(refOf(manifest))));
    warnings.push({ type: 'ExcludedResourceWarning', message: `argocd-cm excludes ${names}` });
  }
  const { again, charts, confidential: byPlugin = false } = rendered;
  return { manifests, again, charts, warnings, byPlugin, hasArgoKinds: manifests.some(isArgoKind) };
}

/** Renders in the background. An application keeps two renders: its spec's and its operation's. */
export function renderOf(reconcile: ClusterReconcile, fields: SourceFields, revisions: string[]): TaskResult<Render> {
  const { renders } = reconcile.appState;
  const key = canonical([sourcesOf(fields), revisions, reconcile.tracking.namespace, reconcile.project.name]);
  const task = renders.get(key) ?? new BackgroundTask<Render>(key);
  renders.delete(key);
  renders.set(key, task);
  for (const old of [...renders.keys()].slice(0, reconcile.appState.attempt ? -2 : -1)) renders.delete(old);
  if (task.failed) reconcile.appState.polled = true;
  return task.poll(reconcile, () => render(reconcile, renderableOf(reconcile, fields), revisions));
}

/** Children are decided anew at each poll and for each operation, since a migration may have moved one meanwhile. */
async function decideChildren(reconcile: ClusterReconcile, render: Render): Promise<NonNullable<Render['decided']>> {
  const { clusterCache, appState, tracking } = reconcile;
  const { inventory } = reconcile.store;
  const under = render.hasArgoKinds ? `${appState.revisionsWantedAt} ${appState.attempt?.id}` : '';
  appState.polled ||= render.hasArgoKinds;
  if (render.decided?.under === under) return render.decided;
  const { api, discovery } = clusterCache;
  const { namespace } = tracking;
  const manifests = await withOwnChildren(render.manifests, { api, discovery, namespace, inventory });
  const known = render.decided?.manifests;
  const same = known?.every(({ apiVersion }, index) => apiVersion === manifests[index]?.apiVersion);
  return (render.decided = { under, manifests: known && same ? known : manifests, kinds: kindsIn(manifests) });
}

/** Children are often written for the namespace `argocd`, where this controller may not look. */
function unservedChildren(
  { context, clusterCache }: ClusterReconcile,
  render: Render,
  { objects }: SyncObjects,
): ApplicationCondition[] {
  if (!render.hasArgoKinds || clusterCache.cluster.server !== IN_CLUSTER_SERVER) return [];
  const isServed = ({ kind, namespace }: Ref): boolean =>
    kind === 'AppProject' ? namespace === context.namespace : serves(context, namespace);
  const names = objects
    .filter(({ ref }) => isTwinKind(ref) && !isServed(ref))
    .map(({ ref }) => `${ref.kind} ${ref.namespace}/${ref.name}`);
  const message = `This controller does not act on ${someOf(names)}: it reads projects from namespace ${context.namespace}, and the other kinds from there and its tenant namespaces`;
  return names.length > 0 ? [{ type: 'UnsupportedWarning', message }] : [];
}

export async function mapRender(reconcile: ClusterReconcile, render: Render): Promise<MappedRender> {
  const { manifests, kinds } = await decideChildren(reconcile, render);
  const asked = [...kinds].map(async ([key, ref]): Promise<[string, KindAnswer]> => [
    key,
    await reconcile.clusterCache.discovery.lookup(apiVersionOf(ref), ref.kind),
  ]);
  const answers = new Map(await Promise.all(asked));
  const scopes = [...answers.values()].map((answer) => answer.kind === 'served' && answer.resource);
  const under = canonical([scopes, reconcile.tracking]);
  if (render.mapped?.under !== under || render.mapped.manifests !== manifests) {
    const options = { confidential: render.byPlugin, again: render.again };
    render.mapped = { under, manifests, syncObjects: mapResources(manifests, answers, reconcile.tracking, options) };
  }
  const { syncObjects } = render.mapped;
  await reviewAccount(reconcile, syncObjects);
  const warnings = [...render.warnings, ...unservedChildren(reconcile, render, syncObjects)];
  return { syncObjects, answers, byPlugin: render.byPlugin, charts: render.charts, warnings };
}

/** What the engine would apply for an application, worked out outside the engine: for `diff` and `migrate`. */
import type { Cluster } from '../../../api/cluster.js';
import { apiVersionOf } from '../../../api/object.js';
import type { KubeApi } from '../../../kube/api.js';
import type { Discovery } from '../../../kube/discovery.js';
import type { Renderable, Rendered, Sources } from '../../../source/sources.js';
import type { Config } from '../../../sync/config.js';
import { refOf } from '../../../sync/identity.js';
import type { Inventory } from '../../../sync/inventory.js';
import { kindsIn, mapResources, type KindAnswer, type KindAnswers, type SyncObjects } from '../../../sync/objects.js';
import { instanceOf, trackingFor, type Tracking } from '../../../sync/tracking.js';
import { withOwnChildren } from './children.js';

export interface RenderOptions {
  /** The controller's. */
  namespace: string;
  sources: Sources;
  config: Config;
  /** The application's destination. */
  cluster: Cluster;
  api: KubeApi;
  discovery: Discovery;
  /** What the application has applied so far. Default: nothing. */
  inventory?: Inventory;
}

export interface StandaloneRender {
  rendered: Rendered;
  syncObjects: SyncObjects;
  answers: KindAnswers;
  tracking: Tracking;
}

export async function renderAndMap(
  { namespace, sources, config, cluster, api, discovery, inventory = new Map() }: RenderOptions,
  application: Renderable,
  revisions: string[],
): Promise<StandaloneRender> {
  const rendered = await sources.render(application, revisions, () => discovery.capabilities());
  const instance = instanceOf(application, namespace);
  const tracking = trackingFor(instance, application.spec.destination.namespace ?? '', config.data);
  const manifests = await withOwnChildren(
    rendered.manifests.filter((manifest) => !config.excludes(refOf(manifest), cluster)),
    { api, discovery, namespace: tracking.namespace, inventory },
  );
  const answers = new Map<string, KindAnswer>();
  for (const [key, ref] of kindsIn(manifests)) answers.set(key, await discovery.lookup(apiVersionOf(ref), ref.kind));
  return { rendered, syncObjects: mapResources(manifests, answers, tracking, rendered), answers, tracking };
}

import type { Cluster } from '../../api/cluster.js';
import { sourcesOf } from '../../api/source.js';
import type { Connection } from '../../kube/connect.js';
import { Discovery } from '../../kube/discovery.js';
import type { AffectedApplication, Release } from '../../rollout/changes/subjects.js';
import type { Side } from '../../sync/changes/compare-renders.js';
import { configFrom, type Config } from '../../sync/config.js';
import type { Context } from '../context.js';
import { renderAndMap } from '../engine/render/standalone.js';
import { applicationRefusal, isTenant } from '../tenancy.js';

/** Renders the applications of one answer as their engine would. It asks each cluster only which kinds it serves. */
export class Renders {
  readonly #clusters = new Map<string, { connection: Connection; discovery: Discovery }>();
  readonly #config: Config;

  constructor(
    private readonly context: Context,
    private readonly namespace: string,
  ) {
    this.#config = configFrom(context.settings.configMap('argocd-cm')?.data);
  }

  async of(subject: AffectedApplication, release: Release): Promise<Side> {
    const { context } = this;
    const { spec, revisions } = release;
    const application = { metadata: { ...subject.metadata, namespace: this.namespace }, spec };
    // A tenant can rewrite its Applications, and the answer is for it to read. So its project has a say, as in a sync.
    const refusal = isTenant(context, this.namespace) && applicationRefusal(context, this.namespace, application);
    if (refusal) throw new Error(refusal);
    if (context.engine === 'argocd' && isForPlugin(subject, release))
      throw new Error("a plugin of Argo CD's renders it");
    const cluster = context.settings.clusters().find(spec.destination);
    if ('problem' in cluster) throw new Error(cluster.problem);
    const { connection, discovery } = this.#connect(cluster);
    const { namespace, sources } = context;
    const { rendered, syncObjects, tracking } = await renderAndMap(
      { namespace, sources, config: this.#config, cluster, api: connection.api, discovery },
      application,
      revisions,
    );
    // Such a render may hold ciphertext that a plugin should have opened. The sync fails with the same words.
    if (rendered.unfilled !== undefined) throw new Error(rendered.unfilled);
    return { spec, syncObjects, tracking, charts: rendered.charts ?? [], confidential: rendered.confidential ?? false };
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#clusters.values()].map(({ connection }) => connection.close()));
  }

  #connect(cluster: Cluster): { connection: Connection; discovery: Discovery } {
    const known = this.#clusters.get(cluster.server);
    if (known) return known;
    const connection = this.context.connectCluster(cluster);
    const opened = { connection, discovery: new Discovery({ api: connection.api, clock: this.context.clock }) };
    this.#clusters.set(cluster.server, opened);
    return opened;
  }
}

function isForPlugin({ live }: AffectedApplication, { spec }: Release): boolean {
  return live?.status?.sourceType === 'Plugin' || sourcesOf(spec).some(({ plugin }) => plugin);
}

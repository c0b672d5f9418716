import { PULL_REQUEST, SECRET_TYPE } from '../../api/annotations.js';
import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { ApplicationSpec } from '../../api/application-spec.js';
import { controllerOf, keyOf, type ConfigMap, type KubeObject, type Resource, type Secret } from '../../api/object.js';
import * as kinds from '../../api/resources.js';
import { revisionsOf, sourcesOf, type Source } from '../../api/source.js';
import { ticketOf } from '../../api/ticket.js';
import { CommandClient } from '../../commands/client.js';
import { generate } from '../../generate/generate.js';
import { tidyApplication } from '../../generate/normalise.js';
import { reviseApplication } from '../../generate/revise.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { systemClock } from '../../kube/clock.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { removePaths } from '../../lib/field-paths.js';
import type { Baseline, Existing } from './baseline.js';
import type { Fleet } from './fleet.js';
import { PreviewInputs, type NamespaceConfig } from './inputs.js';
import type { InputOptions } from './options.js';
import { setFileOf, type SetFile } from './sets.js';

/** The objects of both API groups, since a cluster may have either. Fleetstep's come last, and so win. */
async function listBoth<T extends KubeObject>(api: KubeApi, both: Resource[], namespace: string): Promise<T[]> {
  const lists = both.map((resource) =>
    api.list<T>(resource, { namespace }).catch((error: unknown) => {
      if (hasStatus(error, 404)) return { items: [] };
      throw error;
    }),
  );
  return (await Promise.all(lists)).flatMap(({ items }) => items);
}

export async function liveNamespaceConfig(api: KubeApi, namespace: string): Promise<NamespaceConfig> {
  const [secrets, configMaps, projects] = await Promise.all([
    api.list<Secret>(kinds.SECRETS, { namespace, labelSelector: SECRET_TYPE }),
    api.list<ConfigMap>(kinds.CONFIG_MAPS, { namespace }),
    listBoth(api, [kinds.ARGO_PROJECTS, kinds.PROJECTS], namespace),
  ]);
  const names = new Set(['default', ...projects.map(({ metadata }) => metadata.name)]);
  return { namespace, secrets: secrets.items, configMaps: configMaps.items, projects: names, api };
}

/** A set whose RolloutStrategy is not among the files follows the one in the cluster. */
export function withLiveStrategies(api: KubeApi, files: SetFile[]): Promise<SetFile[]> {
  return mapLimit(files, 4, async (file) => {
    const { namespace = '' } = file.set.metadata;
    const written = file.unresolved && { ...file.unresolved.written, metadata: file.set.metadata };
    return written
      ? setFileOf(written, await new CommandClient(api, namespace, systemClock).resolve(written), file.placeOf)
      : file;
  });
}

/** A ticket puts pins in a spec and may turn its automated sync off. Neither is a difference from what is generated. */
function withoutTicket(spec: ApplicationSpec, generated: ApplicationSpec): ApplicationSpec {
  const unpinned = (source: Source, index = 0): Source => {
    const written = sourcesOf(generated)[index];
    return written ? { ...source, targetRevision: written.targetRevision } : source;
  };
  const automated = spec.syncPolicy?.automated && {
    ...spec.syncPolicy.automated,
    enabled: generated.syncPolicy?.automated?.enabled,
  };
  const sources = spec.sources?.length
    ? { sources: spec.sources.map(unpinned) }
    : { source: spec.source && unpinned(spec.source) };
  return { ...spec, ...sources, syncPolicy: { ...spec.syncPolicy, automated } };
}

function existingOf(live: Application, generated: GeneratedApplication | undefined): Existing {
  const ticket = ticketOf(live);
  const spec = ticket && generated ? withoutTicket(live.spec, generated.spec) : live.spec;
  const revisions = ticket?.revisions ?? revisionsOf(live.status?.history?.at(-1));
  return {
    application: tidyApplication(
      { metadata: removePaths(live.metadata, [['annotations', PULL_REQUEST]]), spec },
      live.metadata.namespace,
    ),
    ...(revisions.length === sourcesOf(spec).length ? { revisions } : {}),
  };
}

/** The Applications that the sets own in the cluster, or would adopt. Sets are matched by name, in either API group. */
export async function liveBaseline(
  { api, namespaceConfig }: { api: KubeApi; namespaceConfig: NamespaceConfig },
  fleets: Fleet[],
  options: InputOptions,
): Promise<Baseline> {
  const inputs = new PreviewInputs(namespaceConfig, { ...options, repo: [], fetches: true });
  const sets = new Map(fleets.map(({ set }) => [keyOf(set), set]));
  const wanted = new Map(fleets.flatMap(({ applications }) => applications.map((one) => [keyOf(one), one] as const)));
  const applications = new Map<string, Existing>();
  for (const namespace of new Set(fleets.map(({ set }) => set.metadata.namespace ?? namespaceConfig.namespace))) {
    const lives = await listBoth<Application>(api, [kinds.ARGO_APPLICATIONS, kinds.APPLICATIONS], namespace);
    // Only the live set knows which revision a pin stands for.
    const written = new Map<string, GeneratedApplication>();
    const pinning = new Set(lives.map((live) => ticketOf(live)?.set));
    for (const set of await listBoth<ApplicationSet>(
      api,
      [kinds.ARGO_APPLICATION_SETS, kinds.APPLICATION_SETS],
      namespace,
    )) {
      if (!sets.has(keyOf(set)) || !pinning.has(set.metadata.uid)) continue;
      for (const one of (await generate(set, await inputs.inputsFor(set))).applications) written.set(keyOf(one), one);
    }
    for (const live of lives) {
      const [key, owner] = [keyOf(live), controllerOf(live)];
      const set = owner?.kind === 'ApplicationSet' ? sets.get(`${namespace}/${owner.name}`) : undefined;
      if (!set && !wanted.has(key)) continue;
      const conflict = owner && !set ? `it belongs to ${owner.kind} ${owner.name}` : undefined;
      applications.set(key, { ...existingOf(live, written.get(key) ?? wanted.get(key)), set, conflict });
    }
  }
  return { applications, inputs, revise: reviseApplication };
}

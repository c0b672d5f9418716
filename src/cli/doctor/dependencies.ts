import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { ConfigMap, Secret } from '../../api/object.js';
import { CONFIG_MAPS, SECRETS } from '../../api/resources.js';
import { sourcesOf, type Source } from '../../api/source.js';
import { listSets } from '../../commands/list-sets.js';
import { verdictOf } from '../../commands/verdict.js';
import { objectName } from '../../controller/host-access.js';
import { receiverNames, receiverOf } from '../../controller/notify/receiver.js';
import { ENGINE_RESOURCES } from '../../controller/process/start.js';
import { generatorsOf } from '../../generate/structure.js';
import { systemClock } from '../../kube/clock.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { withoutLogins } from '../../lib/mask.js';
import { temporarySources } from '../../source/temporary.js';
import { diagnose, PARALLEL_CHECKS, type Diagnosis } from './diagnosis.js';
import { argoSecrets, type Installation } from './installation.js';

interface Use {
  source: Source;
  project: string;
}

/** What a set names outright. A repository that is broken may never have yielded an Application. */
function usesOf(set: ApplicationSet): Use[] {
  const { spec } = set.spec.template;
  const generated = generatorsOf(set).flatMap(({ git }) =>
    git ? [{ repoURL: git.repoURL, targetRevision: git.revision }] : [],
  );
  return [...sourcesOf(spec), ...generated]
    .map((source: Source) => ({ source, project: spec.project }))
    .filter(
      ({ source, project }) => !`${source.repoURL}${source.chart}${source.targetRevision}${project}`.includes('{{'),
    );
}

export async function checkRepositories(installation: Installation): Promise<Diagnosis[]> {
  const { api, namespace, engine } = installation;
  const [secrets, configMaps, { sets }, applications] = await Promise.all([
    argoSecrets(installation),
    api.list<ConfigMap>(CONFIG_MAPS, { namespace }),
    listSets(api, namespace),
    api.list<Application>(ENGINE_RESOURCES[engine].applications, { namespace }),
  ]);
  const live = applications.items.flatMap(({ spec }) =>
    sourcesOf(spec).map((source) => ({ source, project: spec.project })),
  );
  // Credentials go by project. A set's use comes last and wins, because an Application's ref may be a pin.
  const uses = new Map(
    [...live, ...sets.flatMap(usesOf)].map((use) => [`${use.source.repoURL} ${use.source.chart} ${use.project}`, use]),
  );
  const settings = {
    secrets: () => secrets,
    configMap: (name: string) => configMaps.items.find(({ metadata }) => metadata.name === name),
  };
  const sources = await temporarySources({ settings, clock: systemClock });
  const snapshot = sources.snapshot();
  try {
    return await mapLimit([...uses.values()], PARALLEL_CHECKS, ({ source, project }) =>
      diagnose([withoutLogins(source.repoURL), source.chart].filter(Boolean).join(' '), async () => {
        const { revision } = await snapshot.resolve(source, project);
        return `${source.targetRevision || 'HEAD'} is ${revision}`;
      }),
    );
  } finally {
    await sources.close();
  }
}

export async function checkReceivers({ api, namespace }: Installation): Promise<Diagnosis[]> {
  const names = new Set((await listSets(api, namespace)).sets.flatMap(receiverNames));
  // One list, so that a person who may not read Secrets is told that once.
  if (names.size > 0) await api.list(SECRETS, { namespace, metadataOnly: true });
  return mapLimit([...names], PARALLEL_CHECKS, (name) =>
    diagnose(name, async () => {
      const { type } = receiverOf(await api.get<Secret>(SECRETS, { namespace, name: objectName('Secret', name) }));
      return `a well-formed ${type} receiver`;
    }),
  );
}

/** A stall is a set's own trouble, so it does not fail the installation. */
export async function checkSets({ api, namespace }: Installation): Promise<Diagnosis[]> {
  return (await listSets(api, namespace)).sets.map((set) => {
    const { state, reason, message } = verdictOf(set);
    const unseen = set.status?.observedGeneration !== set.metadata.generation;
    const outcome = state === 'Stalled' || unseen ? 'warning' : 'ok';
    return { subject: set.metadata.name, outcome, detail: `${state} (${reason}): ${message}` };
  });
}

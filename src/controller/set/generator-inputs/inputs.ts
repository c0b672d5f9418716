import { randomBytes } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { ApplicationSet } from '../../../api/application-set.js';
import type { KnownClusters } from '../../../api/cluster.js';
import { keyOf } from '../../../api/object.js';
import type { GeneratorInputs, PullRequest, ScmRepository } from '../../../generate/inputs.js';
import { generatorsOf } from '../../../generate/structure.js';
import { pause } from '../../../kube/clock.js';
import { digestOf, type JsonObject } from '../../../lib/json.js';
import { callPlugin, type Plugin } from '../../../source/hosts/plugin.js';
import { listPullRequests, listRepositories } from '../../../source/hosts/providers.js';
import type { Snapshot } from '../../../source/sources.js';
import type { Context } from '../../context.js';
import { createHostAccess, readSecretKey, type HostContext } from '../../host-access.js';
import { applicationRefusal, clustersFor, isTenant, requireShared, setRefusal } from '../../tenancy.js';
import { readDecisions } from './cluster-decision-resource.js';
import { askedOnce, ProviderCache } from './provider-cache.js';

const DEFAULT_REQUEUE_SECONDS = 1800;
const DEFAULT_PLUGIN_TIMEOUT_SECONDS = 30;
/** In steps of generation. */
const LONG_STRETCH = 200_000;
const STEPS_PER_MILLISECOND = 10_000;
const NO_AWS_IDENTITY = "awsCodeCommit acts as the controller, so only sets in the controller's namespace may use it";

export type InputsOf = (set: ApplicationSet, snapshot: Snapshot, options: { fresh: boolean }) => GeneratorInputs;

/** Templates make passwords with this. */
const secureRandom = (): number => randomBytes(6).readUIntBE(0, 6) / 2 ** 48;

/** 0 turns polling off: the answer stands until the set is edited or refreshed. */
function keepFor({ requeueAfterSeconds = DEFAULT_REQUEUE_SECONDS }: { requeueAfterSeconds?: number }): number {
  return requeueAfterSeconds > 0 ? requeueAfterSeconds * 1000 : Infinity;
}

/** Inside a matrix a plugin's name may be a template, which could stand for any name. */
function keepPluginFor(set: ApplicationSet, configMapName: string): number {
  const times = generatorsOf(set).flatMap(({ plugin }) =>
    plugin && (plugin.configMapRef.name === configMapName || plugin.configMapRef.name.includes('{{'))
      ? keepFor(plugin)
      : [],
  );
  return times.length > 0 ? Math.min(...times) : keepFor({});
}

async function readPlugin(context: HostContext, name: string, asker: string): Promise<Plugin> {
  const { api, settings, namespace } = context;
  const configMap = settings.configMap(name);
  const named = `ConfigMap ${namespace}/${name}`;
  if (!configMap) throw new Error(`${named} does not exist`);
  requireShared(context, asker, 'ConfigMap', configMap);
  const { baseUrl, token = '', requestTimeout } = configMap.data ?? {};
  if (!baseUrl) throw new Error(`${named} has no baseUrl`);
  const [, secretName = 'argocd-secret', key] = /^\$(?:([^:]+):)?(.+)$/.exec(token.trim()) ?? [];
  if (!key) throw new Error(`${named} needs a token of the form $key or $secret:key`);
  const seconds = Number(requestTimeout ?? 0);
  if (!(seconds >= 0)) throw new Error(`${named}: requestTimeout must be a number of seconds`);
  return {
    baseUrl: baseUrl.trim(),
    token: await readSecretKey(api, namespace, { secretName, key }),
    timeout: (seconds || DEFAULT_PLUGIN_TIMEOUT_SECONDS) * 1000,
  };
}

/** Connects generators to the world. `fresh` asks hosted services again, whatever they said before. */
export function createGeneratorInputs(
  context: HostContext & Pick<Context, 'newFileGlobbing'>,
  random: () => number = secureRandom,
): InputsOf {
  const { clock, settings } = context;
  const accessOf = createHostAccess(context);
  const repositories = new ProviderCache<ScmRepository>(clock);
  const pullRequests = new ProviderCache<PullRequest>(clock);
  const pluginRows = new ProviderCache<JsonObject>(clock);

  return (set, snapshot, { fresh }) => {
    const { namespace = context.namespace } = set.metadata;
    const access = accessOf(namespace);
    const tenant = isTenant(context, namespace);
    let visible: KnownClusters | undefined;
    // Answers are never shared between sets, whose credentials may differ under the same names.
    const keyFor = (question: unknown): string =>
      digestOf([keyOf(set), set.metadata.uid, set.metadata.generation, question]);
    const plugins = new Map<string, Promise<Plugin>>();
    return {
      clusters() {
        if (settings.error) throw new Error(`the list of clusters may be out of date: ${settings.error.message}`);
        return tenant ? (visible ??= clustersFor(context, set)) : settings.clusters();
      },
      refusal: setRefusal(context, set),
      refusalOf: tenant ? (application) => applicationRefusal(context, namespace, application) : undefined,
      projectExists: (name) => settings.project(name) !== undefined,
      tree: (repoURL, revision, project) => snapshot.tree(repoURL, revision, project),
      repositories(generator) {
        if (tenant && generator.awsCodeCommit) return Promise.reject(new Error(NO_AWS_IDENTITY));
        const key = keyFor(generator);
        return repositories.get(key, { keepFor: keepFor(generator), fresh }, async () => {
          const listed = await listRepositories(generator, access);
          return listed.map((repository) => askedOnce(repository, () => repositories.expireSoon(key)));
        });
      },
      pullRequests: (generator) =>
        pullRequests.get(keyFor(generator), { keepFor: keepFor(generator), fresh }, () =>
          listPullRequests(generator, access),
        ),
      plugin(name, parameters) {
        const key = keyFor([name, settings.configMap(name)?.metadata.resourceVersion, parameters]);
        return pluginRows.get(key, { keepFor: keepPluginFor(set, name), fresh }, async () => {
          const plugin = plugins.get(name) ?? readPlugin(context, name, namespace);
          plugins.set(name, plugin);
          // An administrator chose the plugin's host, so a tenant's narrower rules for hosts do not apply.
          return callPlugin(accessOf(context.namespace).client, await plugin, set.metadata.name, parameters);
        });
      },
      decisions: (generator) => readDecisions(context, generator, namespace),
      // A rolling set's templates must give the same each time, or each generate run would start a Rollout.
      entropy: set.spec.strategy?.type === 'RollingSync' ? undefined : { now: () => clock.now(), random },
      newFileGlobbing: context.newFileGlobbing,
      // One turn of the event loop is too little for the others after a long stretch: each request of theirs takes several.
      yieldToEventLoop: (work) => (work < LONG_STRETCH ? setImmediate() : pause(clock, work / STEPS_PER_MILLISECOND)),
    };
  };
}

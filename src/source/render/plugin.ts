/** Renders a source in a plugin's sidecar. The output may be decrypted, so it is never cached. */
import type { Manifest } from '../../api/object.js';
import { digestOf } from '../../lib/json.js';
import { redact } from '../credentials.js';
import { archiveOf, withoutOtherSubmodules } from '../plugins/archive.js';
import { pluginEnvironment } from '../plugins/environment.js';
import type { Caller, Sidecar } from '../plugins/sidecar.js';
import { SourceError, type Capabilities } from '../sources.js';
import { toManifests } from './manifests.js';
import { Reader, TooLarge } from './reader.js';
import type { Job, Output, Recipe } from './recipe.js';
import { buildVariables } from './variables.js';

const callerOf = ({ application, workshop }: Job): Caller => ({
  project: application.spec.project,
  limits: workshop.equipment.limits,
});

/** For a source that has a `plugin` block. No sidecar is asked until it is rendered, which Argo CD may do instead. */
export function pluginRecipe(job: Job): Promise<Recipe> {
  return Promise.resolve(recipeOf(job, (env) => choose(job, env)));
}

/**
 * For a source that names no tool: the recipe of the first plugin whose discovery rule matches. While a sidecar cannot
 * say, this throws, since the source's files might be ciphertext.
 */
export async function discoveredRecipe(job: Job): Promise<Recipe | undefined> {
  const sidecars = await job.workshop.equipment.plugins.all();
  const found = sidecars.length > 0 ? await discover(job, sidecars, buildVariables(job)) : undefined;
  return found && recipeOf(job, () => Promise.resolve(found));
}

function recipeOf(job: Job, sidecarFor: (env: Record<string, string>) => Promise<Sidecar>): Recipe {
  const run = async (capabilities: Capabilities | undefined): Promise<Output> => {
    const env = pluginEnvironment(buildVariables(job), job.source.plugin, capabilities);
    return generate(job, await sidecarFor(env), env);
  };
  return { options: undefined, plugin: true, wantsCapabilities: true, run };
}

async function choose(job: Job, env: Record<string, string>): Promise<Sidecar> {
  const { plugins } = job.workshop.equipment;
  const { name } = job.source.plugin ?? {};
  const folder = job.path || '.';
  if (!name) {
    const sidecars = await plugins.all();
    const found = await discover(job, sidecars, env);
    if (found) return found;
    const installed = plugins.describe(sidecars.map((sidecar) => sidecar.name));
    throw new SourceError(`the source asks for a plugin, but none discovers ${folder}: ${installed}`);
  }
  const sidecar = await plugins.named(name);
  const { discovers } = await sidecar.configuration(callerOf(job));
  if (!discovers || (await matches(job, sidecar, env))) return sidecar;
  throw new SourceError(`the discovery rule of plugin ${name} does not match ${folder}`);
}

async function discover(job: Job, sidecars: Sidecar[], env: Record<string, string>): Promise<Sidecar | undefined> {
  for (const sidecar of sidecars) {
    const { discovers } = await sidecar.configuration(callerOf(job));
    if (discovers && (await matches(job, sidecar, env))) return sidecar;
  }
  return undefined;
}

/** Projects hold different credentials, and so may get different files for one tree. */
async function filesKey({ application, source, reads }: Job): Promise<string> {
  return digestOf([application.spec.project, source.repoURL, await reads.root.id()]);
}

async function matches(job: Job, sidecar: Sidecar, env: Record<string, string>): Promise<boolean> {
  const { path, reads, workshop } = job;
  const { pluginMatches, pluginArchives, equipment } = workshop;
  const files = await filesKey(job);
  const hasSubmodules = (await reads.root.child('.gitmodules')) !== undefined;
  const archive = (): Promise<Buffer> =>
    pluginArchives.get(hasSubmodules ? `${files} ${path}` : files, () =>
      archiveOf(withoutOtherSubmodules(reads.root, path), equipment.limits),
    );
  // A set asks under its branch and the engine under the pin. They must get one answer.
  const { ARGOCD_APP_SOURCE_TARGET_REVISION: _, ...steady } = env;
  return pluginMatches.get(digestOf([sidecar.runId, files, path, steady]), () =>
    sidecar.matches(async () => ({ archive: await archive(), path, env }), callerOf(job)),
  );
}

async function generate(job: Job, sidecar: Sidecar, env: Record<string, string>): Promise<Output> {
  const { application, source, path, reads, workshop } = job;
  const { credentials, transport, limits } = workshop.equipment;
  const { wantsGitLogin } = await sidecar.configuration(callerOf(job));
  const access =
    wantsGitLogin && !source.chart ? credentials.access(source.repoURL, application.spec.project) : undefined;
  // A plugin may run what a tenant's repository holds, so it gets no login that the tenant's project only borrows.
  const login = access && !access.borrowed ? await transport.loginEnvironment(access) : {};
  const upload = async () => ({
    archive: await workshop.pluginArchives.get(await filesKey(job), () => archiveOf(reads.root, limits)),
    path,
    env: { ...env, ...login },
  });
  const texts = await sidecar.generate(upload, callerOf(job)).catch((error: unknown) => {
    throw access && error instanceof SourceError
      ? new SourceError(redact(error.message, access), error.passing)
      : error;
  });
  const withheld = access && (access.borrowed || access.address.scheme === 'ssh');
  return {
    manifests: await parse(texts, `the output of plugin ${sidecar.name}`, limits.values),
    size: texts.reduce((sum, { length }) => sum + length, 0),
    mayVary: true,
    warnings: withheld
      ? [
          `provideGitCreds of plugin ${sidecar.name} has no effect: it gets neither an SSH key nor a login that a tenant's project borrows`,
        ]
      : [],
  };
}

async function parse(texts: string[], subject: string, maxValues: number): Promise<Manifest[]> {
  const documents = await new Reader(maxValues).documents(texts.join('\n---\n'), subject).catch((error: unknown) => {
    // The parser's own message could quote a decrypted value.
    throw error instanceof TooLarge ? error : new SourceError(`${subject} cannot be parsed`);
  });
  return toManifests(documents, subject);
}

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
import type { Output, Recipe, RenderInput } from './recipe.js';
import { buildVariables } from './variables.js';

const callerOf = ({ application, toolRunner }: RenderInput): Caller => ({
  project: application.spec.project,
  limits: toolRunner.deps.limits,
});

/** For a source that has a `plugin` block. No sidecar is asked until it is rendered, which Argo CD may do instead. */
export function pluginRecipe(input: RenderInput): Promise<Recipe> {
  return Promise.resolve(recipeOf(input, (env) => choose(input, env)));
}

/**
 * For a source that names no tool: the recipe of the first plugin whose discovery rule matches. While a sidecar cannot
 * say, this throws, since the source's files might be ciphertext.
 */
export async function discoveredRecipe(input: RenderInput): Promise<Recipe | undefined> {
  const sidecars = await input.toolRunner.deps.plugins.all();
  const found = sidecars.length > 0 ? await discover(input, sidecars, buildVariables(input)) : undefined;
  return found && recipeOf(input, () => Promise.resolve(found));
}

function recipeOf(input: RenderInput, sidecarFor: (env: Record<string, string>) => Promise<Sidecar>): Recipe {
  const run = async (capabilities: Capabilities | undefined): Promise<Output> => {
    const env = pluginEnvironment(buildVariables(input), input.source.plugin, capabilities);
    return generate(input, await sidecarFor(env), env);
  };
  return { options: undefined, plugin: true, wantsCapabilities: true, run };
}

async function choose(input: RenderInput, env: Record<string, string>): Promise<Sidecar> {
  const { plugins } = input.toolRunner.deps;
  const { name } = input.source.plugin ?? {};
  const folder = input.path || '.';
  if (!name) {
    const sidecars = await plugins.all();
    const found = await discover(input, sidecars, env);
    if (found) return found;
    const installed = plugins.describe(sidecars.map((sidecar) => sidecar.name));
    throw new SourceError(`the source asks for a plugin, but none discovers ${folder}: ${installed}`);
  }
  const sidecar = await plugins.named(name);
  const { discovers } = await sidecar.configuration(callerOf(input));
  if (!discovers || (await matches(input, sidecar, env))) return sidecar;
  throw new SourceError(`the discovery rule of plugin ${name} does not match ${folder}`);
}

async function discover(
  input: RenderInput,
  sidecars: Sidecar[],
  env: Record<string, string>,
): Promise<Sidecar | undefined> {
  for (const sidecar of sidecars) {
    const { discovers } = await sidecar.configuration(callerOf(input));
    if (discovers && (await matches(input, sidecar, env))) return sidecar;
  }
  return undefined;
}

/** Projects hold different credentials, and so may get different files for one tree. */
async function filesKey({ application, source, reads }: RenderInput): Promise<string> {
  return digestOf([application.spec.project, source.repoURL, await reads.root.id()]);
}

async function matches(input: RenderInput, sidecar: Sidecar, env: Record<string, string>): Promise<boolean> {
  const { path, reads, toolRunner } = input;
  const { pluginMatches, pluginArchives, deps } = toolRunner;
  const files = await filesKey(input);
  const hasSubmodules = (await reads.root.child('.gitmodules')) !== undefined;
  const archive = (): Promise<Buffer> =>
    pluginArchives.get(hasSubmodules ? `${files} ${path}` : files, () =>
      archiveOf(withoutOtherSubmodules(reads.root, path), deps.limits),
    );
  // A set asks under its branch and the engine under the pin. They must get one answer.
  const { ARGOCD_APP_SOURCE_TARGET_REVISION: _, ...steady } = env;
  return pluginMatches.get(digestOf([sidecar.runId, files, path, steady]), () =>
    sidecar.matches(async () => ({ archive: await archive(), path, env }), callerOf(input)),
  );
}

async function generate(input: RenderInput, sidecar: Sidecar, env: Record<string, string>): Promise<Output> {
  const { application, source, path, reads, toolRunner } = input;
  const { credentials, transport, limits } = toolRunner.deps;
  const { wantsGitLogin } = await sidecar.configuration(callerOf(input));
  const access =
    wantsGitLogin && !source.chart ? credentials.access(source.repoURL, application.spec.project) : undefined;
  // A plugin may run what a tenant's repository holds, so it gets no login that the tenant's project only borrows.
  const login = access && !access.borrowed ? await transport.loginEnvironment(access) : {};
  const upload = async () => ({
    archive: await toolRunner.pluginArchives.get(await filesKey(input), () => archiveOf(reads.root, limits)),
    path,
    env: { ...env, ...login },
  });
  const texts = await sidecar.generate(upload, callerOf(input)).catch((error: unknown) => {
    throw access && error instanceof SourceError
      ? new SourceError(redact(error.message, access), error.transient)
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

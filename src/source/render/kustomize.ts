import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { canonical, digestOf, sameJson } from '../../lib/json.js';
import type { Access } from '../credentials.js';
import { within } from '../files.js';
import { shown } from '../http.js';
import { remove } from '../scratch.js';
import { SourceError, type Capabilities } from '../sources.js';
import { filesUnder } from './checkouts.js';
import type { Confidential } from './complaint.js';
import { capabilityFlags, HELM_ENVIRONMENT } from './helm.js';
import { editKustomization, type KustomizeOptions } from './kustomize-edits.js';
import { findKustomization, References } from './kustomize-references.js';
import { toManifests } from './manifests.js';
import { Reader } from './reader.js';
import type { Recipe, RenderInput } from './recipe.js';

/** These would let a repository run its own programs in the controller. */
const PLUGIN_FLAGS = /^--enable-(alpha-plugins|exec)(=|$)/;

export async function kustomizeRecipe(input: RenderInput): Promise<Recipe> {
  const { reads, toolRunner } = input;
  const { project } = input.application.spec;
  await reads.take(input.path);
  const options = await withoutMissingComponents(input, input.source.kustomize ?? {});
  const original = await findKustomization(reads, input.path);
  if (!original) throw new SourceError(`${input.path || '.'} has no kustomization.yaml`);
  const edited = editKustomization(original.content, options, (text) => input.expand(text));
  const replacement = sameJson(edited, original.content) ? undefined : canonical(edited);
  const references = new References(reads);
  await references.follow(input.path, edited);

  const suffix = options.version ? `.${options.version}` : '';
  const path = options.version && toolRunner.setting(`kustomize.path${suffix}`);
  const configured = toolRunner.setting(`kustomize.buildOptions${suffix}`)?.split(/\s+/).filter(Boolean) ?? [];
  const flags = configured.filter((flag) => !PLUGIN_FLAGS.test(flag));
  const inflates = references.inflatesCharts && flags.includes('--enable-helm');
  const fetches = references.remote.size > 0;

  const build = async (capabilities: Capabilities | undefined): Promise<string> => {
    if (options.version && !path)
      throw new SourceError(`argocd-cm has no kustomize.path${suffix} for kustomize.version`);
    if (references.opaque && flags.some((flag) => /LoadRestrictionsNone|--enable-helm/.test(flag))) {
      throw new SourceError(
        'with these kustomize.buildOptions, generators and transformers must be files of the repository',
      );
    }
    const args = ['build', ...flags, ...(inflates ? capabilityFlags('--helm-', options, capabilities) : []), '.'];
    // Inflation leaves the charts that it pulls in the checkout.
    const key = inflates ? undefined : digestOf(['kustomize', await reads.summary(), project]);
    return toolRunner.inCheckout(project, { key, files: () => filesUnder(reads.root, reads.covered()) }, (root) =>
      withReplaced(input, join(root, original.path), replacement, () =>
        withEnvironment(input, references, (env) =>
          toolRunner.run(
            { program: 'kustomize', path: path || undefined, args, cwd: join(root, input.path), env },
            { confidential: () => secretFilesOf(input) },
          ),
        ),
      ),
    );
  };

  return {
    options: [
      'kustomize',
      replacement,
      flags,
      options.version,
      path,
      inflates && [options.kubeVersion, options.apiVersions],
    ],
    program: 'kustomize',
    wantsCapabilities: inflates && !(options.kubeVersion && options.apiVersions?.length),
    fetches,
    unpinned: [
      ...[...references.remote].map((url) => `the remote base ${shown(url)}`),
      ...[...references.remoteCharts.keys()].map((chart) => `the chart ${chart}`),
    ],
    warnings: configured
      .filter((flag) => PLUGIN_FLAGS.test(flag))
      .map((flag) => `${flag} in kustomize.buildOptions is not supported and has no effect`),
    run: async (capabilities) => {
      const text = await build(capabilities);
      const name = `the output of kustomize for ${input.path || '.'}`;
      const documents = await new Reader(input.toolRunner.deps.limits.values).documents(text, name);
      return { manifests: toManifests(documents, name), size: text.length, mayVary: inflates };
    },
  };
}

/** The files of a build that may hold secret values: generators' inputs, Secrets and the values of charts. */
async function secretFilesOf({ reads }: RenderInput): Promise<Confidential[]> {
  const files: Confidential[] = [];
  for (const { path, node } of await filesUnder(reads.root, reads.covered())) {
    const text = node.kind === 'file' ? (await node.read()).toString() : '';
    if (/\.(env|properties)$|values/.test(path) || /literals|kind"?:\s*"?Secret\b|valuesInline/.test(text))
      files.push({ name: path, text });
  }
  return files;
}

async function withoutMissingComponents(
  { reads, path }: RenderInput,
  options: KustomizeOptions,
): Promise<KustomizeOptions> {
  if (!options.ignoreMissingComponents || !options.components) return options;
  const found = await Promise.all(options.components.map((component) => reads.find(within(path, component))));
  return { ...options, components: options.components.filter((_, index) => found[index]) };
}

/** The original is moved aside rather than overwritten, since it may be a link, and is put back for the next user. */
async function withReplaced<T>(
  input: RenderInput,
  file: string,
  content: string | undefined,
  work: () => Promise<T>,
): Promise<T> {
  if (content === undefined) return work();
  return input.toolRunner.deps.scratch.withFiles(async (save) => {
    const aside = await save('');
    await rename(file, aside);
    await writeFile(file, content, { flag: 'wx' });
    const result = await work();
    await rename(aside, file);
    return result;
  });
}

/** Only a build that clones or inflates gets a temporary directory and the means to reach the network. */
async function withEnvironment<T>(
  input: RenderInput,
  references: References,
  work: (env: Record<string, string>) => Promise<T>,
): Promise<T> {
  if (references.remote.size === 0 && !references.inflatesCharts) return work({ GIT_ALLOW_PROTOCOL: 'none' });
  const { credentials, scratch, transport } = input.toolRunner.deps;
  for (const [chart, repository] of references.remoteCharts)
    credentials.requireListed(`the chart ${chart}`, repository, input.application.spec.project);
  const temporary = await scratch.directory();
  try {
    return await scratch.withFiles(async (save) => {
      const accesses = [...references.remote].flatMap((reference) => accessTo(input, reference));
      const git = await transport.environment(accesses, save);
      return work({ ...git, ...HELM_ENVIRONMENT, TMPDIR: temporary });
    });
  } finally {
    await remove(temporary);
  }
}

/** The project's credentials for the repository of a remote base, split off as Kustomize does it. */
function accessTo({ application, toolRunner }: RenderInput, reference: string): Access[] {
  const url = reference
    .replace(/^git::/i, '')
    .replace(/\?.*/, '')
    .replace(/^github\.com[/:]/i, 'https://github.com/');
  const repository =
    /^.*?\/_git\/[^/]+/.exec(url) ??
    /^.*?[^:/](?=\/\/)/.exec(url) ??
    /^.*?\.git(?=\/|$)/.exec(url) ??
    /^(\w+:\/\/)?[^/]+?[:/][^/]+\/[^/]+(?<!:\d+\/[^/]+)/.exec(url);
  const { credentials } = toolRunner.deps;
  credentials.requireListed('a remote base', repository?.[0] ?? url, application.spec.project);
  return [credentials.access(repository?.[0] ?? url, application.spec.project)];
}

import { MANIFEST_PATHS } from '../../api/annotations.js';
import { instanceOf } from '../../api/instance.js';
import { namesChartInRepository, source as sourceSchema, sourcesOf, type Source } from '../../api/source.js';
import { formatProblem, schemaProblems } from '../../api/validate.js';
import { isEmpty, isObject, mergePatch } from '../../lib/json.js';
import { normalizeUrl } from '../address.js';
import { childPath, within } from '../files.js';
import type { Origin } from '../origin.js';
import { SourceError, type Renderable } from '../sources.js';
import { directoryRecipe } from './directory.js';
import { helmRecipe } from './helm.js';
import { kustomizeRecipe } from './kustomize.js';
import { KUSTOMIZATION_NAMES } from './kustomize-references.js';
import { readMapping } from './manifests.js';
import { discoveredRecipe, pluginRecipe } from './plugin.js';
import { Reads } from './reads.js';
import type { Recipe, RenderInput } from './recipe.js';
import type { ToolRunner } from './tool-runner.js';
import { expandVariables } from './variables.js';

/** One source at its revision: what it reads, and how to render it or why that cannot be done. */
export interface SourcePlan {
  source: Source;
  path: string;
  reads: Reads;
  referenced: Map<string, Reads>;
  recipe: Recipe | SourceError;
  warnings: string[];
}

interface Pinned {
  source: Source;
  revision: string;
  origin: Origin;
}

/** A plan for each source that yields manifests. A missing revision or path is an error; other faults are in the plan. */
export async function planSources(
  application: Renderable,
  revisions: string[],
  toolRunner: ToolRunner,
  originOf: (source: Source, project: string) => Origin,
): Promise<SourcePlan[]> {
  const sources = checkedSources(application);
  if (revisions.length !== sources.length) {
    throw new SourceError(`the application has ${sources.length} sources but ${revisions.length} revisions`);
  }
  const pinned = sources.map((source, index) => ({
    source,
    revision: revisions[index] ?? '',
    origin: originOf(source, application.spec.project),
  }));
  const plans = [];
  for (const own of pinned.filter(({ source }) => source.path || source.chart || !source.ref)) {
    plans.push(await planSource(application, own, pinned, toolRunner));
  }
  return plans;
}

function checkedSources({ spec }: Renderable): Source[] {
  if (spec.sourceHydrator) throw new SourceError('sourceHydrator is not supported');
  const sources = sourcesOf(spec);
  if (sources.length === 0) throw new SourceError('the application has no source');
  for (const [index, { ref, chart }] of sources.entries()) {
    if (!ref) continue;
    if (!/^[\w-]+$/.test(ref))
      throw new SourceError(`the ref ${JSON.stringify(ref)} may hold only letters, digits, - and _`);
    if (chart) throw new SourceError(`the source with the ref ${ref} cannot have a chart`);
    if (sources.findIndex((other) => other.ref === ref) < index)
      throw new SourceError(`two sources have the ref ${ref}`);
  }
  return sources;
}

async function planSource(
  application: Renderable,
  own: Pinned,
  all: Pinned[],
  toolRunner: ToolRunner,
): Promise<SourcePlan> {
  const { source, revision, origin } = own;
  const reads = new Reads(await origin.open(revision), revision);
  const found = await reads.find(namesChartInRepository(source) ? '' : within('', source.path ?? ''));
  if (found?.node.kind !== 'folder')
    throw new SourceError(`${origin.name} has no directory ${source.path} at ${revision}`);
  const referenced = new Map<string, Reads>();
  const input: RenderInput = {
    application,
    instance: instanceOf(application, toolRunner.deps.settings.namespace),
    source,
    path: found.path,
    folder: found.node,
    reads,
    toolRunner,
    expand: (text) => expandVariables(text, input),
    referenced: async (name) => {
      const other = referencedSource(name, own, all);
      const root = await other.origin.open(other.revision);
      const known = referenced.get(name) ?? new Reads(root, other.revision);
      referenced.set(name, known);
      return known;
    },
  };
  const recipe = await withOverrides(input)
    .then((merged) => recipeFor({ ...input, source: merged }))
    .catch((error: unknown) => {
      if (error instanceof SourceError && !error.transient) return error;
      throw error;
    });
  // Nobody can tell what a plugin reads. Argo CD may well render what we cannot, and the mend may lie in any file.
  if (recipe instanceof SourceError || recipe.plugin) {
    reads.whole = true;
    for (const other of all.filter((candidate) => candidate !== own && candidate.source.ref)) {
      const whole = Object.assign(new Reads(await other.origin.open(other.revision), other.revision), { whole: true });
      referenced.set(other.source.ref ?? '', whole);
    }
  }
  return { source, path: found.path, reads, referenced, warnings: origin.warnings, recipe };
}

function referencedSource(name: string, own: Pinned, all: Pinned[]): Pinned {
  const other = all.find(({ source }) => source.ref === name);
  if (!other) throw new SourceError(`$${name} is used, but no source has the ref ${name}`);
  const sameRepository = !own.source.chart && normalizeUrl(other.source.repoURL) === normalizeUrl(own.source.repoURL);
  if (sameRepository && other.revision !== own.revision) {
    throw new SourceError(
      `$${name} is ${own.origin.name} at ${other.revision}, but the chart is from the same repository at ${own.revision}`,
    );
  }
  return other;
}

async function withOverrides({ instance, source, path, folder, reads }: RenderInput): Promise<Source> {
  let merged = source;
  for (const name of ['.argocd-source.yaml', `.argocd-source-${instance}.yaml`]) {
    const found = (await folder.child(name)) && (await reads.find(childPath(path, name)));
    if (found?.node.kind !== 'file') continue;
    const { repoURL, path: ownPath, chart, targetRevision } = source;
    const patched = mergePatch(merged, await readMapping(found.node, found.path)) as Source;
    merged = { ...patched, repoURL, path: ownPath, chart, targetRevision };
    const [problem] = schemaProblems(sourceSchema, merged);
    if (problem) throw new SourceError(`${found.path}: ${formatProblem(problem)}`);
  }
  return merged;
}

const RECIPES = { helm: helmRecipe, kustomize: kustomizeRecipe, directory: directoryRecipe, plugin: pluginRecipe };

async function recipeFor(input: RenderInput): Promise<Recipe> {
  const { source, folder } = input;
  const [tool, second] = (['helm', 'kustomize', 'directory', 'plugin'] as const).filter(
    (name) => !isUnset(source[name]) || (name === 'plugin' && source.plugin),
  );
  if (second) throw new SourceError(`a source cannot have both ${tool} and ${second} options`);
  if (tool) return RECIPES[tool](input);
  const discovered = await discoveredRecipe(input);
  if (discovered) return discovered;
  for (const name of KUSTOMIZATION_NAMES) if (await folder.child(name)) return kustomizeRecipe(input);
  return (await folder.child('Chart.yaml')) ? helmRecipe(input) : directoryRecipe(input);
}

function isUnset(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (!isObject(value)) return !value;
  return Object.entries(value).every(([key, member]) => (key === 'jsonnet' ? isUnset(member) : isEmpty(member)));
}

/** The part of the digest for one source. Clusters store digests, so its shape may never change. */
export async function summarize(plan: SourcePlan, own = plan.reads): Promise<unknown> {
  const refs = await Promise.all(
    [...plan.referenced].map(async ([name, reads]) => [name, await reads.summary()] as const),
  );
  return { own: await own.summary(), refs: Object.fromEntries(refs) };
}

/** What the application's manifest-generate-paths name, if it has any. */
export async function declaredReads({ metadata }: Renderable, plan: SourcePlan): Promise<Reads | undefined> {
  const { source, path, reads } = plan;
  const patterns = metadata.annotations?.[MANIFEST_PATHS]?.split(';')
    .map((pattern) => pattern.trim())
    .filter(Boolean);
  if (!patterns?.length || source.chart || source.repoURL.startsWith('oci://')) return undefined;
  const declared = new Reads(reads.root, reads.revision);
  try {
    for (const pattern of patterns) {
      const glob = within(pattern.startsWith('/') ? '' : path, pattern.replace(/^\/+/, ''));
      for (const match of await declared.glob(glob)) await declared.take(match);
    }
  } catch (error) {
    if (!(error instanceof SourceError) || error.transient) throw error;
    declared.whole = true;
  }
  // Paths that match nothing are a slip, which must not mean that the application never changes again.
  if (declared.covered().length === 0) declared.whole = true;
  return declared;
}

import { z } from 'zod';
import { isObject } from '../../lib/json.js';
import { childPath, find, walk, within, type Folder, type Found } from '../files.js';
import { LIMITS, tally, type Tally } from '../limits.js';
import { unpack } from '../registry/archive.js';
import { SourceError } from '../sources.js';
import { isExactVersion, newestMatch } from '../versions.js';
import { packageChart } from './helm-package.js';
import { readMapping } from './manifests.js';
import type { RenderInput } from './recipe.js';

/** How many dependencies are fetched at once. */
const DOWNLOADS = 4;

const scalar = z.union([z.string(), z.number(), z.bigint()]).transform(String).nullish();
const dependencyList = z
  .array(z.object({ name: z.string(), version: scalar, repository: z.string().nullish() }))
  .nullish();

interface Dependency {
  name: string;
  version: string;
  repository: string;
}

/** `to` is its place in the chart that Helm is given. */
type Download = Dependency & { to: string };

/** A chart's folder in the repository, and its place in the chart that Helm is given. */
interface Part {
  from: string;
  to: string;
}

export interface ChartPlan {
  /** Equal keys mean equal files, but for downloads. */
  key: unknown;
  fetches: boolean;
  unpinned: string[];
  download(): Promise<{ key: unknown; files: Found[] }>;
  /** The chart with its dependencies in place and its links replaced by what they lead to. */
  files(downloads: Found[]): Promise<Found[]>;
}

/** Does the work of `helm dependency build`, with this project's credentials and the shared cache. */
export async function planChart(input: RenderInput): Promise<ChartPlan> {
  const { reads } = input;
  const parts: (Part & { id: string })[] = [];
  const remote: Download[] = [];
  const visit = async ({ from, to }: Part, depth: number): Promise<void> => {
    if (depth > LIMITS.nesting)
      throw new SourceError(
        `chart dependencies form a loop at ${from}, or are nested more than ${LIMITS.nesting} deep`,
      );
    if (parts.length > LIMITS.charts)
      throw new SourceError(`the chart has more than ${LIMITS.charts} dependencies in the repository`);
    const found = await reads.take(from);
    if (found?.node.kind !== 'folder') throw new SourceError(`the chart dependency ${from} does not exist`);
    parts.push({ from: found.path, to, id: await found.node.id() });
    for (const [index, dependency] of (await missingDependencies(input, found.path)).entries()) {
      const slot = childPath(to, `charts/dependency-${index}`);
      if (!dependency.repository.startsWith('file://')) remote.push({ ...dependency, to: slot });
      else
        await visit({ from: within(found.path, dependency.repository.slice('file://'.length)), to: slot }, depth + 1);
    }
  };
  await visit({ from: input.path, to: '' }, 0);
  return {
    key: [parts, reads.whole && (await reads.root.id()), input.application.spec.project],
    fetches: remote.length > 0,
    unpinned: remote
      .filter(({ version }) => !isExactVersion(version))
      .map(({ name, version }) => `the chart dependency ${name} ${version}`),
    download: async () => {
      const charts = await fetchCharts(input, remote);
      return { key: await Promise.all(charts.map(({ node }) => node.id())), files: charts };
    },
    files: async (downloads) => {
      let files: Found[] = [];
      for (const part of parts) await flatten(reads.root, part, files, 0);
      for (const { path, node } of downloads)
        if (node.kind === 'folder') await flatten(node, { from: '', to: path }, files, 0);
      await checkSchemas(files, 0);
      const count = tallyOfDependencies(input);
      for (const { path } of downloads) files = await packageChart(files, path, 'archive', count);
      for (const { to } of parts.slice(1).reverse()) files = await packageChart(files, to, 'repository', count);
      return files;
    },
  };
}

async function missingDependencies(input: RenderInput, path: string): Promise<Dependency[]> {
  if (!(await input.reads.find(childPath(path, 'Chart.yaml'))))
    throw new SourceError(`${path || '.'} has no Chart.yaml`);
  const declared =
    (await dependenciesIn(input, path, 'requirements.yaml')) ?? (await dependenciesIn(input, path, 'Chart.yaml')) ?? [];
  if (declared.length === 0) return [];
  const locked =
    (await dependenciesIn(input, path, 'Chart.lock')) ?? (await dependenciesIn(input, path, 'requirements.lock'));
  const vendored = await vendoredCharts(input, childPath(path, 'charts'));
  const missing = new Map<string, Dependency>();
  for (const dependency of declared.filter(({ name, repository }) => repository !== '' && !vendored.has(name))) {
    const versions = locked?.filter(({ name }) => name === dependency.name).map(({ version }) => version);
    const version = versions ? lockedVersion(dependency, versions, path) : dependency.version;
    missing.set(`${dependency.name} ${version}`, { ...dependency, version });
  }
  return [...missing.values()];
}

function lockedVersion({ name, version, repository }: Dependency, versions: string[], path: string): string {
  const locked =
    repository.startsWith('file://') || versions.includes(version) ? version : newestMatch(versions, version);
  if (locked) return locked;
  throw new SourceError(`${childPath(path, 'Chart.lock')} has no ${name} ${version}: run helm dependency update`);
}

async function dependenciesIn({ reads }: RenderInput, folder: string, name: string): Promise<Dependency[] | undefined> {
  const found = await reads.find(childPath(folder, name));
  if (found?.node.kind !== 'file') return undefined;
  const parsed = dependencyList.safeParse((await readMapping(found.node, found.path)).dependencies);
  if (!parsed.success) throw new SourceError(`${found.path}: each dependency needs a name, a version and a repository`);
  return parsed.data?.map((entry) => ({
    name: entry.name,
    version: entry.version || '*',
    repository: entry.repository ?? '',
  }));
}

async function vendoredCharts({ reads }: RenderInput, path: string): Promise<Set<unknown>> {
  const folder = (await reads.find(path))?.node;
  const names = (folder?.kind === 'folder' ? await folder.names() : []).map(async (name) => {
    if (name.endsWith('.tgz')) return name.replace(/(-v?\d+\.\d+.*)?\.tgz$/, '');
    const chart = await reads.find(`${path}/${name}/Chart.yaml`);
    return chart?.node.kind === 'file' ? (await readMapping(chart.node, chart.path)).name : undefined;
  });
  return new Set(await Promise.all(names));
}

const tallyOfDependencies = ({ toolRunner }: RenderInput): Tally =>
  tally("the chart's dependencies", toolRunner.deps.limits.dependencySize);

async function fetchCharts(input: RenderInput, dependencies: Download[]): Promise<Found[]> {
  const count = tallyOfDependencies(input);
  const fetchOne = async (dependency: Download): Promise<Found> => {
    const chart = await fetchChart(input, dependency);
    for (const { node } of await walk(chart)) if (node.kind !== 'folder') count(await node.read());
    return { path: dependency.to, node: chart };
  };
  const charts: Found[] = [];
  for (let at = 0; at < dependencies.length; at += DOWNLOADS)
    charts.push(...(await Promise.all(dependencies.slice(at, at + DOWNLOADS).map(fetchOne))));
  return charts;
}

async function fetchChart(
  { application, source, toolRunner }: RenderInput,
  { name, version, repository }: Dependency,
): Promise<Folder> {
  const { project } = application.spec;
  const alias = /^(?:@|alias:)(.*)/.exec(repository)?.[1];
  const url = alias === undefined ? repository : toolRunner.deps.credentials.urlNamed(alias, project);
  if (!url)
    throw new SourceError(`the chart dependency ${name} is from ${repository}, but no repository Secret has that name`);
  toolRunner.deps.credentials.requireListed(`the chart dependency ${name}`, url, project);
  const origin = toolRunner.deps.chartOrigin({ repoURL: url, chart: name, helm: source.helm }, project);
  return origin.open(await origin.resolve({ repoURL: url, targetRevision: version }, toolRunner.deps.lookups.open(0)));
}

async function flatten(root: Folder, { from, to }: Part, files: Found[], depth: number): Promise<void> {
  const found = await find(root, from);
  if (!found) throw new SourceError(`the symlink ${from} leads nowhere`);
  if (depth > LIMITS.nesting) throw new SourceError(`the symlink ${from} is part of a loop`);
  if (files.length > LIMITS.files) throw new SourceError(`the chart has more than ${LIMITS.files} files`);
  if (found.node.kind !== 'folder') return void files.push({ path: to, node: found.node });
  for (const { path, node } of await walk(found.node)) {
    if (node.kind === 'file') files.push({ path: childPath(to, path), node });
    if (node.kind === 'link')
      await flatten(root, { from: childPath(found.path, path), to: childPath(to, path) }, files, depth + 1);
  }
}

/** Helm follows a schema's references to any file of the machine that it runs on. */
async function checkSchemas(files: Found[], depth: number): Promise<void> {
  if (depth > LIMITS.nesting) throw new SourceError(`charts are nested more than ${LIMITS.nesting} deep`);
  for (const { path, node } of files) {
    if (node.kind !== 'file') continue;
    if (/(^|\/)charts\/[^/]+\.tgz$/.test(path))
      await checkSchemas(await walk(await unpack(await node.read(), path)), depth + 1);
    if (/(^|\/)values\.schema\.json$/.test(path)) checkSchema((await node.read()).toString(), path);
  }
}

function checkSchema(text: string, path: string): void {
  let base: unknown;
  const references: string[] = [];
  try {
    const schema: unknown = JSON.parse(text, (key, value: unknown) => {
      if (/^\$(ref|dynamicRef|recursiveRef|schema)$/.test(key) && typeof value === 'string') references.push(value);
      if (/^\$?id$/.test(key) && typeof value === 'string' && /^\s*file:/i.test(value)) references.push(value);
      return value;
    });
    base = isObject(schema) && schema.$id;
  } catch {
    // Helm reports a schema that does not parse, or skips it if it is told to.
    return;
  }
  const remoteBase = typeof base === 'string' && /^https?:/.test(base);
  const local = references.find((target) =>
    remoteBase ? /^\s*file:/i.test(target) : !/^(#|https?:|urn:|$)/.test(target),
  );
  if (local !== undefined) throw new SourceError(`${path} refers to ${local}, which leads outside the repository`);
}

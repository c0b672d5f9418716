import { isObject, type JsonObject } from '../../lib/json.js';
import { childPath, OutsideError, within, type File } from '../files.js';
import { shown } from '../http.js';
import { SourceError } from '../sources.js';
import { parseDocuments, readMapping, textOf } from './manifests.js';
import type { Reads } from './reads.js';

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** Where a kustomization names files. Keys are in lower case, since Kustomize takes them in any. */
const FILE_FIELDS = [
  'crds',
  'configurations',
  'patchesstrategicmerge',
  'patches',
  'patches.path',
  'patchesjson6902.path',
  'replacements.path',
  'openapi.path',
  ...['configmapgenerator', 'secretgenerator'].flatMap((field) => [`${field}.envs`, `${field}.env`]),
  'helmglobals.confighome',
  'helmcharts.valuesfile',
  'helmcharts.additionalvaluesfiles',
];
/** Where the configuration of a built-in plugin does. */
const PLUGIN_FILE_FIELDS = ['path', 'paths', 'envs', 'env', 'replacements.path', 'targetfilepath'];
const REMOTE = /^(git::|[a-z][a-z0-9+.-]*:\/\/|[\w.-]+@[\w.-]+[:/]|github\.com[/:])/i;

export interface Kustomization {
  path: string;
  content: JsonObject;
}

export async function findKustomization(reads: Reads, folder: string): Promise<Kustomization | undefined> {
  for (const name of KUSTOMIZATION_NAMES) {
    const path = childPath(folder, name);
    const node = (await reads.find(path))?.node;
    if (node?.kind === 'file') return { path, content: await readMapping(node, path) };
  }
  return undefined;
}

/** Follows all that a kustomization refers to, records it as read, and refuses what leaves the repository. */
export class References {
  readonly remote = new Set<string>();
  /** The repository of each, by a description for people. */
  readonly remoteCharts = new Map<string, string>();
  inflatesCharts = false;
  /** Some plugin's configuration is itself built by Kustomize, so the files that it names cannot be known. */
  opaque = false;
  private readonly visited = new Set<string>();

  constructor(private readonly reads: Reads) {}

  async follow(folder: string, content: JsonObject): Promise<void> {
    this.visited.add(folder);
    for (const reference of textsAt(content, 'resources', 'bases', 'components')) await this.base(folder, reference);
    const sources = textsAt(content, 'configmapgenerator.files', 'secretgenerator.files').map(withoutKey);
    for (const reference of [...textsAt(content, ...FILE_FIELDS), ...sources]) await this.take(folder, reference);
    for (const reference of textsAt(content, 'generators', 'transformers', 'validators'))
      await this.plugin(folder, reference);
    if (valuesAt(content, 'helmchartinflationgenerator').length > 0) {
      throw new SourceError('helmChartInflationGenerator is not supported: use helmCharts');
    }
    for (const chart of valuesAt(content, 'helmcharts'))
      await this.chart(folder, chart, textsAt(content, 'helmglobals.charthome'));
  }

  private async take(folder: string, reference: string): ReturnType<Reads['take']> {
    if (/^(git::)?file:/i.test(reference)) throw new OutsideError(`the reference ${reference}`);
    // Kustomize tries even a URL or an inline patch as a path, so each has to pass for one.
    const path = within(folder, reference);
    if (REMOTE.test(reference)) this.remote.add(reference);
    return this.reads.take(path);
  }

  private async base(folder: string, reference: string): Promise<void> {
    const found = await this.take(folder, reference);
    if (found?.node.kind !== 'folder' || this.visited.has(found.path)) return;
    const kustomization = await findKustomization(this.reads, found.path);
    if (kustomization) await this.follow(found.path, kustomization.content);
  }

  private async plugin(folder: string, reference: string): Promise<void> {
    const found = await this.take(folder, reference);
    if (found?.node.kind === 'folder' || REMOTE.test(reference)) {
      this.opaque = this.reads.whole = true;
      return this.base(folder, reference);
    }
    const configurations = found ? await documentsIn(found.node, found.path) : inlineDocuments(reference);
    for (const configuration of configurations) await this.configuration(folder, configuration);
  }

  private async configuration(folder: string, configuration: unknown): Promise<void> {
    // A list's items are configurations too, and only the built-in plugins are understood.
    if (textsAt(configuration, 'apiversion')[0] !== 'builtin') this.reads.whole = true;
    for (const item of valuesAt(configuration, 'items')) await this.configuration(folder, item);
    const files = [
      ...textsAt(configuration, ...PLUGIN_FILE_FIELDS),
      ...textsAt(configuration, 'files').map(withoutKey),
    ];
    for (const reference of files) await this.take(folder, reference);
    if (!textsAt(configuration, 'kind').includes('HelmChartInflationGenerator')) return;
    for (const reference of textsAt(configuration, 'valuesfile', 'additionalvaluesfiles', 'confighome'))
      await this.take(folder, reference);
    await this.chart(folder, configuration, textsAt(configuration, 'charthome'));
  }

  private async chart(folder: string, chart: unknown, homes: string[]): Promise<void> {
    this.inflatesCharts = true;
    const words = textsAt(chart, 'name', 'releasename', 'version', 'repo');
    const flag = words.find((word) => word.startsWith('-') || word.split('/').includes('..'));
    if (flag)
      throw new SourceError(`helmCharts: ${JSON.stringify(flag)} is not allowed as a name, version or repository`);
    if (textsAt(chart, 'nametemplate').length > 0) throw new SourceError('helmCharts: nameTemplate is not supported');
    for (const home of homes.length > 0 ? homes : ['charts']) await this.take(folder, home);
    const [name, repository] = [textsAt(chart, 'name')[0], textsAt(chart, 'repo')[0]];
    if (repository) this.remoteCharts.set(`${name} from ${shown(repository)}`, repository);
  }
}

async function documentsIn(file: File, path: string): Promise<unknown[]> {
  return parseDocuments(textOf(await file.read(), path), path);
}

function inlineDocuments(reference: string): unknown[] {
  return parseDocuments(reference, 'an inline plugin configuration').filter(isObject);
}

function withoutKey(source: string): string {
  return source.slice(source.indexOf('=') + 1);
}

/** The values at a dotted path, through lists. */
function valuesAt(value: unknown, path: string): unknown[] {
  const step = (values: unknown[], key: string): unknown[] =>
    values
      .filter(isObject)
      .flatMap((object) =>
        Object.keys(object).flatMap((own) => (own.toUpperCase().toLowerCase() === key ? object[own] : [])),
      );
  return path
    .split('.')
    .reduce(step, [value])
    .filter((found) => found !== null);
}

function textsAt(value: unknown, ...paths: string[]): string[] {
  return paths
    .flatMap((path) => valuesAt(value, path))
    .filter((found): found is string => typeof found === 'string' && found !== '');
}

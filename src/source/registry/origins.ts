import type { Source } from '../../api/source.js';
import { clip, digestOf, isObject } from '../../lib/json.js';
import { decodeText } from '../../yaml/decode.js';
import { parseFirstYamlDocument } from '../../yaml/read.js';
import { hasLogin, type Access, type Credentials } from '../credentials.js';
import type { DiskCache } from '../disk-cache.js';
import type { Folder } from '../files.js';
import { shown, type Http } from '../http.js';
import type { Limits } from '../limits.js';
import type { Logins } from '../logins/logins.js';
import type { Lookup, Lookups } from '../lookups.js';
import { Memo } from '../memo.js';
import type { Origin } from '../origin.js';
import { SourceError } from '../sources.js';
import { isExactVersion, isRange, newestMatch } from '../versions.js';
import { unpack } from './archive.js';
import { ChartRepositories, mayLogIn, sha256, type ChartVersion } from './chart-index.js';
import { nameOf, OCI_DIGEST, OciRegistries, type OciRepository } from './oci.js';

interface Download {
  archive: Buffer;
  /** A chart's files lie in one directory of its archive. */
  isChart: boolean;
}

interface ChartStore {
  versions(lookup: Lookup): Promise<string[]>;
  download(version: string): Promise<Download>;
}

export interface RegistryTools {
  credentials: Credentials;
  http: Http;
  logins: Logins;
  disk: DiskCache;
  lookups: Lookups;
  limits: Limits;
}

/** An index that `resolve` has just read serves the download that follows. */
const RECENT = 60_000;

const OCI_REFERENCE = /^(oci:\/\/.+)\/([^/:@]+)(?::([^/@]+))?(?:@(.+))?$/;

const repositoryOf = (access: Access, chart: string): OciRepository => ({
  access,
  name: `${access.address.path}/${chart}`.slice(1),
});

/** Charts and artifacts: archives that are named by a version or a digest. */
export class RegistryOrigins {
  private readonly repositories: ChartRepositories;
  private readonly registries: OciRegistries;
  private readonly unpacked: Memo<{ root: Folder; size: number }>;

  constructor(private readonly tools: RegistryTools) {
    this.repositories = new ChartRepositories(tools.http, tools.logins, tools.limits);
    this.registries = new OciRegistries(tools.http, tools.logins, tools.limits);
    this.unpacked = new Memo(tools.limits.memoryCache, ({ size }) => size);
  }

  chart(source: Source, project: string | undefined): Origin {
    return this.chartAt(this.tools.credentials.access(source.repoURL, project, 'oci'), source, project);
  }

  /** A chart that another chart depends on. */
  dependency(source: Source, project: string): Origin {
    const access = this.tools.credentials.dependencyAccess(source.repoURL, source.chart ?? '', project);
    return this.chartAt(access, source, project);
  }

  private chartAt(access: Access, { chart = '', helm }: Source, project: string | undefined): Origin {
    const { scheme, url } = access.address;
    if (scheme === 'ssh' || scheme === 'file')
      throw new SourceError(`${url} is not a chart repository: use path, not chart, for a chart in Git`);
    const store =
      scheme === 'oci'
        ? this.registryStore(access, chart)
        : this.repositoryStore(access, chart, helm?.passCredentials ?? false, project);
    // An index may lead into a registry, where projects have different credentials.
    const scope = scheme === 'oci' ? undefined : this.tools.credentials.scopeOf(project);
    const name = `the chart ${chart} of ${url}`;
    const open = (version: string): Promise<Folder> =>
      this.open([access.key, chart, version, ...(scope ? [scope] : [])], name, () => store.download(version));
    return {
      name,
      warnings: access.warnings,
      resolve: async ({ targetRevision: wanted }, lookup) => {
        if (!wanted) throw new SourceError(`${name} needs a targetRevision`);
        if (isExactVersion(wanted) || OCI_DIGEST.test(wanted)) return wanted;
        const versions = await store.versions(lookup);
        const version = await lookup(access, `${chart} ${wanted}`, () =>
          Promise.resolve(versions.includes(wanted) ? wanted : newestMatch(versions, wanted)),
        );
        if (!version) throw new SourceError(`${name} has no version that matches ${JSON.stringify(clip(wanted, 200))}`);
        return version;
      },
      describe: (revision) => open(revision).then(() => ({ revision })),
      open,
      holds: async (_, revision, lookup) =>
        OCI_DIGEST.test(revision) || spelling(await store.versions(lookup), revision) !== undefined,
    };
  }

  artifact(repoURL: string, project: string | undefined): Origin {
    const access = this.tools.credentials.access(repoURL, project, 'oci');
    const repository = { access, name: access.address.path.slice(1) };
    const digestFor = (reference: string, lookup: Lookup): Promise<string | undefined> =>
      lookup(
        access,
        `manifest ${reference}`,
        async () => (await this.registries.manifest(repository, toTag(reference)))?.digest,
      );
    const open = async (digest: string): Promise<Folder> => {
      if (!OCI_DIGEST.test(digest)) throw new SourceError(`${JSON.stringify(clip(digest, 200))} is not an OCI digest`);
      return this.open([access.key, digest], access.address.url, () => this.registries.content(repository, digest));
    };
    return {
      name: access.address.url,
      warnings: access.warnings,
      resolve: async ({ targetRevision }, lookup) => {
        const wanted = targetRevision || 'latest';
        if (OCI_DIGEST.test(wanted)) return wanted;
        const tag = isRange(wanted) ? newestMatch(await this.tags(repository, lookup), wanted) : wanted;
        const digest = tag && (await digestFor(tag, lookup));
        if (!digest)
          throw new SourceError(`${access.address.url} has no tag that matches ${JSON.stringify(clip(wanted, 200))}`);
        return digest;
      },
      describe: (revision) => open(revision).then(() => ({ revision })),
      open,
      holds: async (_, revision, lookup) => (await digestFor(revision, lookup)) !== undefined,
    };
  }

  private repositoryStore(
    access: Access,
    chart: string,
    passCredentials: boolean,
    project: string | undefined,
  ): ChartStore {
    const chartVersions = async (lookup: Lookup): Promise<ChartVersion[]> =>
      (await lookup(access, 'index', () => this.repositories.index(access))).get(chart) ?? [];
    const findVersion = async (version: string, maxAge: number): Promise<ChartVersion | undefined> => {
      const known = await chartVersions(this.tools.lookups.open(maxAge));
      const versions = known.map((one) => one.version);
      const spelt = spelling(versions, version);
      return known.find((chartVersion) => chartVersion.version === spelt);
    };
    return {
      versions: (lookup) =>
        lookup(access, `versions ${chart}`, async () => (await chartVersions(lookup)).map(({ version }) => version)),
      download: async (version) => {
        const chartVersion = (await findVersion(version, RECENT)) ?? (await findVersion(version, 0));
        if (!chartVersion)
          throw new SourceError(`${access.address.url} has no version ${version} of the chart ${chart}`);
        const inRegistry = chartVersion.url.startsWith('oci://');
        const archive = inRegistry
          ? await this.pull(access, chartVersion, passCredentials, project)
          : await this.repositories.download(access, chartVersion, passCredentials);
        const doubted = chartVersion.digest ? chartVersion.digest !== sha256(archive) : inRegistry;
        if (doubted) await requireVersion(archive, chartVersion);
        return { archive, isChart: true };
      },
    };
  }

  /** A release whose URL is `oci://host/path/chart`, with a tag, a digest, both or neither. */
  private async pull(
    index: Access,
    chartVersion: ChartVersion,
    passCredentials: boolean,
    project?: string,
  ): Promise<Buffer> {
    const [, registry = '', chart = '', tag, digest] = OCI_REFERENCE.exec(chartVersion.url) ?? [];
    const own = this.tools.credentials.dependencyAccess(registry || chartVersion.url, chart, project);
    const lent = !hasLogin(own.fields) && mayLogIn(index, new URL(own.address.url), passCredentials);
    const plain = index.address.scheme === 'http' && index.address.host === own.address.host;
    const fields = { ...own.fields, ...index.fields, ...(plain && { insecureOCIForceHttp: 'true' }) };
    const access = lent ? { ...own, fields, version: digestOf([own.version, index.version]) } : own;
    return (await this.registries.content(repositoryOf(access, chart), digest ?? toTag(tag ?? chartVersion.version)))
      .archive;
  }

  private registryStore(access: Access, chart: string): ChartStore {
    const repository = repositoryOf(access, chart);
    return {
      versions: (lookup) => this.tags(repository, lookup),
      download: (version) => this.registries.content(repository, toTag(version)),
    };
  }

  private tags(repository: OciRepository, lookup: Lookup): Promise<string[]> {
    return lookup(repository.access, `tags ${nameOf(repository)}`, async () =>
      (await this.registries.tags(repository)).map(toVersion),
    );
  }

  private async open(identity: string[], name: string, download: () => Promise<Download>): Promise<Folder> {
    const key = digestOf(['archive', ...identity]);
    const load = async (): Promise<{ root: Folder; size: number }> => {
      const stored = await this.tools.disk.get(key);
      const { archive, isChart } = stored
        ? { archive: stored.subarray(1), isChart: stored[0] === 1 }
        : await download();
      const files = await unpack(archive, name);
      const root = isChart ? await chartIn(files, name) : files;
      if (!stored) await this.tools.disk.set(key, Buffer.concat([Buffer.of(Number(isChart)), archive]));
      return { root, size: files.size };
    };
    return (await this.unpacked.get(key, load)).root;
  }
}

async function chartIn(archive: Folder, name: string): Promise<Folder> {
  for (const entry of await archive.names()) {
    const node = await archive.child(entry);
    if (node?.kind === 'folder' && (await node.child('Chart.yaml'))) return node;
  }
  throw new SourceError(`the archive of ${name} holds no Chart.yaml`);
}

/** Helm ignores an index's digests, and many are stale. The archive must still be of the version that was pinned. */
async function requireVersion(archive: Buffer, { url, version }: ChartVersion): Promise<void> {
  const file = await (await chartIn(await unpack(archive, shown(url)), shown(url))).child('Chart.yaml');
  const metadata = file?.kind === 'file' && parseFirstYamlDocument(decodeText(await file.read()));
  const found = isObject(metadata) ? String(metadata.version) : 'none';
  if (!spelling([found], version))
    throw new SourceError(`the index gives ${shown(url)} as version ${version}, but it holds ${clip(found, 100)}`);
}

/** Helm takes 1.2.3 and v1.2.3 for one version. */
function spelling(versions: string[], version: string): string | undefined {
  return versions.includes(version)
    ? version
    : versions.find((other) => other.replace(/^v/, '') === version.replace(/^v/, ''));
}

/** A tag cannot hold a plus, so Helm writes an underscore. */
function toTag(version: string): string {
  return version.replace('+', '_');
}

function toVersion(tag: string): string {
  return tag.replace('_', '+');
}

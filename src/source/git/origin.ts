import { availableParallelism } from 'node:os';
import { posix } from 'node:path';
import type { Source } from '../../api/source.js';
import { FairSemaphore } from '../../lib/concurrency/fair-semaphore.js';
import { clip } from '../../lib/json.js';
import { createLru } from '../../lib/lru.js';
import { normalizeUrl } from '../address.js';
import { isOn, type Access, type Credentials } from '../credentials.js';
import type { DiskCache } from '../disk-cache.js';
import { folderOf, type Folder, type Node } from '../files.js';
import { LIMITS } from '../limits.js';
import type { Lookup } from '../lookups.js';
import { Memo } from '../memo.js';
import type { Origin } from '../origin.js';
import { SourceError } from '../sources.js';
import { isRange, newestMatch } from '../versions.js';
import { GitCache } from './cache.js';
import { LfsObjects, withLfsContent } from './lfs.js';
import type { GitTools, Refs, Repository } from './repository.js';
import { openTree, type Commit } from './store.js';

const FULL_ID = /^[0-9a-f]{40}$/i;
const SHORT_ID = /^[0-9a-f]{7,39}$/i;

/** Git repositories, each with its bare cache. */
export class GitOrigins {
  private readonly hosts = createLru<FairSemaphore>(5000);
  private readonly submoduleUrls = new Memo<Map<string, string>>(1000);
  private readonly cache: GitCache;
  private readonly lfs: LfsObjects;

  constructor(
    directory: string,
    private readonly credentials: Credentials,
    disk: DiskCache,
    tools: Omit<GitTools, 'slotsFor'>,
  ) {
    const all: GitTools = { ...tools, slotsFor: (host) => this.slotsFor(host) };
    this.cache = new GitCache(directory, all);
    this.lfs = new LfsObjects(all, disk);
  }

  origin(url: string, project: string | undefined): Origin {
    const access = this.credentials.access(url, project);
    return {
      name: access.address.url,
      warnings: access.warnings,
      resolve: (source, lookup) => this.resolve(access, source, lookup),
      describe: async (revision) => this.repository(access).describe(await this.commit(access, revision)),
      open: (revision) => this.open(access, revision, project, 0),
      holds: (source, revision, lookup) => this.holds(access, source, revision, lookup),
      log: async (from, to, limit) =>
        this.repository(access).log(await this.commit(access, from), await this.commit(access, to), limit),
    };
  }

  private async resolve(access: Access, source: Source, lookup: Lookup): Promise<string> {
    const wanted = source.targetRevision || 'HEAD';
    if (FULL_ID.test(wanted)) return wanted.toLowerCase();
    const id = matchRef(await this.refs(access, lookup), source);
    if (id) return id;
    if (SHORT_ID.test(wanted)) return (await this.commit(access, wanted)).revision;
    throw new SourceError(
      `${access.address.url} has no branch, tag or version that matches ${JSON.stringify(clip(wanted, 200))}`,
    );
  }

  private async holds(access: Access, source: Source, revision: string, lookup: Lookup): Promise<boolean> {
    if (!FULL_ID.test(revision)) return false;
    const repository = this.repository(access);
    const refs = await this.refs(access, lookup);
    const tip = matchRef(refs, source);
    if (tip) await repository.commit(access, tip);
    return (
      (tip !== undefined && (await repository.leadsTo(tip, revision))) || repository.anyLeadsTo(access, refs, revision)
    );
  }

  private refs(access: Access, lookup: Lookup): Promise<Refs> {
    return lookup(access, 'refs', () => this.repository(access).refs(access));
  }

  private async commit(access: Access, id: string): Promise<Commit> {
    if (!FULL_ID.test(id) && !SHORT_ID.test(id))
      throw new SourceError(`${JSON.stringify(clip(id, 200))} is not a commit ID`);
    return this.repository(access).commit(access, id.toLowerCase());
  }

  private async open(access: Access, revision: string, project: string | undefined, depth: number): Promise<Folder> {
    const { tree } = await this.commit(access, revision);
    const root = openTree(this.repository(access).reader, tree, async (path, commit) => {
      const written = (await this.submodulesOf(root)).get(path);
      // Git leaves such a directory empty too.
      if (written === undefined) return folderOf(() => Promise.resolve(new Map<string, Node>()));
      if (depth >= LIMITS.nesting) throw new SourceError(`submodules are nested more than ${LIMITS.nesting} deep`);
      return this.open(this.submoduleAccess(access, written, project), commit, project, depth + 1);
    });
    if (!isOn(access.fields.enableLfs)) return root;
    const config = await root.child('.lfsconfig');
    // Whoever can read a repository can read its own LFS content, but not always that of a server that it names.
    return withLfsContent(root, [access.address.url, config && project], async (pointer, path) => {
      const url = config?.kind === 'file' ? configValue((await config.read()).toString(), '(?:lfs)?url') : undefined;
      if (url === undefined) return this.lfs.read(access, undefined, pointer, path);
      const server = this.credentials.access(url, project);
      // Another server gets the credentials that the project has for its URL.
      const isOwn = normalizeUrl(url).replace(/(\.git)?\/info\/lfs$/, '') === normalizeUrl(access.address.url);
      if (!isOwn) this.credentials.requireListed('the server in .lfsconfig', url, project);
      return this.lfs.read(isOwn ? access : server, server.address.url, pointer, path);
    });
  }

  /** A submodule gets the credentials that the project has for its URL, and never its parent's. */
  private submoduleAccess({ address }: Access, written: string, project: string | undefined): Access {
    const path = address.path.slice(1);
    const base = address.url.slice(0, address.url.length - path.length);
    const url = /^\.\.?\//.test(written) ? base + posix.join(path, written) : written;
    this.credentials.requireListed('a submodule', url, project);
    return this.credentials.access(url, project);
  }

  private async submodulesOf(root: Folder): Promise<Map<string, string>> {
    const file = await root.child('.gitmodules');
    if (file?.kind !== 'file') return new Map();
    return this.submoduleUrls.get(await file.id(), async () => parseSubmodules((await file.read()).toString()));
  }

  private repository({ key }: Access): Repository {
    return this.cache.repository(key);
  }

  private slotsFor(host: string): FairSemaphore {
    const slots = this.hosts.get(host) ?? new FairSemaphore(Math.max(8, 2 * availableParallelism()));
    this.hosts.set(host, slots);
    return slots;
  }
}

const rangeMatches = new WeakMap<Refs, Map<string, string | undefined>>();

function matchRef(refs: Refs, { targetRevision, tagPrefix = '' }: Source): string | undefined {
  const wanted = targetRevision || 'HEAD';
  const spellings = [wanted, `refs/heads/${wanted}`, `refs/tags/${wanted}`, `refs/${wanted}`];
  const named = spellings.map((name) => refs.get(name)).find(Boolean);
  if (named || !isRange(wanted)) return named;
  const matches = rangeMatches.get(refs) ?? new Map<string, string | undefined>();
  rangeMatches.set(refs, matches);
  const key = `${tagPrefix}\n${wanted}`;
  if (!matches.has(key)) {
    const prefix = `refs/tags/${tagPrefix}`;
    const versions = [...refs.keys()]
      .filter((name) => name.startsWith(prefix))
      .map((name) => name.slice(prefix.length));
    const version = newestMatch(versions, wanted.startsWith(tagPrefix) ? wanted.slice(tagPrefix.length) : wanted);
    matches.set(key, version && refs.get(prefix + version));
  }
  return matches.get(key);
}

/** The URL of each submodule, by path. */
function parseSubmodules(text: string): Map<string, string> {
  const urls = new Map<string, string>();
  for (const section of text.split(/^[ \t]*\[/m)) {
    const [path, url] = [configValue(section, 'path'), configValue(section, 'url')];
    if (path && url) urls.set(path.replace(/\/$/, ''), url);
  }
  return urls;
}

/** The first value of a key in a text of Git's configuration format. `key` is a regular expression. */
function configValue(text: string, key: string): string | undefined {
  const [, quoted, plain] =
    new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*(?:"([^"\\n]*)"|([^#;\\r\\n]*))`, 'im').exec(text) ?? [];
  return quoted ?? plain?.trim();
}

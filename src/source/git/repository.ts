import { mkdir, readdir, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { FairSemaphore } from '../../lib/concurrency/fair-semaphore.js';
import { clip, digestOf } from '../../lib/json.js';
import { createLru } from '../../lib/lru.js';
import type { Access } from '../credentials.js';
import { formatSize, LIMITS, type Limits } from '../limits.js';
import { Memo } from '../memo.js';
import type { Exit, Processes, Run } from '../processes.js';
import { exists, remove, type Scratch } from '../scratch.js';
import { SourceError, type LoggedCommit, type Resolved } from '../sources.js';
import { ObjectReader } from './objects.js';
import { describeCommit, readCommit, type Commit } from './store.js';
import { GIT_ENVIRONMENT, type GitTransport } from './transport.js';

export interface GitTools {
  processes: Processes;
  scratch: Scratch;
  transport: GitTransport;
  limits: Limits;
  /** Slots for talking to one host, so that a host that hangs holds up no other. */
  slotsFor(host: string): FairSemaphore;
}

/** Commit IDs by full ref name, and HEAD. Tags are peeled. */
export type Refs = Map<string, string>;

/** Git prunes nothing, so a pin outlives a force-push. Each fetch is kept as one pack. */
const CONFIG = `[core]
repositoryformatversion = 0
bare = true
[gc]
auto = 0
[maintenance]
auto = false
[fetch]
unpackLimit = 1
[repack]
writeBitmaps = false
`;
const NOT_OFFERED =
  /not our ref|unadvertised object|couldn't find remote ref|no such remote ref|did not send all necessary/;

/** How often the size of a repository is taken while it is fetched. */
const SIZE_CHECK = 500;

/** Every object is in a pack, those that are still arriving included. */
export async function sizeOf(gitDir: string): Promise<number> {
  const packs = join(gitDir, 'objects', 'pack');
  const names = await readdir(packs).catch(() => []);
  const files = await Promise.all(names.map((name) => stat(join(packs, name)).catch(() => undefined)));
  return files.reduce((sum, file) => sum + (file?.size ?? 0), 0);
}

/** The bare cache of one repository, as one set of credentials sees it. */
export class Repository {
  readonly reader: ObjectReader;
  private commits = new Memo<Commit>(10_000);
  private readonly descriptions = new Memo<Resolved>(1000);
  private ancestry = new Memo<boolean>(10_000);
  /** For each commit, the latest tip known to lead to it. When that tip advances, one check covers all its commits. */
  private readonly witnesses = createLru<string>(20_000);
  private fetchedTips = new Memo<void>(1);
  /** The fetches that alone are over the limit, so that none is made twice. */
  private readonly oversized = createLru<SourceError>(100);
  private readonly writer = new FairSemaphore(1);

  constructor(
    private readonly tools: GitTools,
    private readonly gitDir: string,
    private readonly onSize: (bytes: number) => Promise<void>,
  ) {
    this.reader = new ObjectReader(tools.processes, gitDir);
  }

  /** Frees its space. What is asked for later is fetched again. */
  discard(): Promise<void> {
    return this.writer.use(() => this.empty());
  }

  async refs(access: Access): Promise<Refs> {
    // The cache directory may have been emptied under us.
    if (!(await exists(join(this.gitDir, 'HEAD')))) this.forget();
    const args = ['ls-remote', '--', access.address.url];
    const exit = await this.remote(access, { args, deadline: this.tools.limits.lookupTime });
    if (!exit.ok) throw this.tools.transport.failure(access, exit.stderr);
    const refs: Refs = new Map();
    for (const [, id = '', name = ''] of exit.stdout.toString().matchAll(/^([0-9a-f]{40})\t(.+?)(?:\^\{\})?$/gm)) {
      refs.set(name, id);
    }
    // Git takes a web page for an empty repository of its old, static protocol.
    if (refs.size === 0)
      throw new SourceError(
        `${access.address.url} lists no refs: it is empty, or its host is not answering as Git`,
        true,
      );
    return refs;
  }

  /** The commit of a full or short ID, fetched if need be. */
  commit(access: Access, id: string): Promise<Commit> {
    return this.commits.get(id, async () => {
      const commit = (await this.complete(id)) ?? (await this.writer.use(() => this.fetchCommit(access, id)));
      if (!commit) throw new SourceError(`${access.address.url} has no commit ${id}`);
      return commit;
    });
  }

  describe(commit: Commit): Promise<Resolved> {
    return this.descriptions.get(commit.revision, () => describeCommit(this.reader, commit));
  }

  async log(from: Commit, to: Commit, limit: number): Promise<LoggedCommit[]> {
    const format = ['--left-right', '--format=%m%H%n%an%n%s', '-z', `--max-count=${limit}`];
    const exit = await this.local(['log', ...format, `${from.revision}...${to.revision}`, '--']);
    if (!exit.ok) throw new SourceError('git could not read from the cache directory', true);
    const records = exit.stdout.toString().matchAll(/([<>])(\w+)\n([^\n]*)\n([^\0]*)\0/g);
    return [...records].map(([, side, revision = '', author = '', subject = '']) => ({
      revision,
      author: clip(author, 100),
      subject: clip(subject, 200),
      ...(side === '<' && { withdrawn: true as const }),
    }));
  }

  /** Whether a fetched tip leads to a commit. */
  async leadsTo(tip: string, commit: string): Promise<boolean> {
    const witness = this.witnesses.get(commit);
    const leads =
      (witness !== undefined && (await this.reaches([tip], witness))) || (await this.reaches([tip], commit));
    if (leads) this.witnesses.set(commit, tip);
    return leads;
  }

  /** Whether any of these refs leads to a commit. It fetches them all, so it is the last thing to ask. */
  async anyLeadsTo(access: Access, refs: Refs, commit: string): Promise<boolean> {
    const { tips, key } = tipsOf(refs);
    await this.fetchedTips.get(key, () => this.writer.use(() => this.fetchMissing(access, tips)));
    return this.reaches(tips, commit, key);
  }

  private reaches(tips: string[], commit: string, key = tips.join()): Promise<boolean> {
    if (tips[0] === commit) return Promise.resolve(true);
    return this.ancestry.get(`${key} ${commit}`, async () => {
      if (!(await this.cached(commit))) return false;
      const input = [commit, ...tips.map((tip) => `^${tip}`), ''].join('\n');
      const exit = await this.local(['rev-list', '--max-count=1', '--stdin'], input);
      if (!exit.ok) throw new SourceError('git could not read from the cache directory', true);
      return exit.stdout.length === 0;
    });
  }

  private async cached(id: string): Promise<Commit | undefined> {
    return (await exists(join(this.gitDir, 'HEAD'))) ? readCommit(this.reader, id) : undefined;
  }

  /**
   * A fetch that failed can leave a commit without its trees. Trees and renders are shared by ID, so such a commit
   * could name another repository's.
   */
  private async complete(id: string): Promise<Commit | undefined> {
    const commit = await this.cached(id);
    const args = commit && ['rev-list', '--objects', '--quiet', '--max-count=1', commit.revision];
    return args && (await this.local(args)).ok ? commit : undefined;
  }

  private async fetchCommit(access: Access, id: string): Promise<Commit | undefined> {
    const meanwhile = await this.complete(id);
    if (meanwhile) return meanwhile;
    // The ref only tells the next fetch what we have. Its name bounds how many there are.
    if (id.length === 40 && (await this.fetch(access, [`+${id}:refs/fetched/${id.slice(0, 2)}`])))
      return this.cached(id);
    // Some hosts hand out only the tips of their refs, and none takes a short ID.
    await this.fetchMissing(access, tipsOf(await this.refs(access)).tips);
    return this.complete(id);
  }

  private async fetchMissing(access: Access, tips: string[]): Promise<void> {
    await this.create();
    const present = await Promise.all(tips.map(async (tip) => Boolean(await this.reader.read(tip))));
    const missing = tips.filter((_, index) => !present[index]);
    if (missing.length > 0 && !(await this.fetch(access, missing))) {
      throw new SourceError(`the refs of ${access.address.url} moved while they were fetched`, true);
    }
  }

  /** False if the host does not offer what was asked for. */
  private async fetch(access: Access, refspecs: string[]): Promise<boolean> {
    const key = digestOf(refspecs);
    const refusal = this.oversized.get(key);
    if (refusal) throw refusal;
    await this.create();
    await this.tidy();
    const afresh = (await sizeOf(this.gitDir)) === 0;
    const exit = await this.fetchWithinLimit(access, refspecs);
    if (!exit) {
      await this.empty();
      const limit = formatSize(this.tools.limits.gitCache);
      // What force-pushes left behind may be all that was too much, so only a fetch from nothing is refused for good.
      const error = new SourceError(`${access.address.url} is over the Git cache's limit of ${limit}`, !afresh);
      if (afresh) this.oversized.set(key, error);
      throw error;
    }
    // A lock that a killed git left on a ref costs nothing: the objects have arrived.
    if (exit.ok || /cannot lock ref/.test(exit.stderr)) return true;
    if (NOT_OFFERED.test(exit.stderr)) return false;
    throw this.tools.transport.failure(access, exit.stderr);
  }

  /** Undefined if the repository has outgrown the cache. */
  private async fetchWithinLimit(access: Access, refspecs: string[]): Promise<Exit | undefined> {
    const { fetchTime: deadline, gitCache } = this.tools.limits;
    const outgrown = new AbortController();
    const measure = async (): Promise<void> => {
      const size = await sizeOf(this.gitDir);
      if (size > gitCache) outgrown.abort(new SourceError('it has outgrown the cache'));
      else await this.onSize(size);
    };
    const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--stdin'];
    const args = [`--git-dir=${this.gitDir}`, 'fetch', ...flags, '--', access.address.url];
    const run = { args, deadline, input: `${refspecs.join('\n')}\n`, signal: outgrown.signal };
    const timer = setInterval(() => void measure(), SIZE_CHECK);
    try {
      const exit = await this.remote(access, run).finally(measure);
      return outgrown.signal.aborted ? undefined : exit;
    } catch (error) {
      if (outgrown.signal.aborted) return undefined;
      throw error;
    } finally {
      clearInterval(timer);
    }
  }

  /** Drops all that rests on objects being there. */
  private forget(): void {
    this.commits = new Memo(10_000);
    this.ancestry = new Memo(10_000);
    this.fetchedTips = new Memo(1);
  }

  /** HEAD goes first: without it, what is left is never taken for a repository. */
  private async empty(): Promise<void> {
    await remove(join(this.gitDir, 'HEAD'));
    this.reader.stop();
    this.forget();
    await remove(this.gitDir);
    await this.onSize(0);
  }

  /** Writes the few files of a bare repository, which takes less than starting `git init`. */
  private async create(): Promise<void> {
    if (await exists(join(this.gitDir, 'HEAD'))) return;
    this.reader.stop();
    await remove(this.gitDir);
    const draft = await this.tools.scratch.directory();
    await mkdir(join(draft, 'objects', 'pack'), { recursive: true });
    await mkdir(join(draft, 'refs'));
    await writeFile(join(draft, 'config'), CONFIG);
    await writeFile(join(draft, 'HEAD'), 'ref: refs/heads/none\n');
    await mkdir(dirname(this.gitDir), { recursive: true });
    await rename(draft, this.gitDir);
  }

  /** Clears what broken fetches left, and joins the packs when there are many. */
  private async tidy(): Promise<void> {
    const packs = join(this.gitDir, 'objects', 'pack');
    const names = await readdir(packs);
    for (const name of names.filter((file) => file.startsWith('tmp_'))) await remove(join(packs, name));
    if (names.filter((name) => name.endsWith('.pack')).length < this.tools.limits.packs) return;
    await this.local(['repack', '-a', '-d', '--keep-unreachable', '--quiet']);
  }

  private remote(access: Access, command: Pick<Run, 'args' | 'deadline' | 'input' | 'signal'>): Promise<Exit> {
    const { processes, scratch, transport } = this.tools;
    const run = (): Promise<Exit> =>
      scratch.withFiles(async (save) => {
        const env = await transport.environment([access], save);
        return processes
          .run({ program: 'git', ...command, env, maxOutput: LIMITS.listingSize })
          .catch((error: unknown) => {
            if (!(error instanceof SourceError)) throw error;
            throw new SourceError(`cannot fetch ${access.address.url}: ${error.message}`, error.transient);
          });
      });
    return this.tools.slotsFor(access.address.host).use(run, access.key);
  }

  private local(args: string[], input?: string): Promise<Exit> {
    const limits = { deadline: this.tools.limits.fetchTime, maxOutput: LIMITS.listingSize };
    const run = { args: [`--git-dir=${this.gitDir}`, ...args], env: GIT_ENVIRONMENT, input, ...limits };
    return this.tools.slotsFor('').use(() => this.tools.processes.run({ program: 'git', ...run }));
  }
}

const tipsByRefs = new WeakMap<Refs, { tips: string[]; key: string }>();

/** Branches and tags. Hosts keep refs of their own, for pull requests, that no clone fetches. */
function tipsOf(refs: Refs): { tips: string[]; key: string } {
  const known = tipsByRefs.get(refs);
  if (known) return known;
  const tips = [
    ...new Set([...refs].filter(([name]) => /^(HEAD$|refs\/(heads|tags)\/)/.test(name)).map(([, id]) => id)),
  ];
  tipsByRefs.set(refs, { tips, key: digestOf(tips) });
  return tipsOf(refs);
}

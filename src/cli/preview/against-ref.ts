import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, realpath, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { promisify } from 'node:util';
import { keyOf } from '../../api/object.js';
import type { Baseline, Existing } from './baseline.js';
import { STDIN } from './documents.js';
import { Findings } from './findings.js';
import { fleetsOf, type Fleet } from './fleet.js';
import { PreviewInputs } from './inputs.js';
import { namespaceConfigFrom } from './namespace-config.js';
import type { PreviewOptions } from './options.js';
import { AS_ARGO, inNamespace, readSets } from './sets.js';

async function git(directory: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  // Whoever names a checkout trusts it, even if another user owns it, as in a CI container.
  const all = ['-c', 'safe.directory=*', '-C', directory, ...args];
  return (await promisify(execFile)('git', all, { env: { ...process.env, ...env } })).stdout.trimEnd();
}

/** Copies of the user's checkouts as they were at one ref. The checkouts themselves are never touched. */
class Past {
  readonly #copies = new Map<string, string | undefined>();
  readonly unchanged: string[] = [];

  constructor(
    private readonly ref: string,
    private readonly scratch: string,
  ) {}

  get found(): boolean {
    return [...this.#copies.values()].some((copy) => copy !== undefined);
  }

  /** Where a path was at the ref, or the path itself if it is in no checkout that has the ref. */
  async of(path: string): Promise<string> {
    if (path === STDIN || !existsSync(path)) return path;
    const real = await realpath(path);
    const folder = (await stat(real)).isDirectory() ? real : dirname(real);
    const top = await git(folder, ['rev-parse', '--show-toplevel']).catch(() => undefined);
    if (top !== undefined && !this.#copies.has(top)) this.#copies.set(top, await this.#copy(top));
    const copy = top === undefined ? undefined : this.#copies.get(top);
    if (top !== undefined && copy !== undefined) return join(copy, relative(top, real));
    this.unchanged.push(path);
    return path;
  }

  /** Those of the paths that existed at the ref. */
  async all(paths: string[]): Promise<string[]> {
    const past: string[] = [];
    for (const path of paths) past.push(await this.of(path));
    return past.filter((path) => path === STDIN || existsSync(path));
  }

  async #copy(top: string): Promise<string | undefined> {
    const verify = ['rev-parse', '--verify', '--end-of-options', `${this.ref}^{commit}`];
    const commit = await git(top, verify).catch(() => undefined);
    if (commit === undefined) return undefined;
    const copy = join(this.scratch, String(this.#copies.size));
    const env = { GIT_INDEX_FILE: `${copy}.index` };
    await git(top, ['-c', 'core.sparseCheckout=false', '-c', 'core.splitIndex=false', 'read-tree', commit], env);
    await git(top, ['checkout-index', '--all', `--prefix=${copy}/`], env);
    return copy;
  }
}

export interface RefRequest {
  ref: string;
  files: string[];
  options: PreviewOptions;
  /** A folder that lasts as long as the baseline. */
  scratch: string;
}

/** The sets, clusters and repositories of the command line, as they were at a Git ref. */
export async function refBaseline(request: RefRequest, fleets: Fleet[], findings: Findings): Promise<Baseline> {
  const { ref, files, options, scratch } = request;
  const past = new Past(ref, scratch);
  const pastFiles = await past.all(files);
  const clusters = options.clusters && (await past.all(options.clusters));
  const repo = [];
  for (const { url, directory } of options.repo ?? []) repo.push({ url, directory: await past.of(directory) });
  if (!past.found)
    throw new Error(`--against ${ref}: no Git checkout that holds these files has that ref; is it fetched?`);
  for (const path of past.unchanged)
    findings.warning(`is in no checkout that has ${ref}, so it counts as unchanged`, path);
  for (const { directory } of repo) await mkdir(directory, { recursive: true });

  // A change may be what mends a broken set, so faults of the past are no error.
  const faults = new Findings();
  const inputs = new PreviewInputs(await namespaceConfigFrom(clusters, faults), { ...options, repo });
  const current = new Map(fleets.map(({ set }) => [keyOf(set), set]));
  const applications = new Map<string, Existing>();
  const sets = inNamespace(await readSets(pastFiles, faults, AS_ARGO), options.namespace);
  if (sets.length + fleets.length + findings.errors.length === 0)
    findings.error(`no ApplicationSet in ${files.join(', ')}`);
  for (const fleet of await fleetsOf(sets, inputs, faults)) {
    const set = current.get(keyOf(fleet.set)) ?? fleet.set;
    for (const application of fleet.applications) applications.set(keyOf(application), { application, set });
  }
  const [fault] = faults.errors;
  if (fault) findings.warning(`${ref} has errors, so what it failed to generate counts as new: ${fault.message}`);
  return { applications, inputs };
}

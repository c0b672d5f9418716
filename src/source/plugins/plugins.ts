/**
 * Config management plugins: Argo CD's `argocd-cmp-server` sidecars, each on a socket that is named after its plugin.
 * This file finds them, sidecar.ts calls one, and ../render/plugin.ts decides what to send.
 */
import { setMaxListeners } from 'node:events';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { compareText } from '../../lib/json.js';
import { SourceError } from '../sources.js';
import { Sidecar } from './sidecar.js';

const SOCKET_SUFFIX = '.sock';

export class Plugins {
  /** A sidecar removes its socket when it stops. It stays here, so that its sources wait and are not read as plain files. */
  readonly #seen = new Map<string, Sidecar>();
  readonly #closing = new AbortController();
  #scanning?: Promise<void>;

  constructor(
    private readonly socketDir: string | undefined,
    /** How many sidecars there are. They start beside the controller, and may be slower. */
    private readonly count = 0,
  ) {
    setMaxListeners(0, this.#closing.signal);
  }

  /** As `plugin.name` in a source has them. */
  async names(): Promise<string[]> {
    return (await this.#known()).map(({ name }) => name);
  }

  /** In the order in which discovery asks them. Throws while one has yet to start. */
  async all(): Promise<Sidecar[]> {
    const known = await this.#known();
    if (known.length >= this.count) return known;
    throw new SourceError(`only ${known.length} of the ${this.count} plugin sidecars have started`, true);
  }

  async named(name: string): Promise<Sidecar> {
    const sidecar = (await this.#known()).find((known) => known.name === name);
    if (sidecar) return sidecar;
    const others = (await this.all()).map((known) => known.name);
    throw new SourceError(`plugin ${JSON.stringify(name)} is not installed: ${this.describe(others)}`);
  }

  /** What there is, for a message about a plugin that is missing. */
  describe(names: string[]): string {
    if (this.socketDir === undefined) return 'no plugin sidecar runs here (see --plugin-socket-dir)';
    return names.length > 0 ? `the sidecars serve ${names.join(', ')}` : `${this.socketDir} holds no sidecar's socket`;
  }

  close(): void {
    this.#closing.abort();
  }

  async #known(): Promise<Sidecar[]> {
    if (this.socketDir === undefined) return [];
    await (this.#scanning ??= this.#scan(resolve(this.socketDir)).finally(() => (this.#scanning = undefined)));
    return [...this.#seen.values()].sort((a, b) => compareText(a.name + SOCKET_SUFFIX, b.name + SOCKET_SUFFIX));
  }

  async #scan(directory: string): Promise<void> {
    const files = await readdir(directory).catch(({ code }: NodeJS.ErrnoException) => {
      throw new SourceError(`cannot read the plugin socket directory ${directory}: ${code}`, true);
    });
    for (const file of files.filter((name) => name.endsWith(SOCKET_SUFFIX))) {
      const [name, socket] = [file.slice(0, -SOCKET_SUFFIX.length), join(directory, file)];
      const found = await stat(socket).catch(() => undefined);
      if (!found?.isSocket()) continue;
      const runId = `${name} ${found.ino} ${found.mtimeMs}`;
      if (this.#seen.get(name)?.runId !== runId)
        this.#seen.set(name, new Sidecar(name, runId, socket, this.#closing.signal));
    }
  }
}

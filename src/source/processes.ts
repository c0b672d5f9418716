import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { statSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { findProgram } from '../lib/find-program.js';
import { formatDuration } from '../lib/time.js';
import { formatSize } from './limits.js';
import { SourceError } from './sources.js';

export type Program = 'git' | 'git-lfs' | 'helm' | 'helm3' | 'kustomize' | 'jsonnet';

export interface Command {
  program: Program;
  /** Another build of the program, which an administrator has configured. */
  path?: string;
  args: string[];
  cwd?: string;
  /** All of its environment, but for PATH and a fixed locale. */
  env?: Record<string, string>;
}

export interface Run extends Command {
  input?: string;
  deadline: number;
  maxOutput: number;
  /** Kills the program. The run then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface Exit {
  ok: boolean;
  stdout: Buffer;
  stderr: string;
}

const MAX_STDERR = 64 * 1024;

/** Starts child processes: without a shell, with a bare environment, and in a group of their own that can be ended. */
export class Processes {
  private readonly children = new Set<ChildProcessWithoutNullStreams>();
  private readonly found = new Map<Program, { path: string; build: string }>();
  private closed = false;

  constructor(private readonly paths: Partial<Record<Program, string>> = {}) {}

  /** `build` tells one build of the program from another, without the cost of running it. */
  locate(program: Program): { path: string; build: string } {
    const found = this.find(program);
    if (!found) throw new SourceError(`the ${program} program is not installed: put it on the PATH`);
    return found;
  }

  find(program: Program): { path: string; build: string } | undefined {
    const known = this.found.get(program);
    if (known) return known;
    const path = findProgram(this.paths[program] ?? program);
    if (!path) return undefined;
    const { size, mtimeMs } = statSync(path);
    this.found.set(program, { path, build: `${size}-${mtimeMs}` });
    return this.found.get(program);
  }

  start({ program, path = this.locate(program).path, args, cwd, env }: Command): ChildProcessWithoutNullStreams {
    if (this.closed) throw shuttingDown();
    const PATH = [...Object.values(this.paths).map((given) => dirname(given)), process.env.PATH].join(delimiter);
    const child = spawnOrRefuse(program, () =>
      spawn(path, args, { cwd: cwd ?? '/', detached: true, env: { PATH, LC_ALL: 'C', HOME: '/nonexistent', ...env } }),
    );
    this.children.add(child);
    child.on('close', () => this.children.delete(child));
    // A child that exits before it has read its input says why through its exit status.
    child.stdin.on('error', () => undefined);
    return child;
  }

  /** Resolves whatever the exit status. Rejects if the program cannot start, passes a limit or is killed. */
  run(run: Run): Promise<Exit> {
    return new Promise((done, fail) => {
      const { program, deadline, maxOutput } = run;
      const child = this.start(run);
      const chunks: Buffer[] = [];
      let size = 0;
      let stderr = '';
      const abort = (error: SourceError): void => {
        this.kill(child);
        fail(error);
      };
      // A slow Git host is an outage. A render that takes this long would do so again.
      const late = (): void =>
        abort(
          new SourceError(`${program} did not finish within ${formatDuration(deadline)}`, program.startsWith('git')),
        );
      const timer = setTimeout(late, deadline);
      run.signal?.addEventListener('abort', () => abort(run.signal?.reason as SourceError));
      child.stdout.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size <= maxOutput) chunks.push(chunk);
        else abort(new SourceError(`the output of ${program} is over the limit of ${formatSize(maxOutput)}`));
      });
      child.stderr.on('data', (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-MAX_STDERR)));
      child.on('error', (error: NodeJS.ErrnoException) => fail(cannotStart(program, error)));
      child.on('close', (code, signal) => {
        clearTimeout(timer);
        if (this.closed) fail(shuttingDown());
        else if (signal) fail(new SourceError(`${program} was killed by ${signal}`, true));
        else done({ ok: code === 0, stdout: Buffer.concat(chunks), stderr });
      });
      child.stdin.end(run.input);
    });
  }

  /** Ends a child and whatever it started, such as ssh. */
  kill(child: ChildProcessWithoutNullStreams): void {
    if (child.pid === undefined || !this.children.has(child)) return;
    try {
      process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The group has just ended by itself.
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    const ended = [...this.children].map((child) => new Promise((done) => child.once('close', done)));
    for (const child of this.children) {
      child.ref();
      this.kill(child);
    }
    await Promise.all(ended);
  }
}

function spawnOrRefuse<T>(program: Program, start: () => T): T {
  try {
    return start();
  } catch (error) {
    throw cannotStart(program, error as NodeJS.ErrnoException);
  }
}

/** Only the code is quoted: Node's own message repeats the arguments and the environment. */
function cannotStart(program: Program, { code }: NodeJS.ErrnoException): SourceError {
  if (code === 'E2BIG') return new SourceError(`the options for ${program} are too long`);
  if (code === 'ERR_INVALID_ARG_VALUE') return new SourceError(`an option for ${program} holds a NUL character`);
  return new SourceError(`cannot start ${program}: ${code}`, true);
}

function shuttingDown(): SourceError {
  return new SourceError('the controller is shutting down', true);
}

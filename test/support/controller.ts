import { inject } from 'vitest';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { Daemon } from '../../src/sandbox/daemon.js';
import { answers, freePort, LOOPBACK, retryingPorts } from '../../src/sandbox/ports.js';
import { childEnvironment, cliPath } from './cli.js';
import { quickFlags } from './quick-start.js';

export interface ControllerOptions {
  kubeconfig: string;
  namespace: string;
  /** They come after the defaults, and so override them. */
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** The `fleetstep` to run. Default: this checkout's. */
  program?: string;
  /** Default: flags that suit a short run. */
  nodeFlags?: string[];
  /** A command that is to run the controller's own, given the cache folder. */
  wrapper?: (cacheDir: string) => string[];
  /** The route that must answer 200 before it counts as started. Default: /readyz. */
  waitFor?: '/readyz' | '/healthz';
}

/** `fleetstep controller` as a child process. */
export class Controller {
  /** `http://127.0.0.1:PORT`. A restart changes it. */
  url = '';
  readonly #runs: Daemon[] = [];

  private constructor(
    private readonly options: ControllerOptions,
    readonly cacheDir: string,
    /** Kills it and removes its cache. */
    readonly dispose: () => Promise<void>,
  ) {}

  static async start(options: ControllerOptions): Promise<Controller> {
    const cache = await scratchFolder('controller');
    const controller: Controller = new Controller(options, cache.path, async () => {
      await controller.kill();
      await cache.remove();
    });
    return controller.restart();
  }

  /** The present process: `pid`, `running`, `exited`, `signal()`. */
  get process(): Daemon {
    return this.#runs.at(-1)!;
  }

  /** Its output, across restarts. */
  get lines(): string[] {
    return this.#runs.flatMap(({ lines }) => lines);
  }

  /** Its JSON log records, across restarts. */
  logs(): Record<string, unknown>[] {
    return this.lines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  }

  async metrics(): Promise<string> {
    return (await fetch(`${this.url}/metrics`)).text();
  }

  /** SIGKILL. */
  kill(): Promise<number | string> {
    return this.process.kill();
  }

  /** SIGTERM. Gives the exit code. */
  stop(): Promise<number | string> {
    return this.process.stop();
  }

  /** Kills it if it runs, and starts it again on the same cache. */
  async restart(changes: Partial<ControllerOptions> = {}): Promise<this> {
    await this.#runs.at(-1)?.kill();
    const { kubeconfig, namespace, args = [], env, waitFor = '/readyz' } = Object.assign(this.options, changes);
    const { nodeFlags = quickFlags(inject('dist')) } = this.options;
    await retryingPorts(async () => {
      const address = `${LOOPBACK}:${await freePort()}`;
      const flags = [
        `--kubeconfig=${kubeconfig}`,
        `--namespace=${namespace}`,
        `--http-address=${address}`,
        `--cache-dir=${this.cacheDir}`,
        '--leader-elect=false',
      ];
      const [program, ...before] = [...(this.options.wrapper?.(this.cacheDir) ?? []), process.execPath];
      const daemon = new Daemon(
        program,
        [...before, ...nodeFlags, this.options.program ?? cliPath(), 'controller', ...flags, ...args],
        {
          name: 'fleetstep controller',
          env: await childEnvironment(env),
        },
      );
      this.#runs.push(daemon);
      this.url = `http://${address}`;
      await daemon.ready(() => answers(`${this.url}${waitFor}`));
    });
    return this;
  }
}

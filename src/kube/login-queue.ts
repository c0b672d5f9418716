import { digestOf } from '../lib/json.js';
import { steadyClock } from './clock.js';
import { runPlugin, type Credential, type ExecPlugin } from './credentials.js';
import { Limiter } from './limiter.js';

export interface LoginLimits {
  /** Programs at once, in each of the two queues. Argo's program takes 33 MB of its own. */
  concurrency: number;
  /** Milliseconds for which a login may keep others waiting. */
  patience: number;
  /** Milliseconds after which a caller is told that the login is still queued. The login keeps its place. */
  deadline: number;
}

/**
 * Runs the credential plugins of many clusters, a few at a time. A broken AWS login retries for a minute, so one that
 * keeps others waiting is ended, and starts again in a second queue where it delays only its like.
 */
export class LoginQueue {
  readonly #first: Limiter;
  readonly #slow: Limiter;
  readonly #pending = new Map<string, Promise<Credential>>();
  #waiting = 0;

  constructor(private readonly limits: LoginLimits = { concurrency: 8, patience: 5000, deadline: 180_000 }) {
    this.#first = new Limiter({ concurrency: limits.concurrency }, steadyClock);
    this.#slow = new Limiter({ concurrency: limits.concurrency }, steadyClock);
  }

  /** Clusters with the very same login, as is usual on GKE and AKS, share the run that is under way. */
  run(plugin: ExecPlugin): Promise<Credential> {
    const key = digestOf(plugin);
    const pending = this.#pending.get(key) ?? this.#runInTurn(plugin).finally(() => this.#pending.delete(key));
    this.#pending.set(key, pending);
    return new Promise((resolve, reject) => {
      const late = new Error(
        `credential plugin ${plugin.command} waits behind the slow or failing logins of other clusters`,
      );
      const timer = setTimeout(() => reject(late), this.limits.deadline);
      void pending.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  async #runInTurn(plugin: ExecPlugin): Promise<Credential> {
    this.#waiting += 1;
    const credential = await this.#first.run({
      send: () => {
        this.#waiting -= 1;
        return this.#runUnlessInTheWay(plugin);
      },
    });
    return credential ?? this.#slow.run({ send: () => runPlugin(plugin) });
  }

  async #runUnlessInTheWay(plugin: ExecPlugin): Promise<Credential | undefined> {
    const ending = new AbortController();
    const timer = setInterval(() => this.#waiting > 0 && ending.abort(), this.limits.patience);
    try {
      return await runPlugin(plugin, ending.signal);
    } catch (error) {
      if (ending.signal.aborted) return undefined;
      throw error;
    } finally {
      clearInterval(timer);
    }
  }
}

import { availableParallelism } from 'node:os';
import { FairSemaphore } from '../../lib/concurrency/fair-semaphore.js';
import type { Limits } from '../limits.js';
import { lazy } from '../memo.js';
import { describeFailure, isDeclined, type CallFailure } from './failure.js';
import type * as Protocol from './protocol.js';

/** Who a call is for, and what it may cost. */
export interface Caller {
  project: string;
  limits: Pick<Limits, 'lookupTime' | 'renderTime' | 'renderSize'>;
}

/** One run of `argocd-cmp-server`, which serves one plugin. */
export class Sidecar {
  /** Its own, so that a plugin which hangs delays neither another plugin nor Helm. */
  readonly #slots = new FairSemaphore(Math.max(4, availableParallelism()));
  #configuration?: () => Promise<Protocol.Configuration>;

  constructor(
    readonly name: string,
    /** Differs after a restart, which may have brought another plugin.yaml. */
    readonly runId: string,
    private readonly socket: string,
    private readonly signal: AbortSignal,
  ) {}

  configuration({ limits }: Caller): Promise<Protocol.Configuration> {
    this.#configuration ??= lazy(() =>
      this.#call(limits.lookupTime, limits.renderSize, (protocol, connection) =>
        protocol.checkConfiguration(connection),
      ),
    );
    return this.#configuration();
  }

  matches(upload: () => Promise<Protocol.Upload>, caller: Caller): Promise<boolean> {
    return this.#send(upload, caller, (protocol, connection, sent) =>
      protocol.matchRepository(connection, sent).catch((error: CallFailure & Error) => {
        if (isDeclined(error)) return false;
        throw error;
      }),
    );
  }

  generate(upload: () => Promise<Protocol.Upload>, caller: Caller): Promise<string[]> {
    return this.#send(upload, caller, (protocol, connection, sent) => protocol.generateManifests(connection, sent));
  }

  /** The upload is made once a slot is free, so that those who wait hold no archive in memory. */
  #send<T>(
    upload: () => Promise<Protocol.Upload>,
    { project, limits }: Caller,
    method: (protocol: typeof Protocol, connection: Protocol.Connection, upload: Protocol.Upload) => Promise<T>,
  ): Promise<T> {
    return this.#slots.use(async () => {
      const sent = await upload();
      return this.#call(limits.renderTime, limits.renderSize, (protocol, connection) =>
        method(protocol, connection, sent),
      );
    }, project);
  }

  async #call<T>(
    timeout: number,
    maxReplySize: number,
    method: (protocol: typeof Protocol, connection: Protocol.Connection) => Promise<T>,
  ): Promise<T> {
    const protocol = await import('./protocol.js');
    const connection = { socket: this.socket, timeout, maxReplySize, signal: this.signal };
    const start = performance.now();
    try {
      return await method(protocol, connection);
    } catch (error) {
      throw describeFailure(this.name, error as CallFailure, connection, performance.now() - start);
    }
  }
}

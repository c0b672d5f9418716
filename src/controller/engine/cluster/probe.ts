import { hasStatus, type KubeApi } from '../../../kube/api.js';
import { clip, messageOf } from '../../../lib/json.js';
import type { Clock } from '../../../lib/time.js';

const LONGEST_PAUSE = 10_000;

export type ProbeState = { kind: 'asking' } | { kind: 'up' } | { kind: 'down'; cause: string };

/** Whether a cluster answers. It asks only after a failure, and no reconcile ever waits for the answer. */
export class ClusterProbe {
  state: ProbeState = { kind: 'asking' };
  #probing = false;
  #stopped = false;
  #cancel?: () => void;

  constructor(
    private readonly api: KubeApi,
    private readonly clock: Clock,
    /** How long a cluster must be silent before thousands of applications are rewritten to say so. */
    private readonly grace: number,
    private readonly changed: () => void,
  ) {
    this.check();
  }

  /** Call after a request has failed in a way that may concern the whole cluster. */
  check(): void {
    if (this.#probing) return;
    this.#probing = true;
    void this.#probe(this.clock.now(), 1);
  }

  stop(): void {
    this.#stopped = true;
    this.#cancel?.();
  }

  async #probe(since: number, attempt: number): Promise<void> {
    const cause = await this.#failure();
    if (this.#stopped) return;
    if (cause === undefined) {
      this.#probing = false;
      this.#enter({ kind: 'up' });
      return;
    }
    this.#enter(this.clock.now() - since >= this.grace ? { kind: 'down', cause } : { kind: 'asking' });
    const pause = Math.min(250 * attempt, LONGEST_PAUSE);
    this.#cancel = this.clock.after(pause, () => void this.#probe(since, attempt + 1));
  }

  async #failure(): Promise<string | undefined> {
    try {
      await this.api.read('/version');
      return undefined;
    } catch (error) {
      return hasStatus(error, 403, 429) ? undefined : clip(messageOf(error), 300);
    }
  }

  /** The first cause of an outage stands, so that statuses which quote it are written once. */
  #enter(state: ProbeState): void {
    if (state.kind === this.state.kind) return;
    this.state = state;
    this.changed();
  }
}

import type { Rollout } from '../../api/rollout.js';
import type { Clock } from '../../lib/time.js';
import type { ChangeSummary } from '../../rollout/changes/summary.js';

/** A request for approval waits this long for the summary of what is to be approved. */
const SUMMARY_WAIT = 20_000;

interface Waiting {
  send(summary?: ChangeSummary): void;
  cancel(): void;
}

/** The requests for approval that wait for their summaries. */
export class ApprovalRequests {
  /** By the UID of the Rollout, and then by step. */
  readonly #waiting = new Map<string | undefined, Map<string, Waiting>>();

  constructor(private readonly clock: Clock) {}

  add(rollout: Rollout, step: string, send: Waiting['send']): void {
    this.release(rollout, step);
    const steps = this.#waiting.get(rollout.metadata.uid) ?? new Map<string, Waiting>();
    const cancel = this.clock.after(SUMMARY_WAIT, () => this.release(rollout, step));
    this.#waiting.set(rollout.metadata.uid, steps.set(step, { send, cancel }));
  }

  has({ metadata: { uid } }: Rollout, step: string): boolean {
    return this.#waiting.get(uid)?.has(step) ?? false;
  }

  /** Sends a step's request, if one waits. */
  release({ metadata: { uid } }: Rollout, step: string, summary?: ChangeSummary): void {
    this.#release(uid, step, summary);
  }

  /** Sends the requests of one Rollout, or of all, as they are. */
  flush(rollout?: Rollout): void {
    for (const uid of rollout ? [rollout.metadata.uid] : [...this.#waiting.keys()])
      for (const step of [...(this.#waiting.get(uid)?.keys() ?? [])]) this.#release(uid, step);
  }

  #release(uid: string | undefined, step: string, summary?: ChangeSummary): void {
    const steps = this.#waiting.get(uid);
    const waiting = steps?.get(step);
    steps?.delete(step);
    if (steps?.size === 0) this.#waiting.delete(uid);
    waiting?.cancel();
    waiting?.send(summary);
  }
}

import type { Logger } from 'pino';
import type { KubeObject } from '../api/object.js';
import { EVENTS } from '../api/resources.js';
import { clip, digestOf, messageOf } from '../lib/json.js';
import { withoutLogins } from '../lib/mask.js';
import { timestamp, type Clock } from '../lib/time.js';
import { hasStatus, type KubeApi } from './api.js';

export interface Notice {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

interface Series {
  event: KubeObject & Record<string, unknown>;
  count: number;
  last: number;
  written: boolean;
}

/** Events are a courtesy: past this backlog they are dropped rather than held in memory. */
const BACKLOG = 1000;
const REMEMBERED = 4096;

/** Writes Events in the background, one at a time. A repeat raises the count of the first. */
export class EventRecorder {
  readonly #series = new Map<string, Series>();
  readonly #backlog = new Set<Series>();
  #sending?: Promise<void>;

  constructor(private readonly options: { api: KubeApi; clock: Clock; log: Logger }) {}

  /** Never blocks or throws. */
  record(object: KubeObject, notice: Notice): void {
    if (this.#backlog.size >= BACKLOG) {
      this.options.log.debug({ reason: notice.reason }, 'dropped an Event');
      return;
    }
    const now = this.options.clock.now();
    const id = digestOf([object.metadata.uid, notice.type, notice.reason, notice.message]);
    const series = this.#series.get(id) ?? {
      event: eventOf(object, notice, id, now),
      count: 0,
      last: now,
      written: false,
    };
    series.count += 1;
    series.last = now;
    this.#series.delete(id);
    this.#series.set(id, series);
    const [oldest] = this.#series.keys();
    if (oldest !== undefined && this.#series.size > REMEMBERED) this.#series.delete(oldest);
    this.#backlog.add(series);
    this.#sending ??= this.#drain();
  }

  /** Resolves when all that was recorded has been written or given up. */
  async flush(): Promise<void> {
    await this.#sending;
  }

  async #drain(): Promise<void> {
    for (const series of this.#backlog) {
      this.#backlog.delete(series);
      await this.#send(series).catch((error: unknown) =>
        this.options.log.debug({ error: messageOf(error) }, 'could not write an Event'),
      );
    }
    this.#sending = undefined;
  }

  async #send(series: Series): Promise<void> {
    const { api } = this.options;
    const tally = { count: series.count, lastTimestamp: timestamp(series.last) };
    if (series.written) {
      try {
        await api.patch(EVENTS, series.event.metadata, { merge: tally });
        return;
      } catch (error) {
        // The server lets Events expire.
        if (!hasStatus(error, 404)) throw error;
      }
    }
    series.written = true;
    await api.create(EVENTS, { ...series.event, ...tally });
  }
}

function eventOf({ apiVersion, kind, metadata }: KubeObject, notice: Notice, id: string, now: number): Series['event'] {
  const { namespace, name, uid } = metadata;
  const suffix = `${Math.floor(now).toString(16)}${id.slice(0, 8)}`;
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { namespace: namespace ?? 'default', name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}` },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    type: notice.type,
    reason: notice.reason,
    message: clip(withoutLogins(notice.message)),
    source: { component: 'fleetstep' },
    reportingComponent: 'fleetstep',
    firstTimestamp: timestamp(now),
  };
}

import { STATUS_CODES } from 'node:http';
import { Counter, Gauge } from 'prom-client';
import { NOTIFY } from '../../api/annotations.js';
import type { Secret } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { ApiError } from '../../kube/api.js';
import { settlesWithin } from '../../kube/clock.js';
import { clip, messageOf } from '../../lib/json.js';
import { withoutLogins } from '../../lib/mask.js';
import type { Access } from '../../source/hosts/access.js';
import { bearer, succeeded, type HostClient, type HostRequest } from '../../source/hosts/client.js';
import { isUnchanged, statusRequest } from '../../source/hosts/commit-status.js';
import { shown } from '../../source/hosts/host-error.js';
import { pauseAfter } from '../../source/hosts/rate-limit.js';
import type { Context } from '../context.js';
import { createHostAccess, objectName, type HostContext } from '../host-access.js';
import { commitStatusesOf } from './commits.js';
import { isEcho, slackMessage, webhookMessage } from './messages.js';
import type { Notice } from './notice.js';
import { Outbox, TransientError } from './outbox.js';
import { MAX_RECEIVERS, receiverNames, receiverOf, type Receiver } from './receiver.js';

const TIMEOUT = 10_000;
/** A standby is waiting for the Lease, so a slow receiver gets no more than this at shutdown. */
const LAST_CALL = 500;

export type NotifierContext = HostContext & Pick<Context, 'log' | 'registry' | 'events'>;

function requestsFor(receiver: Receiver, notice: Notice, history: readonly Rollout[], time: number): HostRequest[] {
  const { type, url, token = '', events } = receiver;
  if (type !== 'slack' && type !== 'webhook') {
    return commitStatusesOf(notice, history).flatMap((status) => statusRequest({ type, url, token }, status) ?? []);
  }
  if (!events.includes(notice.milestone) || isEcho(notice)) return [];
  const body = JSON.stringify(type === 'slack' ? slackMessage(notice) : webhookMessage(notice, time));
  return [{ url: url.href, body, credentials: token ? bearer(token) : undefined, statusOnly: true }];
}

/** Tells each receiver that a set names of the set's milestones. Nothing here is awaited by a reconciler. */
export class Notifier {
  readonly #outbox: Outbox;
  readonly #accessOf: (namespace: string) => Access;
  readonly #outcomes: Counter<'outcome'>;

  constructor(private readonly context: NotifierContext) {
    const outbox = (this.#outbox = new Outbox(context.clock));
    const registers = [context.registry];
    this.#accessOf = createHostAccess(context);
    this.#outcomes = new Counter({
      name: 'fleetstep_notifications_total',
      help: 'Messages and commit statuses, by outcome: sent or failed.',
      labelNames: ['outcome'],
      registers,
    });
    for (const outcome of ['sent', 'failed']) this.#outcomes.inc({ outcome }, 0);
    new Gauge({
      name: 'fleetstep_notifications_waiting',
      help: 'Milestones that wait for a receiver.',
      registers,
      collect() {
        this.set(outbox.size);
      },
    });
  }

  /** `history` is the lane's Rollouts as they are now. */
  notify(notice: Notice, history: readonly Rollout[]): void {
    const { namespace = '' } = notice.set.metadata;
    const { client } = this.#accessOf(namespace);
    const names = receiverNames(notice.set);
    const time = this.context.clock.now();
    if (names.length > MAX_RECEIVERS) {
      this.#failed(notice, 'any receiver', `${NOTIFY} names more than ${MAX_RECEIVERS} Secrets`);
      return;
    }
    for (const name of names) {
      const sent = new Set<string>();
      this.#outbox.add(`${namespace}/${name}`, {
        send: async () => {
          const receiver = await this.#read(namespace, name);
          await this.#postAll(client, receiver, requestsFor(receiver, notice, history, time), sent);
        },
        giveUp: (error) => this.#failed(notice, `receiver ${clip(name, 253)}`, messageOf(error)),
      });
    }
  }

  async stop(): Promise<void> {
    await settlesWithin(this.context.clock, LAST_CALL, this.#outbox.stop());
  }

  /** Read anew for each attempt, so that a rotated token works at once. */
  async #read(namespace: string, name: string): Promise<Receiver> {
    const address = { namespace, name: objectName('Secret', name) };
    const secret = await this.context.api.get<Secret>(SECRETS, address).catch((error: unknown) => {
      throw error instanceof ApiError && !error.transient ? error : new TransientError(messageOf(error));
    });
    return receiverOf(secret);
  }

  /** A repository that refuses its status does not keep the others from theirs, and a retry repeats none of them. */
  async #postAll(client: HostClient, receiver: Receiver, requests: HostRequest[], sent: Set<string>): Promise<void> {
    const refusals: unknown[] = [];
    for (const request of requests.filter(({ url }) => !sent.has(url))) {
      try {
        await this.#post(client, receiver, request);
        sent.add(request.url);
        this.#outcomes.inc({ outcome: 'sent' });
      } catch (error) {
        if (error instanceof TransientError) throw error;
        refusals.push(error);
      }
    }
    if (refusals.length > 0) throw refusals[0];
  }

  /** The URL of a webhook is its password, so no error names it. */
  async #post(client: HostClient, { type, ca }: Receiver, request: HostRequest): Promise<void> {
    const url = new URL(request.url);
    if (!client.allowList.permits(url)) throw new Error("its URL is not in the controller's --allowed-urls");
    const headers = { 'content-type': 'application/json' };
    // A redirect would turn the POST into a GET, whose success says nothing.
    const reply = await client
      .send({
        ...request,
        body: request.body && withoutLogins(request.body),
        method: 'POST',
        headers,
        tls: { ca },
        timeout: TIMEOUT,
        keepRedirect: true,
      })
      .catch((error: unknown) => {
        throw new TransientError(messageOf(error).replace(`POST ${shown(url)}: `, ''));
      });
    if (succeeded(reply) || (type === 'gitlab' && isUnchanged(reply))) return;
    const { status } = reply;
    const answer = `it answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
    // GitLab updates a commit's statuses one at a time, and answers 409 to a request that waited too long for its turn.
    const busy = type === 'gitlab' && status === 409;
    // Slack and GitHub may ban a caller that does not wait out a rate limit, which GitHub can also report as a 403.
    const wait = type === 'webhook' ? 0 : pauseAfter(reply, this.context.clock.now());
    const transient = status >= 500 || status === 408 || status === 429 || busy || (status === 403 && wait > 0);
    throw transient ? new TransientError(answer, wait) : new Error(answer);
  }

  #failed({ set, milestone }: Notice, whom: string, cause: string): void {
    const { log, events } = this.context;
    const { namespace, name } = set.metadata;
    const message = `cannot notify ${whom}: ${cause}`;
    this.#outcomes.inc({ outcome: 'failed' });
    log.warn({ namespace, set: name, milestone }, message);
    events.record(set, { type: 'Warning', reason: 'NotificationFailed', message });
  }
}

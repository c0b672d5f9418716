import type { IncomingMessage, ServerResponse } from 'node:http';
import { Counter } from 'prom-client';
import { secretValue, type Secret } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { messageOf } from '../../lib/json.js';
import { Refusal } from '../../lib/requests.js';
import type { Context, Runnable } from '../context.js';
import { readSecretKey } from '../host-access.js';
import { RateLimit } from './rate-limit.js';
import { Refresher } from './refresher.js';
import { readEvent, senderOf, type Keys, type Sender } from './senders.js';

export interface Webhook extends Runnable {
  /** Answers a request for /api/webhook. It never rejects. */
  handle(request: IncomingMessage, response: ServerResponse): Promise<void>;
}

/** Read for each delivery, so that a new key holds at once. As in Argo, a value may point at `$key` or `$secret:key`. */
async function readKeys({ api, namespace }: Context): Promise<Keys> {
  const secret = await api.get<Secret>(SECRETS, { namespace, name: 'argocd-secret' });
  const own = (key: string): string | undefined => (secret && secretValue(secret, key)?.trim()) || undefined;
  return async (name) => {
    const value = own(`webhook.${name}`);
    const [, secretName, key] = /^\$([a-z0-9.-]+):([\w.-]+)$/.exec(value ?? '') ?? [];
    if (secretName && key) return readSecretKey(api, namespace, { secretName, key });
    // A generated secret may start with a dollar sign.
    return (value?.startsWith('$') && own(value.slice(1))) || value;
  };
}

/** Takes Git hosts' webhooks. It runs on every replica, so `context.api` must be one that may write without the Lease. */
export function startWebhook(context: Context): Webhook {
  const { log, registry } = context;
  const admission = new RateLimit(context.clock);
  const refresher = new Refresher(context);
  const deliveries = new Counter({
    name: 'fleetstep_webhook_deliveries_total',
    help: 'Requests to the webhook endpoint, by sender and status.',
    labelNames: ['provider', 'code'],
    registers: [registry],
  });

  async function accept(request: IncomingMessage, sender: Sender | undefined): Promise<string> {
    if (request.method !== 'POST') throw new Refusal(405, 'use POST');
    if (!sender) throw new Refusal(400, 'no header names a Git host that is supported');
    const event = await admission.withBody(request, async (body) =>
      readEvent(sender, { headers: request.headers, body }, await readKeys(context)),
    );
    if (event.kind !== 'nothing' && !refresher.take(event)) throw new Refusal(503, 'too many events are waiting');
    return 'accepted';
  }

  function refusalFor(error: unknown, provider: string): Refusal {
    if (error instanceof Refusal) {
      // A refusal that comes before the rate limit is not logged, or a flood would fill the log.
      if (error.status === 400 && provider !== 'unknown')
        log.warn({ provider, cause: error.message }, 'webhook refused');
      return error;
    }
    log.warn({ provider, error: messageOf(error) }, 'webhook could not be checked');
    return new Refusal(503, "the delivery could not be checked; see the controller's log");
  }

  return {
    stop: () => refresher.stop(),
    async handle(request, response) {
      const sender = senderOf(request.headers);
      const provider = sender?.provider ?? 'unknown';
      const { status, message } = await accept(request, sender).then(
        (accepted) => ({ status: 200, message: accepted }),
        (error: unknown) => refusalFor(error, provider),
      );
      deliveries.inc({ provider, code: status });
      if (status === 405) response.setHeader('allow', 'POST');
      if (status === 429 || status === 503) response.setHeader('retry-after', '1');
      // What is left of a refused body is dropped as it comes, so that the sender gets to read the answer.
      request.resume();
      response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${message}\n`);
    },
  };
}

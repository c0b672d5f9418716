import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { matchesSecret, Refusal } from '../../lib/requests.js';
import {
  azurePayloads,
  bitbucketPayloads,
  bitbucketServerPayloads,
  gitlabPayloads,
  hubPayloads,
  type HostEvent,
  type Payloads,
  type Provider,
} from './events.js';

export interface Delivery {
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** A key of argocd-secret, by its name after `webhook.`. */
export type Keys = (name: string) => Promise<string | undefined>;

export interface Sender {
  provider: Provider;
  /** The header that gives the sender away. */
  mark: string;
  /** The header that names the event. Default: `mark`. */
  eventHeader?: string;
  payloads: Payloads;
  /** True also when the administrator has set no key for this sender. */
  isGenuine(delivery: Delivery, keys: Keys): Promise<boolean>;
}

const header = ({ headers }: Pick<Delivery, 'headers'>, name: string): string => String(headers[name] ?? '');
function isSigned(delivery: Delivery, secret: string): boolean {
  const gitea = header(delivery, 'x-gitea-signature');
  const given =
    header(delivery, 'x-hub-signature-256') || (gitea && `sha256=${gitea}`) || header(delivery, 'x-hub-signature');
  const algorithm = given.startsWith('sha1=') ? 'sha1' : 'sha256';
  return matchesSecret(given, `${algorithm}=${createHmac(algorithm, secret).update(delivery.body).digest('hex')}`);
}

function signedWithOneOf(...names: string[]): Sender['isGenuine'] {
  return async (delivery, keys) => {
    const secrets = (await Promise.all(names.map(keys))).flatMap((secret) => secret ?? []);
    return secrets.length === 0 || secrets.some((secret) => isSigned(delivery, secret));
  };
}

function carrying(name: string, key: string): Sender['isGenuine'] {
  return async (delivery, keys) => {
    const secret = await keys(key);
    return secret === undefined || matchesSecret(header(delivery, name), secret);
  };
}

/** In the order in which they are tried: Gitea sends GitHub's headers too, and both Bitbuckets send X-Event-Key. */
const SENDERS: Sender[] = [
  {
    provider: 'gitea',
    mark: 'x-gitea-event',
    payloads: hubPayloads('gitea'),
    // Argo CD's server takes Gitea for Gogs, and its set controller takes it for GitHub.
    isGenuine: signedWithOneOf('gitea.secret', 'gogs.secret', 'github.secret'),
  },
  {
    provider: 'github',
    mark: 'x-github-event',
    payloads: hubPayloads('github'),
    isGenuine: signedWithOneOf('github.secret'),
  },
  {
    provider: 'gitlab',
    mark: 'x-gitlab-event',
    payloads: gitlabPayloads,
    isGenuine: carrying('x-gitlab-token', 'gitlab.secret'),
  },
  {
    provider: 'bitbucket',
    mark: 'x-hook-uuid',
    eventHeader: 'x-event-key',
    payloads: bitbucketPayloads,
    isGenuine: async (delivery, keys) =>
      (await carrying('x-hook-uuid', 'bitbucket.uuid')(delivery, keys)) &&
      signedWithOneOf('bitbucket.secret')(delivery, keys),
  },
  {
    provider: 'bitbucketServer',
    mark: 'x-event-key',
    payloads: bitbucketServerPayloads,
    isGenuine: signedWithOneOf('bitbucketserver.secret'),
  },
  {
    provider: 'azuredevops',
    mark: 'x-vss-activityid',
    payloads: azurePayloads,
    async isGenuine(delivery, keys) {
      const [username, password] = await Promise.all([keys('azuredevops.username'), keys('azuredevops.password')]);
      if (username === undefined && password === undefined) return true;
      const expected = Buffer.from(`${username ?? ''}:${password ?? ''}`).toString('base64');
      return matchesSecret(header(delivery, 'authorization'), `Basic ${expected}`);
    },
  },
];

export function senderOf(headers: IncomingHttpHeaders): Sender | undefined {
  return SENDERS.find(({ mark }) => headers[mark] !== undefined);
}

function payloadOf(delivery: Delivery): unknown {
  const text = delivery.body.toString();
  const isForm = header(delivery, 'content-type').includes('urlencoded') && !text.trimStart().startsWith('{');
  try {
    return JSON.parse((isForm ? new URLSearchParams(text).get('payload') : text) || 'null');
  } catch {
    throw new Refusal(400, 'the body is not JSON');
  }
}

/** Checks a delivery, and only then parses it. */
export async function readEvent(sender: Sender, delivery: Delivery, keys: Keys): Promise<HostEvent> {
  if (!(await sender.isGenuine(delivery, keys))) throw new Refusal(400, 'the signature or token is missing or wrong');
  const schema = sender.payloads(header(delivery, sender.eventHeader ?? sender.mark));
  if (!schema) throw new Refusal(400, 'this event is not used; send pushes and pull requests');
  const parsed = schema.safeParse(payloadOf(delivery));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Refusal(400, `unexpected payload: ${issue?.path.join('.') || 'body'}: ${issue?.message}`);
}

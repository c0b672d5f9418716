/** What to send to a repository: its Secret's own password, or a short-lived one for the Secret's key or identity. */
import { getKey } from '../../lib/json.js';
import type { Clock } from '../../lib/time.js';
import { isOn, type Access } from '../credentials.js';
import { basicAuthorization, type Http, type HttpReply, type HttpRequest } from '../http.js';
import { LIMITS } from '../limits.js';
import { AZURE_DEVOPS, REGISTRY_USER, requestEntraToken, requestRegistryToken } from './azure.js';
import { gitHubAppOf, requestGitHubToken, type CallGitHub } from './github-app.js';
import { parseServiceAccountKey, requestGoogleToken } from './google.js';
import { TokenCache, type Grant } from './token-cache.js';
import type { PostForm } from './token-service.js';

export interface Login {
  username?: string;
  password?: string;
  bearerToken?: string;
}

/** Clouds want another user name or token for a registry or chart repository than for Git. */
export type Protocol = 'git' | 'registry';

interface Issuer {
  identity: unknown;
  request(now: number): Promise<Grant>;
  /** Without one, the token is a bearer token. */
  username?: string;
}

export class Logins {
  private readonly tokens: TokenCache;

  constructor(
    private readonly http: Http,
    clock: Clock,
  ) {
    this.tokens = new TokenCache(clock);
  }

  async login(access: Access, protocol: Protocol): Promise<Login> {
    const issuer = this.issuerFor(access, protocol);
    if (!issuer) return access.fields;
    const token = await this.tokens.get(issuer.identity, (now) => issuer.request(now));
    return issuer.username === undefined ? { bearerToken: token } : { username: issuer.username, password: token };
  }

  /** The `Authorization` header for a registry or a chart repository. */
  async authorization(access: Access): Promise<string | undefined> {
    const { bearerToken, username, password } = await this.login(access, 'registry');
    if (bearerToken) return `Bearer ${bearerToken.trim()}`;
    return username || password ? basicAuthorization(username, password) : undefined;
  }

  /** After a refusal, so that the next try gets a new token. */
  forget(access: Access, protocol: Protocol): void {
    const issuer = this.issuerFor(access, protocol);
    if (issuer) this.tokens.forget(issuer.identity);
  }

  private issuerFor(access: Access, protocol: Protocol): Issuer | undefined {
    const { fields, address } = access;
    const post: PostForm = (url, body) =>
      this.send(access, {
        url,
        method: 'POST',
        body,
        headers: { 'content-type': 'application/x-www-form-urlencoded' },
      });
    if (fields.githubAppPrivateKey && protocol === 'git') {
      const app = gitHubAppOf((key) => getKey(fields, key), address.path.split('/')[1] ?? '');
      const call: CallGitHub = (method, url, authorization) =>
        this.send(access, { url, method, authorization, accept: 'application/vnd.github+json', keepRedirect: false });
      return { identity: app, username: 'x-access-token', request: (now) => requestGitHubToken(app, call, now) };
    }
    // As in Argo, a password outranks a cloud's identity.
    if (fields.password || fields.bearerToken) return undefined;
    if (fields.gcpServiceAccountKey) {
      const key = parseServiceAccountKey(fields.gcpServiceAccountKey);
      const username = protocol === 'git' ? key.client_email : 'oauth2accesstoken';
      return { identity: key, username, request: () => requestGoogleToken(key, post) };
    }
    if (!isOn(fields.useAzureWorkloadIdentity)) return undefined;
    if (protocol === 'git')
      return { identity: AZURE_DEVOPS, request: () => requestEntraToken(AZURE_DEVOPS, process.env, post) };
    const plain = address.scheme === 'http' || isOn(fields.insecureOCIForceHttp);
    const registry = new URL(`${plain ? 'http' : 'https'}://${address.host}`);
    const request = (): Promise<Grant> => requestRegistryToken(registry, process.env, post);
    return { identity: registry.href, username: REGISTRY_USER, request };
  }

  private send(access: Access, request: Omit<HttpRequest, 'deadline' | 'maxSize'>): Promise<HttpReply> {
    const limits = { deadline: LIMITS.lookupTime, maxSize: LIMITS.listingSize };
    return this.http.send(access, { keepRedirect: true, ...limits, ...request });
  }
}

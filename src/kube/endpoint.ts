import { createSecureContext } from 'node:tls';
import { Agent, ProxyAgent, type Dispatcher } from 'undici';
import { hostOf, INVALID_PROXY, parseProxy, proxyFor } from '../lib/http/proxy.js';
import { secureContext } from '../lib/http/trust.js';
import { hasRawLogin } from '../lib/mask.js';
import type { Credential, FetchCredential } from './credentials.js';

/** How to reach one API server. */
export interface Endpoint {
  /** It may end in a path, as behind Rancher. */
  server: string;
  /** PEM. Default: the public authorities, the system's and those that the environment names. */
  ca?: string;
  insecure?: boolean;
  serverName?: string;
  proxyUrl?: string;
  disableCompression?: boolean;
  /** Impersonation that the kubeconfig asks for. */
  headers?: Record<string, string | string[]>;
  credential: FetchCredential;
}

/** Below the idle limits of the API server and of the usual load balancers, so that we close first. */
export const KEEP_ALIVE = 25_000;
const CONNECT_TIMEOUT = 10_000;

export function parseServer(server: string): URL {
  const written = server.includes('://') ? server : `https://${server}`;
  if (hasRawLogin(written)) throw new Error("the login in the server's URL holds a /, ? or #; percent-encode it");
  const url = URL.parse(written);
  if (!url || !['http:', 'https:'].includes(url.protocol)) throw new Error('the server is not an http or https URL');
  return url;
}

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|::1)$/.test(hostOf(url));
}

export function proxyOf({ server, proxyUrl }: Endpoint): string | undefined {
  const proxy = proxyFor(parseServer(server), process.env, { proxy: proxyUrl });
  if (!proxy) return undefined;
  const url = parseProxy(proxy);
  if (!url) throw new Error(INVALID_PROXY);
  // Under the one name that it knows, undici too lets the proxy look up names.
  return url.href.replace(/^socks5h:/, 'socks5:');
}

/** It opens connections as needed, one per request under way, so a watch never holds up a request. */
export function openPool(endpoint: Endpoint, proxy: string | undefined, { cert, key }: Credential): Dispatcher {
  const tls = {
    // Shared, since parsing the certificates for each connection costs as much as its handshake.
    secureContext: endpoint.ca
      ? createSecureContext({ ca: endpoint.ca, cert, key })
      : secureContext({ cert, key }, process.env),
    servername: endpoint.serverName || undefined,
    rejectUnauthorized: !endpoint.insecure,
    timeout: CONNECT_TIMEOUT,
  };
  const pooling = { keepAliveTimeout: KEEP_ALIVE, allowH2: false };
  if (!proxy) return new Agent({ ...pooling, connect: tls });
  const proxyTls = proxy.startsWith('https:') ? { secureContext: secureContext({}, process.env) } : undefined;
  return new ProxyAgent({ ...pooling, uri: proxy, requestTls: tls, proxyTls });
}

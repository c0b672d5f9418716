import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import {
  exportCluster,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { load } from 'js-yaml';
import { z } from 'zod';
import { messageOf } from '../lib/json.js';
import { authorizationOf, runPlugin, type Credential, type FetchCredential } from './credentials.js';
import type { Endpoint } from './endpoint.js';

// @kubernetes/client-node reads the entries, and the schemas here add the fields that it drops. Its KubeConfig class is
// left out: that refuses the repeated names that kubectl merges, and takes half a second and 70 MB to load.

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

export interface Access {
  endpoint: Endpoint;
  /** The namespace of the context or of the Pod, else `default`. */
  namespace: string;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
/** Tokens and certificates in files are rotated in place. */
const REREAD = 60_000;

const maybe = <T extends z.ZodType>(schema: T): z.ZodType<z.infer<T> | undefined> =>
  z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional());
const text = maybe(z.string()).optional();
const flag = maybe(z.boolean()).optional();
const texts = maybe(z.array(z.string())).optional();

const clusterExtras = z.object({
  'disable-compression': flag,
  extensions: maybe(z.array(z.object({ name: text, extension: z.unknown() }))).optional(),
});

const execEntry = z.object({
  command: z.string(),
  args: texts,
  env: maybe(z.array(z.object({ name: z.string(), value: z.string() }))).optional(),
  apiVersion: text,
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

const userExtras = z.object({
  tokenFile: text,
  'as-uid': text,
  'as-groups': texts,
  exec: maybe(execEntry).optional(),
  'auth-provider': maybe(z.looseObject({ name: z.string() })).optional(),
});

const entries = maybe(z.array(z.looseObject({ name: z.coerce.string() }))).optional();
const kubeconfigFile = z.object({ 'current-context': text, clusters: entries, users: entries, contexts: entries });

type File = z.infer<typeof kubeconfigFile> & { path: string };
/** With the directory that its relative paths start from. */
type UserEntry = Partial<Omit<User, 'exec' | 'authProvider'>> & z.infer<typeof userExtras> & { directory: string };

export const decoded = (base64: string | undefined): string | undefined =>
  base64 ? Buffer.from(base64, 'base64').toString() : undefined;

function readKubeconfig(path: string): File {
  let document: unknown;
  try {
    const source = readFileSync(path, 'utf8');
    document = source.trim() === '' ? {} : load(source);
  } catch (error) {
    // A YAML error quotes the lines around it, which may hold a token.
    const { code, mark } = error as { code?: string; mark?: { line: number } };
    const cause = code === 'ENOENT' ? 'no such file' : (code ?? `invalid YAML at line ${(mark?.line ?? 0) + 1}`);
    throw new Error(`cannot read kubeconfig ${path}: ${cause}`, { cause: error });
  }
  return { ...checked(kubeconfigFile, document ?? {}, `kubeconfig ${path}`), path };
}

function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
  throw new Error(`${what} is invalid: ${problems.join('; ')}`);
}

/** As in kubectl, the first file that has the name wins. */
function find<T, Extras>(
  files: File[],
  { kind, name }: { kind: 'cluster' | 'user' | 'context'; name: string },
  read: (entries: unknown[]) => T[],
  extras: z.ZodType<Extras>,
): T & Extras & { directory: string } {
  for (const file of files) {
    const entry = file[`${kind}s`]?.find((candidate) => candidate.name === name);
    if (!entry) continue;
    const what = `${kind} "${name}" of ${file.path}`;
    const fields = checked(extras, entry[kind] ?? {}, what);
    try {
      return { ...(read([entry])[0] as T), ...fields, directory: dirname(file.path) };
    } catch (error) {
      throw new Error(`${what} is invalid: ${messageOf(error).replace(/^\w+\[0\]\./, '')}`, { cause: error });
    }
  }
  throw new Error(`no ${kind} "${name}" in kubeconfig ${files.map(({ path }) => path).join(', ')}`);
}

function fromPlugin(exec: z.infer<typeof execEntry>, directory: string, cluster: object): FetchCredential {
  return () =>
    runPlugin({
      ...exec,
      command: exec.command.includes('/') ? resolve(directory, exec.command) : exec.command,
      env: Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      cluster: exec.provideClusterInfo ? cluster : undefined,
      interactive: exec.interactiveMode !== 'Never' && Boolean(process.stdin.isTTY),
    });
}

function fromAuthProvider(authProvider: { name: string }): FetchCredential {
  if (authProvider.name !== 'oidc') {
    throw new Error(`auth-provider "${authProvider.name}" is not supported, as in kubectl; use an exec plugin`);
  }
  return async () => {
    const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
    const headers: { Authorization?: string } = {};
    await new OpenIDConnectAuth().applyAuthentication({ name: 'oidc', authProvider }, { headers });
    return { authorization: headers.Authorization, renewAt: Date.now() + REREAD };
  };
}

function credentialOf(user: UserEntry, clusterInfo: object): FetchCredential {
  const read = async (path: string | undefined): Promise<string | undefined> =>
    path ? readFile(resolve(user.directory, path), 'utf8') : undefined;
  const provider = user['auth-provider'] && fromAuthProvider(user['auth-provider']);
  const issued = user.exec ? fromPlugin(user.exec, user.directory, clusterInfo) : provider;
  return async (): Promise<Credential> => {
    const authorization = authorizationOf({ ...user, token: (await read(user.tokenFile)) ?? user.token });
    const cert = decoded(user.certData) ?? (await read(user.certFile));
    const key = decoded(user.keyData) ?? (await read(user.keyFile));
    if (authorization || !issued) return { authorization, cert, key, renewAt: Date.now() + REREAD };
    const fetched = await issued();
    return fetched.cert ? fetched : { ...fetched, cert, key };
  };
}

function impersonationOf(user: UserEntry): Endpoint['headers'] {
  if (!user.impersonateUser) return undefined;
  return {
    'impersonate-user': user.impersonateUser,
    ...(user['as-uid'] && { 'impersonate-uid': user['as-uid'] }),
    ...(user['as-groups'] && { 'impersonate-group': user['as-groups'] }),
  };
}

function fromFiles(files: File[], contextName: string): Access {
  const context = find(files, { kind: 'context', name: contextName }, newContexts, z.object({}));
  const cluster = find(files, { kind: 'cluster', name: context.cluster }, newClusters, clusterExtras);
  const { directory, extensions, caData, caFile } = cluster;
  const user = context.user ? find(files, { kind: 'user', name: context.user }, newUsers, userExtras) : { directory };
  const ca = decoded(caData) ?? (caFile ? readFileSync(resolve(directory, caFile), 'utf8') : undefined);
  const inline = { ...cluster, caFile: undefined, caData: ca && Buffer.from(ca).toString('base64') };
  const clusterInfo = {
    ...(exportCluster(inline) as { cluster: object }).cluster,
    config: extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
  const endpoint = {
    server: cluster.server,
    ca,
    insecure: cluster.skipTLSVerify,
    serverName: cluster.tlsServerName || undefined,
    proxyUrl: cluster.proxyUrl || undefined,
    disableCompression: cluster['disable-compression'],
    headers: impersonationOf(user),
    credential: credentialOf(user, clusterInfo),
  };
  return { endpoint, namespace: context.namespace ?? 'default' };
}

/** The access that a Pod is given, from the directory where its ServiceAccount is mounted. */
export function inCluster(env: NodeJS.ProcessEnv, directory = SERVICE_ACCOUNT): Access {
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port = '443' } = env;
  const endpoint = {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    ca: readFileSync(join(directory, 'ca.crt'), 'utf8'),
    disableCompression: true,
    credential: credentialOf({ directory, tokenFile: 'token' }, {}),
  };
  return { endpoint, namespace: readFileSync(join(directory, 'namespace'), 'utf8').trim() };
}

/** Looks where kubectl does: the option, then KUBECONFIG, then ~/.kube/config, then the Pod's ServiceAccount. */
export function loadAccess({ kubeconfig, context }: KubeconfigOptions, env = process.env): Access {
  const usual = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const files = (kubeconfig ? [kubeconfig] : usual.filter((path) => existsSync(path))).map(readKubeconfig);
  if (files.length === 0) {
    if (env.KUBERNETES_SERVICE_HOST && !context) return inCluster(env);
    throw new Error(`no kubeconfig at ${usual.join(', ')}; pass --kubeconfig or set KUBECONFIG`);
  }
  const name = context || files.find((file) => file['current-context'])?.['current-context'];
  if (!name) throw new Error('the kubeconfig has no current context; pass --context');
  return fromFiles(files, name);
}

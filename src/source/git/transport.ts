import { networkEnvironment, spellProxy } from '../../lib/http/child.js';
import { proxyFor } from '../../lib/http/proxy.js';
import { authorities, trustHint } from '../../lib/http/trust.js';
import { clip } from '../../lib/json.js';
import { isOn, redact, type Access } from '../credentials.js';
import { basicAuthorization } from '../http.js';
import type { Logins } from '../logins/logins.js';
import type { SaveFile } from '../scratch.js';
import { SourceError } from '../sources.js';
import { knownHostsFor } from './known-hosts.js';

/** Git reads no configuration but ours, asks nobody, and takes objects for what their IDs say. */
export const GIT_ENVIRONMENT = {
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_TERMINAL_PROMPT: '0',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_ALLOW_PROTOCOL: 'https:http:ssh',
};

type Setting = [key: string, value: string];

/** Turns credentials into an environment for git. They travel in variables and private files, never in arguments. */
export class GitTransport {
  constructor(private readonly logins: Logins) {}

  /** Each HTTP setting is bound to its repository's URL. Git has one ssh command, which the first ssh access gets. */
  async environment(accesses: Access[], save: SaveFile, more: Setting[] = []): Promise<Record<string, string>> {
    const overHttp = accesses.filter(({ address }) => address.scheme.startsWith('http'));
    const proxied = overHttp.filter(proxyOf).map(({ address }) => new URL(address.url));
    const network = await networkEnvironment(process.env, save, proxied);
    const env: Record<string, string> = { ...network, ...GIT_ENVIRONMENT };
    if (accesses.some(({ address }) => address.scheme === 'file')) env.GIT_ALLOW_PROTOCOL = 'file';
    // As GIT_SSL_CAINFO, the authorities would outrank those that are set for one URL.
    const settings: Setting[] = ['http.sslCAInfo', 'http.proxySSLCAInfo'].flatMap((key): Setting[] =>
      network.SSL_CERT_FILE ? [[key, network.SSL_CERT_FILE]] : [],
    );
    for (const [index, access] of overHttp.entries()) {
      const login = await this.login(access);
      Object.assign(env, loginVariable(login, index));
      settings.push(
        ...loginSettings(access, login, index, accesses.length === 1),
        ...(await connectionSettings(access, save)),
      );
    }
    env.GIT_SSH_COMMAND = await sshCommand(
      accesses.find(({ address }) => address.scheme === 'ssh'),
      save,
    );
    env.GIT_SSH_VARIANT = 'ssh';
    return { ...env, ...settingVariables([...settings, ...more]) };
  }

  /** The HTTP login alone, for a git in another container, which cannot read our files. */
  async loginEnvironment(access: Access): Promise<Record<string, string>> {
    if (!access.address.scheme.startsWith('http')) return {};
    const login = await this.login(access);
    return { ...loginVariable(login, 0), ...settingVariables(loginSettings(access, login, 0, true)) };
  }

  /** Says why git failed, in words that are the same at each try. What is not known to be lasting is an outage. */
  failure(access: Access, stderr: string): SourceError {
    const { url, host } = access.address;
    if (DENIED.test(stderr)) {
      this.logins.forget(access, 'git');
      return new SourceError(`${url}: access denied; check the repository's Secret`);
    }
    if (/Host key verification failed/.test(stderr)) {
      return new SourceError(`${url}: argocd-ssh-known-hosts-cm does not hold the key that ${host} presents`);
    }
    if (UNTRUSTED.test(stderr)) {
      const advice = `add its CA to argocd-tls-certs-cm${trustHint(process.env)}`;
      return new SourceError(`${url}: the certificate of ${host} is not trusted; ${advice}`);
    }
    if (ABSENT.test(stderr)) return new SourceError(`${url}: no such repository, or no access to it`);
    return new SourceError(`cannot fetch ${url}: ${clip(redact(causeIn(stderr), access), 300)}`, true);
  }

  private async login(access: Access): Promise<Login | undefined> {
    const given = await this.logins.login(access, 'git');
    const [username = '', password = '', bearerToken = ''] = [given.username, given.password, given.bearerToken].map(
      (text) => text?.trim(),
    );
    const all = username + password + bearerToken;
    if (/[\r\n]/.test(all)) throw new SourceError(`the credentials for ${access.address.url} hold a line break`);
    return all ? { username: username || 'x-access-token', password, bearerToken } : undefined;
  }
}

interface Login {
  username: string;
  password: string;
  bearerToken: string;
}

const DENIED =
  /Authentication (failed|required)|Authorization error|credentials for \S+ not found|could not read (Username|Password)|returned error: 40[13]|Permission denied \(/;
const UNTRUSTED = /SSL certificate|certificate verif|certificate subject name/i;
const ABSENT =
  /repository .*not found|Repository not found|does not appear to be a git repository|Cannot find repository/i;

function causeIn(stderr: string): string {
  const local = /No space left on device|Disk quota exceeded|Read-only file system|Permission denied/.exec(stderr);
  if (local) return `cannot use the cache directory: ${local[0]}`;
  const lines = stderr.split(/[\r\n]+/).filter((line) => line.trim() && !/^(remote|warning|hint):/i.test(line));
  return (lines[0] ?? 'git failed')
    .replace(/^(fatal|error): (unable to access '[^']*': )?/, '')
    .replace(/ after \d+ (ms|milliseconds)/, '')
    .replace(/(?<=^|[\s'"])\/[^\s'"]*\/(work|git)\/[^\s'"]+/g, 'a file in the cache');
}

function settingVariables(settings: Setting[]): Record<string, string> {
  const variables = settings.flatMap(([key, value], index): Setting[] => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(settings.length), ...Object.fromEntries(variables) };
}

function loginVariable(login: Login | undefined, index: number): Record<string, string> {
  return login ? { [`FLEETSTEP_LOGIN_${index}`]: `username=${login.username}\npassword=${login.password}` } : {};
}

function loginSettings(
  { address, fields }: Access,
  login: Login | undefined,
  index: number,
  alone: boolean,
): Setting[] {
  if (!login) return [];
  const forced = isOn(fields.forceHttpBasicAuth) && basicAuthorization(login.username, login.password);
  const header = login.bearerToken ? `Bearer ${login.bearerToken}` : forced;
  // Git would send a fixed header to wherever a redirect points. A helper is asked again for each host.
  if (header) {
    return [
      [`http.${address.url}.extraHeader`, `Authorization: ${header}`],
      [`http.${address.url}.followRedirects`, 'false'],
    ];
  }
  const helper = `!f() { printf '%s\\n' "$FLEETSTEP_LOGIN_${index}"; }; f`;
  // An access that is alone also answers for its host, which may redirect to a repository's new name.
  return [[`credential.${alone ? `${address.scheme}://${address.host}` : address.url}.helper`, helper]];
}

function proxyOf({ address, fields }: Access): string | undefined {
  return proxyFor(new URL(address.url), process.env, fields);
}

async function connectionSettings(access: Access, save: SaveFile): Promise<Setting[]> {
  const { address, fields, certificateAuthority } = access;
  const settings = {
    sslCAInfo: certificateAuthority && (await save(authorities(process.env).pem + certificateAuthority)),
    sslCert: fields.tlsClientCertData && (await save(fields.tlsClientCertData)),
    sslKey: fields.tlsClientCertKey && (await save(fields.tlsClientCertKey)),
    sslVerify: isOn(fields.insecure) && 'false',
  };
  return [
    ...Object.entries(settings).flatMap(([key, value]): Setting[] =>
      value ? [[`http.${address.url}.${key}`, value]] : [],
    ),
    // The choice is ours, since curl knows no ports in NO_PROXY, and before 7.86 no networks. Empty means none.
    [`http.${address.url}.proxy`, spellProxy(proxyOf(access) ?? '')],
  ];
}

async function sshCommand(access: Access | undefined, save: SaveFile): Promise<string> {
  const { sshPrivateKey, insecure, insecureIgnoreHostKey, proxy } = access?.fields ?? {};
  if (proxy) throw new SourceError(`${access?.address.url}: proxy is not supported for ssh repositories`);
  const unchecked = isOn(insecure) || isOn(insecureIgnoreHostKey);
  const knownHosts = !unchecked && access ? await save(knownHostsFor(access)) : '/dev/null';
  const options = [
    'BatchMode=yes',
    'ConnectTimeout=15',
    'ServerAliveInterval=15',
    'IdentitiesOnly=yes',
    'IdentityAgent=none',
    'UpdateHostKeys=no',
    'GlobalKnownHostsFile=/dev/null',
    `UserKnownHostsFile="${knownHosts}"`,
    `StrictHostKeyChecking=${unchecked ? 'no' : 'yes'}`,
    // OpenSSH refuses a key without its final line break, which Secrets often lose.
    sshPrivateKey ? `IdentityFile="${await save(`${sshPrivateKey.trim()}\n`)}"` : 'PubkeyAuthentication=no',
  ];
  return `ssh -F /dev/null ${options.map((option) => `-o '${option.replaceAll("'", `'\\''`)}'`).join(' ')}`;
}

import { SECRET_TYPE } from '../api/annotations.js';
import { secretValue, type ConfigMap, type Secret } from '../api/object.js';
import { compareText, digestOf, getKey } from '../lib/json.js';
import { createLru } from '../lib/lru.js';
import { withoutEchoes, withoutLogins } from '../lib/mask.js';
import { normalizeUrl, parseAddress, type Address } from './address.js';
import { SourceError, type Confinement, type SourceSettings } from './sources.js';

const LOGIN_KEYS = [
  'username',
  'password',
  'bearerToken',
  'sshPrivateKey',
  'tlsClientCertData',
  'tlsClientCertKey',
  'githubAppID',
  'githubAppInstallationID',
  'githubAppPrivateKey',
  'githubAppEnterpriseBaseUrl',
  'gcpServiceAccountKey',
] as const;
const OPTION_KEYS = [
  'insecure',
  'insecureIgnoreHostKey',
  'insecureOCIForceHttp',
  'forceHttpBasicAuth',
  'enableOCI',
  'enableLfs',
  'useAzureWorkloadIdentity',
  'proxy',
  'noProxy',
] as const;
const KNOWN_KEYS = new Set<string>([...LOGIN_KEYS, ...OPTION_KEYS, 'url', 'type', 'name', 'project']);

export type SecretFields = Partial<Record<(typeof LOGIN_KEYS)[number] | (typeof OPTION_KEYS)[number], string>>;

/** How one project reaches one repository. */
export interface Access {
  address: Address;
  /**
   * Names the URL and whose credentials these are. All cached content is filed under it, so nobody is served what
   * others fetched. It survives the rotation of a password.
   */
  key: string;
  /** Changes with any of the settings. */
  version: string;
  fields: SecretFields;
  /** A tenant's project has these credentials from a Secret of no project, so they may go to no other host. */
  borrowed: boolean;
  certificateAuthority?: string;
  knownHosts?: string;
  /** Keys of the Secret that have no effect, described for people. */
  warnings: string[];
}

/** What a project gets of the credentials that belong to no project. */
type Sharing = 'given' | 'lent' | 'withheld';

interface Entry {
  secret: Secret;
  template: boolean;
  url: string;
  project: string;
}

/** Finds the repository Secret or credential template for a URL, as Argo CD does. */
export class Credentials {
  private seen: [(readonly Secret[])?, ConfigMap?, ConfigMap?] = [];
  private repositories = new Map<string, Entry[]>();
  private templates: Entry[] = [];
  /** Those that have a Secret of their own. */
  private projects = new Set<string>();
  private answers = createLru<Access>(0);

  constructor(
    private readonly settings: SourceSettings,
    private readonly allowLocal: boolean,
  ) {}

  access(url: string, project: string | undefined, bare: 'git' | 'oci' = 'git'): Access {
    this.refresh();
    const sharing = this.sharing(url, project);
    const question = `${bare} ${sharing} ${project ?? ''} ${url}`;
    const known = this.answers.get(question);
    if (known) return known;
    const address = parseAddress(url, bare);
    const access = this.combine(address, this.secretsFor(normalizeUrl(address.url), project), project, sharing);
    this.answers.set(question, access);
    return access;
  }

  /**
   * For a chart that another chart or an index names. As after `helm registry login`, a registry's Secret serves more
   * than its own URL: first the longest that is a prefix of the chart's, then any below `url`. The project must permit
   * the one URL or the other.
   */
  dependencyAccess(url: string, chart: string, project: string | undefined): Access {
    const own = this.access(url, project, 'oci');
    if (own.address.scheme !== 'oci' || hasLogin(own.fields)) return own;
    const place = normalizeUrl(own.address.url);
    const urls = [...this.repositories.keys()];
    const candidates = [
      ...urls.filter((other) => `${place}/${chart}/`.startsWith(`${other}/`)).sort((a, b) => b.length - a.length),
      ...urls.filter((other) => other.startsWith(`${place}/`)),
    ];
    const secret = candidates
      .filter((other) => this.permits(project, other) || this.permits(project, place))
      .flatMap((other) => inScope(this.repositories.get(other) ?? [], project)?.secret ?? [])
      .find((candidate) => hasLogin(fieldsOf(candidate)) || isOn(fieldsOf(candidate).insecureOCIForceHttp));
    return secret ? this.combine(own.address, [secret], project, this.sharing(url, project)) : own;
  }

  /** Projects of one scope get the same credentials for every URL. Undefined is the scope of most. */
  scopeOf(project: string | undefined): string | undefined {
    this.refresh();
    const ordinary = !this.confinement(project) && this.permits(project, '') && !this.projects.has(project ?? '');
    return ordinary ? undefined : project;
  }

  /** For an address that a source's files or options name: a tenant's project must list it, as it must the source. */
  requireListed(what: string, url: string, project: string | undefined): void {
    const problem = this.confinement(project)?.(url.replace(/[?#].*/s, ''));
    if (problem !== undefined) throw new SourceError(`${what} cannot be fetched: ${withoutLogins(problem)}`);
  }

  /** The URL of the repository Secret of this `name`, for chart dependencies written as `@name`. */
  urlNamed(name: string, project: string): string | undefined {
    this.refresh();
    const named = [...this.repositories.values()].flat().filter(({ secret }) => secretValue(secret, 'name') === name);
    const entry = inScope(named, project);
    return entry && secretValue(entry.secret, 'url');
  }

  /** The private CA that argocd-tls-certs-cm holds for a host. */
  certificateAuthority(hostname: string): string | undefined {
    return getKey(this.settings.configMap('argocd-tls-certs-cm')?.data, hostname);
  }

  private confinement(project: string | undefined): Confinement | undefined {
    return project === undefined ? undefined : this.settings.confinement?.(project);
  }

  private sharing(url: string, project: string | undefined): Sharing {
    const confinement = this.confinement(project);
    return !confinement ? 'given' : confinement(url) === undefined ? 'lent' : 'withheld';
  }

  /** A registry may be listed with or without its scheme. */
  private permits(project: string | undefined, registry: string): boolean {
    if (project === undefined || !this.settings.permits) return true;
    return this.settings.permits(project, registry) || this.settings.permits(project, `oci://${registry}`);
  }

  private refresh(): void {
    const secrets = this.settings.secrets();
    const authorities = this.settings.configMap('argocd-tls-certs-cm');
    const hosts = this.settings.configMap('argocd-ssh-known-hosts-cm');
    if (secrets === this.seen[0] && authorities === this.seen[1] && hosts === this.seen[2]) return;
    this.seen = [secrets, authorities, hosts];
    this.answers = createLru(20_000);
    const entries = secrets
      .flatMap(entryOf)
      .sort((a, b) => compareText(a.secret.metadata.name, b.secret.metadata.name));
    this.templates = entries.filter(({ template }) => template).sort((a, b) => b.url.length - a.url.length);
    this.projects = new Set(entries.map(({ project }) => project).filter(Boolean));
    this.repositories = new Map();
    for (const entry of entries.filter(({ template }) => !template)) {
      this.repositories.set(entry.url, [...(this.repositories.get(entry.url) ?? []), entry]);
    }
  }

  private combine(address: Address, matching: Secret[], project: string | undefined, sharing: Sharing): Access {
    if (address.scheme === 'file' && !this.allowLocal) {
      throw new SourceError(`${address.url} is on the controller's own disk: use an https, http or ssh URL`);
    }
    const isOwn = (secret: Secret): boolean => secretValue(secret, 'project')?.trim() === project;
    const secrets = matching.filter((secret) => sharing !== 'withheld' || isOwn(secret));
    const fields: SecretFields = {};
    for (const secret of secrets) Object.assign(fields, fieldsOf(secret));
    // Clone URLs of Azure DevOps and Bitbucket name a user, which only stands in for one that the Secret lacks.
    if (address.login?.password) Object.assign(fields, address.login);
    else if (address.login) fields.username ??= address.login.username;
    const owners = secrets.map(({ metadata }) => [metadata.name, metadata.uid]);
    const trust = {
      certificateAuthority: this.certificateAuthority(address.hostname),
      knownHosts: this.seen[2]?.data?.ssh_known_hosts,
    };
    const key = digestOf([address.url, owners, address.login]);
    return {
      address,
      key,
      version: digestOf([key, fields, trust]),
      fields,
      borrowed: sharing === 'lent' && !secrets.every(isOwn),
      ...trust,
      warnings: secrets.flatMap(unsupportedKeys),
    };
  }

  /** The template, if the repository has no login of its own, and then the repository's Secret. */
  private secretsFor(url: string, project: string | undefined): Secret[] {
    const own = inScope(this.repositories.get(url) ?? [], project)?.secret;
    if (own && hasLogin(fieldsOf(own))) return [own];
    const usable = this.templates.filter((entry) => covers(entry.url, url) && [project, ''].includes(entry.project));
    const longest = usable.filter((entry) => entry.url === usable[0]?.url);
    return [inScope(longest, project)?.secret, own].filter((secret) => secret !== undefined);
  }
}

export function isOn(value: string | undefined): boolean {
  return value !== undefined && /^(true|t|1)$/i.test(value.trim());
}

export function hasLogin(fields: SecretFields): boolean {
  return LOGIN_KEYS.some((key) => fields[key]) || isOn(fields.useAzureWorkloadIdentity);
}

/** Takes every credential of this access out of a text that came from a server or a program. */
export function redact(text: string, { fields }: Pick<Access, 'fields'>): string {
  const { username = '', password, bearerToken } = fields;
  const basic = password && `Basic ${Buffer.from(`${username.trim()}:${password.trim()}`).toString('base64')}`;
  return withoutEchoes(withoutLogins(text), [password, bearerToken, basic]);
}

/** Whether a repository Secret or a credential template could be used for a URL, in any project. */
export function mayServe(secret: Secret, repoURL: string): boolean {
  const bare = (url: string): string => url.replace(/^oci:\/\//, '');
  const url = bare(normalizeUrl(withoutLogins(repoURL)));
  return entryOf(secret).some((entry) => (entry.template ? covers(bare(entry.url), url) : bare(entry.url) === url));
}

function entryOf(secret: Secret): Entry[] {
  const type = secret.metadata.labels?.[SECRET_TYPE];
  const url = secretValue(secret, 'url');
  if (!url || (type !== 'repository' && type !== 'repo-creds')) return [];
  const project = secretValue(secret, 'project')?.trim() ?? '';
  return [{ secret, template: type === 'repo-creds', url: normalizeUrl(url), project }];
}

function inScope(entries: Entry[], project: string | undefined): Entry | undefined {
  return entries.find((entry) => entry.project === project) ?? entries.find((entry) => entry.project === '');
}

/** A prefix that ends in a host name is for that host, and not for one whose name merely starts with it. */
function covers(prefix: string, url: string): boolean {
  if (!url.startsWith(prefix)) return false;
  return /[^/]\/[^/]/.test(prefix) || url.length === prefix.length || url[prefix.length] === '/';
}

function fieldsOf(secret: Secret): SecretFields {
  const pairs = [...LOGIN_KEYS, ...OPTION_KEYS].map((key) => [key, secretValue(secret, key)] as const);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

function unsupportedKeys(secret: Secret): string[] {
  return Object.keys({ ...secret.data, ...secret.stringData })
    .filter((key) => !KNOWN_KEYS.has(key) && isSet(secretValue(secret, key)))
    .map((key) => `Secret ${secret.metadata.name} sets ${key}, which is not supported and has no effect`);
}

function isSet(value: string | undefined): boolean {
  return value !== undefined && !/^(false|f|0|)$/i.test(value.trim());
}

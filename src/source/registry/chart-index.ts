import { createHash } from 'node:crypto';
import { isObject } from '../../lib/json.js';
import { createLru } from '../../lib/lru.js';
import { parseFirstYamlDocument } from '../../yaml/read.js';
import { hasLogin, type Access } from '../credentials.js';
import { refusal, shown, type Http } from '../http.js';
import type { Limits } from '../limits.js';
import type { Logins } from '../logins/logins.js';
import { SourceError } from '../sources.js';

export interface ChartVersion {
  version: string;
  url: string;
  digest?: string;
}

/** Releases by chart name. */
export type ChartIndex = Map<string, ChartVersion[]>;

/** Helm repositories of the classic kind: an index.yaml, and archives wherever it points. */
export class ChartRepositories {
  /** An index can be tens of megabytes and seldom changes between polls. */
  private readonly parsed = createLru<ChartIndex>(500_000, {
    weigh: (index) => [...index.values()].reduce((sum, { length }) => sum + length, 1),
  });

  constructor(
    private readonly http: Http,
    private readonly logins: Logins,
    private readonly limits: Limits,
  ) {}

  async index(access: Access): Promise<ChartIndex> {
    const url = `${access.address.url}/index.yaml`;
    const { lookupTime: deadline, listingSize: maxSize } = this.limits;
    const authorization = await this.logins.authorization(access);
    const reply = await this.http.send(access, { url, authorization, compress: true, deadline, maxSize });
    if (reply.status !== 200) throw refusal(url, reply);
    const key = sha256(reply.body);
    const index = this.parsed.get(key) ?? parseIndex(reply.body.toString(), url);
    this.parsed.set(key, index);
    return index;
  }

  async download(access: Access, chartVersion: ChartVersion, passCredentials: boolean): Promise<Buffer> {
    const base = `${access.address.url}/`;
    const url = URL.canParse(chartVersion.url, base) ? new URL(chartVersion.url, base) : undefined;
    if (!url?.protocol.startsWith('http'))
      throw new SourceError(`${base}index.yaml points at ${shown(chartVersion.url)}, which is not an HTTP or OCI URL`);
    const authorization = mayLogIn(access, url, passCredentials) ? await this.logins.authorization(access) : undefined;
    const { fetchTime: deadline, archiveSize: maxSize } = this.limits;
    const reply = await this.http.send(access, { url: url.href, authorization, deadline, maxSize });
    if (reply.status !== 200) throw refusal(shown(url.href), reply);
    if (reply.body[0] !== 0x1f) throw new SourceError(`the answer for ${shown(url.href)} is not a chart`, true);
    return reply.body;
  }
}

export function sha256(content: Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}

/** Whether a repository's login goes to a URL that its index gives. A registry on the same host counts as its own. */
export function mayLogIn({ address, fields, borrowed }: Access, url: URL, passCredentials: boolean): boolean {
  const home = new URL(address.url);
  if (url.protocol === 'oci:' ? url.host === home.host : url.origin === home.origin) return true;
  if (passCredentials && borrowed && hasLogin(fields)) {
    throw new SourceError(
      `passCredentials would send shared credentials to ${url.host}; give the project a Secret of its own`,
    );
  }
  return passCredentials;
}

function parseIndex(text: string, url: string): ChartIndex {
  let document: unknown;
  try {
    document = parseFirstYamlDocument(text);
  } catch {
    // Reported below, as for a web page that happens to parse.
  }
  if (!isObject(document) || !('entries' in document))
    throw new SourceError(`the answer for ${url} is not a chart index`, true);
  const charts = Object.entries(isObject(document.entries) ? document.entries : {});
  return new Map(charts.map(([name, chartVersions]) => [name, [chartVersions].flat().flatMap(chartVersionOf)]));
}

/** Like Helm, it passes over entries that are broken. */
function chartVersionOf(entry: unknown): ChartVersion[] {
  if (!isObject(entry) || !['string', 'number'].includes(typeof entry.version)) return [];
  const [url] = [entry.urls].flat();
  const digest = typeof entry.digest === 'string' ? /[0-9a-f]{64}$/.exec(entry.digest)?.[0] : undefined;
  return typeof url === 'string' ? [{ version: String(entry.version), url, digest }] : [];
}

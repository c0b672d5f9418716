import { z } from 'zod';
import { createLru } from '../../lib/lru.js';
import { isOn, type Access } from '../credentials.js';
import { refusal, type Http, type HttpReply } from '../http.js';
import type { Limits } from '../limits.js';
import type { Logins } from '../logins/logins.js';
import { SourceError } from '../sources.js';
import { sha256 } from './chart-index.js';

export const OCI_DIGEST = /^sha256:[0-9a-f]{64}$/;
const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
const CONTENT_LAYERS = [
  CHART_LAYER,
  'application/vnd.oci.image.layer.v1.tar',
  'application/vnd.oci.image.layer.v1.tar+gzip',
  'application/vnd.cncf.flux.content.v1.tar+gzip',
];
const MANIFEST_TYPES =
  'application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json';
const MAX_PAGES = 1000;
/** How registries answer an expired token. Only 401 is the standard's, and it alone comes with a challenge. */
const STALE_TOKEN = [400, 401, 403];

const manifest = z.object({
  layers: z.array(z.object({ mediaType: z.string(), digest: z.string().regex(OCI_DIGEST) })).default([]),
});
const tagList = z.object({ tags: z.array(z.string()).nullable() });
const grant = z.object({ token: z.string().optional(), access_token: z.string().optional() });

/** One repository of a registry. */
export interface OciRepository {
  access: Access;
  name: string;
}

/** The pulling half of the OCI distribution protocol. */
export class OciRegistries {
  private readonly authorizations = createLru<string>(1000);

  constructor(
    private readonly http: Http,
    private readonly logins: Logins,
    private readonly limits: Limits,
  ) {}

  async tags(repository: OciRepository): Promise<string[]> {
    const pages: string[][] = [];
    for (let query: string | undefined = '?n=1000'; query !== undefined;) {
      if (pages.length === MAX_PAGES)
        throw new SourceError(`${nameOf(repository)} has more than ${MAX_PAGES} pages of tags`);
      const reply = await this.get(repository, `tags/list${query}`);
      if (reply.status !== 200) throw refusal(nameOf(repository), reply);
      pages.push(parse(tagList, reply, nameOf(repository)).tags ?? []);
      query = /<[^>?]*(\?[^>]*)>\s*;\s*rel="?next/.exec(reply.header('link') ?? '')?.[1];
    }
    return pages.flat();
  }

  /** By tag or digest. Undefined if the registry has no such manifest. */
  async manifest(
    repository: OciRepository,
    reference: string,
  ): Promise<({ digest: string } & z.infer<typeof manifest>) | undefined> {
    if (!OCI_DIGEST.test(reference) && !/^\w[\w.-]{0,127}$/.test(reference)) return undefined;
    const what = `${nameOf(repository)} ${reference}`;
    const reply = await this.get(repository, `manifests/${reference}`);
    if (reply.status === 404) return undefined;
    if (reply.status !== 200) throw refusal(what, reply);
    const { layers } = parse(manifest, reply, what);
    return { digest: verified(reply.body, OCI_DIGEST.test(reference) ? reference : undefined, what), layers };
  }

  /** The one layer that holds an artifact's files. */
  async content(repository: OciRepository, reference: string): Promise<{ archive: Buffer; isChart: boolean }> {
    const what = `${nameOf(repository)} ${reference}`;
    const found = await this.manifest(repository, reference);
    if (!found) throw new SourceError(`${nameOf(repository)} has no version ${reference}`);
    const [layer, second] = found.layers.filter(({ mediaType }) => CONTENT_LAYERS.includes(mediaType));
    if (!layer || second) throw new SourceError(`${what} must have exactly one layer that is a tar archive or a chart`);
    const reply = await this.get(repository, `blobs/${layer.digest}`);
    if (reply.status !== 200) throw refusal(what, reply);
    verified(reply.body, layer.digest, what);
    return { archive: reply.body, isChart: layer.mediaType === CHART_LAYER };
  }

  private async get(repository: OciRepository, path: string): Promise<HttpReply> {
    const { access, name } = repository;
    if (!/^[a-z0-9][\w.-]*(\/[a-z0-9][\w.-]*)*$/i.test(name))
      throw new SourceError(`${nameOf(repository)} is not the name of an OCI repository`);
    const host = access.address.host === 'docker.io' ? 'registry-1.docker.io' : access.address.host;
    const url = `${isOn(access.fields.insecureOCIForceHttp) ? 'http' : 'https'}://${host}/v2/${name}/${path}`;
    const { fetchTime, archiveSize, lookupTime, listingSize } = this.limits;
    const bounds = path.startsWith('blobs/')
      ? { deadline: fetchTime, maxSize: archiveSize }
      : { deadline: lookupTime, maxSize: listingSize, accept: `${MANIFEST_TYPES}, application/json` };
    const key = `${access.version} ${name}`;
    const known = this.authorizations.get(key);
    const reply =
      known === undefined ? undefined : await this.http.send(access, { url, authorization: known, ...bounds });
    if (reply && !STALE_TOKEN.includes(reply.status)) return reply;
    this.authorizations.delete(key);
    const first = await this.http.send(access, { url, ...bounds });
    const authorization =
      first.status === 401 ? await this.answer(repository, first.header('www-authenticate') ?? '') : undefined;
    if (!authorization) return first;
    this.authorizations.set(key, authorization);
    return this.http.send(access, { url, authorization, ...bounds });
  }

  /** What to send in answer to a challenge: the login itself, or a token that the registry's realm gives for it. */
  private async answer(repository: OciRepository, challenge: string): Promise<string | undefined> {
    const { access, name } = repository;
    const login = await this.logins.authorization(access);
    const field = (key: string): string | undefined => new RegExp(`\\b${key}="([^"]*)"`, 'i').exec(challenge)?.[1];
    const realm = field('realm') ?? '';
    if (!/^bearer/i.test(challenge) || access.fields.bearerToken || !URL.canParse(realm)) return login;
    const url = new URL(realm);
    if (url.protocol !== 'https:' && !isOn(access.fields.insecureOCIForceHttp)) {
      throw new SourceError(`${nameOf(repository)} asks for credentials over plain HTTP`);
    }
    url.searchParams.set('service', field('service') ?? '');
    url.searchParams.set('scope', `repository:${name}:pull`);
    const { lookupTime: deadline, listingSize: maxSize } = this.limits;
    const reply = await this.http.send(access, { url: url.href, authorization: login, deadline, maxSize });
    if (reply.status !== 200) {
      this.logins.forget(access, 'registry');
      throw refusal(nameOf(repository), reply);
    }
    const { token, access_token } = parse(grant, reply, nameOf(repository));
    return `Bearer ${token ?? access_token}`;
  }
}

export function nameOf({ access, name }: OciRepository): string {
  return `${access.address.host}/${name}`;
}

function parse<T>(schema: z.ZodType<T>, { body }: HttpReply, what: string): T {
  try {
    return schema.parse(JSON.parse(body.toString()));
  } catch {
    throw new SourceError(`the answer for ${what} is not that of an OCI registry`, true);
  }
}

function verified(content: Buffer, expected: string | undefined, what: string): string {
  const digest = `sha256:${sha256(content)}`;
  if (expected && digest !== expected) throw new SourceError(`the content of ${what} does not match its digest`, true);
  return digest;
}

import { z } from 'zod';
import type { Reply } from '../../lib/http/exchange.js';
import { messageOf } from '../../lib/json.js';
import { parseHttpUrl } from './allow-list.js';
import { described, parseReply, type HostClient, type HostRequest } from './client.js';
import { HostError, isNotFound } from './host-error.js';

export const MAX_PAGES = 1000;

type Query = Record<string, string | number | boolean | undefined>;

/** A name as one segment of a path. */
export function segment(name: string | number): string {
  if (/^\.{0,2}$/.test(String(name))) throw new HostError(`"${name}" is not a valid name`);
  return encodeURIComponent(name);
}

/** A branch or file whose slashes stay slashes. */
export function segments(path: string): string {
  const parts = path.split('/').filter((part) => part !== '' && part !== '.');
  return parts.map(segment).join('/');
}

/** A server's URL with the path of its API, unless the user has written that already. */
export function apiBase(server: string, path: string): string {
  const base = server.replace(/\/+$/, '');
  return base.endsWith(path) ? base : base + path;
}

export function withQuery(url: string, query: Query): string {
  const result = parseHttpUrl(url);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) result.searchParams.set(name, String(value));
  }
  return result.href;
}

export interface Page<T> {
  items: T[];
  /** URL of the next page. */
  next?: string;
  /** The size of the whole listing, where the host gives it. */
  total?: string;
}

/** A vendor's way to split a listing. */
export interface Paging {
  /** The query of the first page. */
  first: Query;
  /** Items on a full page, for vendors that tell of the next page in a header. */
  fullPage?: number;
  read<T>(request: HostRequest, reply: Reply, item: z.ZodType<T>, before: number): Page<T>;
}

export function nextLink({ headers }: Reply): string | undefined {
  return /<([^>]*)>[^<]*;\s*rel="?next\b/.exec(String(headers.link ?? ''))?.[1];
}

/**
 * A host behind a proxy links to its pages under another name. Credentials must not go there, and without them the
 * page would lack what is private, so only the query of such a link is used.
 */
function onSameOrigin(current: string, link: string): string {
  const here = parseHttpUrl(current);
  const there = parseHttpUrl(link, here);
  if (there.origin === here.origin) here.pathname = there.pathname;
  here.search = there.search;
  return here.href;
}

/** One host's REST API, with one caller's credentials. */
export class Endpoint {
  readonly #client: HostClient;
  readonly #base: string;
  readonly #settings: Omit<HostRequest, 'url'>;

  constructor(client: HostClient, base: string, settings: Pick<HostRequest, 'credentials' | 'tls' | 'identity'>) {
    this.#client = client;
    this.#base = base.replace(/\/+$/, '');
    this.#settings = { headers: { accept: 'application/json' }, ...settings };
  }

  get<T>(path: string, schema: z.ZodType<T>, query: Query = {}): Promise<T> {
    return this.#client.json(this.#request(path, query), schema);
  }

  /** Undefined if the host says that there is no such thing. */
  async find<T>(path: string, schema: z.ZodType<T>, query: Query = {}): Promise<T | undefined> {
    const request = this.#request(path, query);
    const reply = await this.#client.call(request);
    try {
      return reply.status === 204 ? undefined : parseReply(request, reply, schema);
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  async has(path: string, query: Query): Promise<boolean> {
    return (await this.find(path, z.unknown(), query)) !== undefined;
  }

  /** Every item of every page, or an error. */
  async list<T>(path: string, item: z.ZodType<T>, paging: Paging, query: Query = {}): Promise<T[]> {
    let request = this.#request(path, { ...query, ...paging.first });
    // An item that is added while we read pushes another onto the next page, where it shows a second time.
    const items = new Map<string, T>();
    let total: string | undefined;
    for (let number = 1; number <= MAX_PAGES; number++) {
      const before = items.size;
      const page = await this.#page(request, item, paging, before).catch((error: unknown) => {
        // Without its status, a 404 on a later page cannot pass for a repository that is gone.
        throw number === 1 ? error : new HostError(`page ${number}: ${messageOf(error)}`);
      });
      for (const each of page.items) items.set(JSON.stringify(each), each);
      total ??= page.total;
      if (page.total !== undefined && page.total !== total) {
        throw new HostError(`${described(request)}: the listing changed while it was read`);
      }
      if (page.next === undefined) return [...items.values()];
      if (page.items.length > 0 && items.size === before) {
        throw new HostError(`${described(request)}: page ${number} repeats an earlier page`);
      }
      request = { ...request, url: onSameOrigin(request.url, page.next) };
    }
    throw new HostError(`${described(request)}: more than ${MAX_PAGES} pages`);
  }

  async #page<T>(request: HostRequest, item: z.ZodType<T>, paging: Paging, before: number): Promise<Page<T>> {
    const reply = await this.#client.call(request);
    const page = paging.read(request, reply, item, before);
    // An ETag covers the body alone: a full last page stays "not modified" when a page is added after it.
    const doubtful = reply.cached && page.next === undefined && page.items.length >= (paging.fullPage ?? Infinity);
    if (!doubtful) return page;
    return paging.read(request, await this.#client.call({ ...request, unconditional: true }), item, before);
  }

  #request(path: string, query: Query): HostRequest {
    return { ...this.#settings, url: withQuery(`${this.#base}/${path}`, query) };
  }
}

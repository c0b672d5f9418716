import { apiVersionOf, FIELD_MANAGER, type KubeObject, type Resource } from '../api/object.js';
import {
  ApiError,
  hasStatus,
  type Address,
  type DeleteOptions,
  type KubeApi,
  type Listing,
  type Patch,
  type RequestOptions,
  type Scope,
  type WatchEvent,
  type WriteOptions,
} from './api.js';
import { errorOfStatus } from './failure.js';
import type { Request, Transport } from './transport.js';
import { stringifyJson } from './wire.js';

type Query = Record<string, string | number | boolean | undefined>;

interface Page<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[] | null;
}

const JSON_TYPE = 'application/json';
const PAGE = 500;
/** The server reads an apply as YAML, which refuses or folds these characters even inside quotes. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

const metadataAs = (kind: string): string => `${JSON_TYPE};as=${kind};g=meta.k8s.io;v=v1,${JSON_TYPE}`;

function segment(what: string, text: string | undefined): string {
  if (typeof text !== 'string' || ['', '.', '..'].includes(text) || /[/%]/.test(text)) {
    throw new ApiError(400, 'BadRequest', `${JSON.stringify(text ?? '')} is not a valid ${what}`);
  }
  return encodeURIComponent(text.toWellFormed());
}

function collectionPath({ group, version, plural, namespaced }: Resource, namespace: string | undefined): string {
  const root = group === '' ? '/api' : `/apis/${segment('API group', group)}`;
  const within = namespaced && namespace !== undefined ? `/namespaces/${segment('namespace', namespace)}` : '';
  return `${root}/${segment('API version', version)}${within}/${segment('resource', plural)}`;
}

function objectPath(resource: Resource, { namespace = '', name }: Address, subresource?: string): string {
  const path = `${collectionPath(resource, namespace)}/${segment(`${resource.kind} name`, name)}`;
  return subresource ? `${path}/${subresource}` : path;
}

function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const text = pairs.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join('&');
  return text ? `${path}?${text}` : path;
}

function writeQuery({ dryRun, fieldValidation, fieldManager = FIELD_MANAGER }: WriteOptions = {}): Query {
  return { fieldManager, fieldValidation, dryRun: dryRun ? 'All' : undefined };
}

const flowFor = ({ plural }: Resource, options?: RequestOptions): string => options?.flow ?? plural;

/** Items of built-in lists, and metadata-only objects, do not say what they are. */
function typed<T extends KubeObject>(resource: Resource, object: T): T {
  return Object.assign(object, { apiVersion: apiVersionOf(resource), kind: resource.kind });
}

/** Some kinds answer a delete with the object even when it is gone. */
function stillExists(reply: KubeObject): boolean {
  const { deletionTimestamp, finalizers, ...metadata } = reply.metadata ?? {};
  const due = 'deletionGracePeriodSeconds' in metadata && metadata.deletionGracePeriodSeconds === 0;
  return deletionTimestamp !== undefined && (!due || Boolean(finalizers?.length));
}

/** The Kubernetes API as plain JSON, so that no field is lost to a typed model. */
export class Client implements KubeApi {
  constructor(
    private readonly transport: Transport,
    private readonly headers: Record<string, string> = {},
  ) {}

  async get<T extends KubeObject>(
    resource: Resource,
    address: Address,
    options?: RequestOptions,
  ): Promise<T | undefined> {
    try {
      return (await this.#read(objectPath(resource, address), JSON_TYPE, flowFor(resource, options))) as T;
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list<T extends KubeObject>(resource: Resource, scope: Scope = {}): Promise<Listing<T>> {
    try {
      return await this.#pages(resource, scope, PAGE);
    } catch (error) {
      if (!hasStatus(error, 410)) throw error;
      // The snapshot was compacted between two pages, and may be again. One page cannot be.
      return this.#pages(resource, scope, undefined);
    }
  }

  async *watch<T extends KubeObject>(
    resource: Resource,
    { namespace, metadataOnly, labelSelector, fieldSelector, resourceVersion }: Scope & { resourceVersion: string },
    signal: AbortSignal,
  ): AsyncGenerator<WatchEvent<T>> {
    const path = withQuery(collectionPath(resource, namespace || undefined), {
      watch: true,
      resourceVersion,
      labelSelector,
      fieldSelector,
      allowWatchBookmarks: true,
      // Spread out, so that the watches of a fleet do not all reconnect at once.
      timeoutSeconds: 300 + Math.floor(Math.random() * 300),
    });
    const headers = { ...this.headers, accept: metadataOnly ? metadataAs('PartialObjectMetadata') : JSON_TYPE };
    for await (const line of this.transport.lines({ method: 'GET', path, headers, stream: signal })) {
      const { type, object } = line as { type: WatchEvent<T>['type'] | 'ERROR'; object: T };
      if (type === 'ERROR') throw errorOfStatus(object) ?? new ApiError(500, 'InternalError', 'the watch failed');
      yield type === 'BOOKMARK'
        ? { type, resourceVersion: object.metadata.resourceVersion ?? resourceVersion }
        : { type, object: typed(resource, object) };
    }
  }

  async create<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T> {
    const path = withQuery(collectionPath(resource, object.metadata.namespace ?? ''), writeQuery(options));
    return this.#write({ method: 'POST', path, body: stringifyJson(object), flow: flowFor(resource, options) });
  }

  async update<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T> {
    const path = withQuery(objectPath(resource, object.metadata, options?.subresource), writeQuery(options));
    return this.#write({ method: 'PUT', path, body: stringifyJson(object), flow: flowFor(resource, options) });
  }

  async patch<T extends KubeObject>(
    resource: Resource,
    address: Address,
    patch: Patch,
    options?: WriteOptions,
  ): Promise<T> {
    const path = withQuery(objectPath(resource, address, options?.subresource), writeQuery(options));
    const request = { method: 'PATCH', path, flow: flowFor(resource, options) } as const;
    return 'merge' in patch
      ? this.#write({ ...request, body: stringifyJson(patch.merge) }, 'application/merge-patch+json')
      : this.#write({ ...request, body: stringifyJson(patch.json) }, 'application/json-patch+json');
  }

  async apply<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T> {
    const query = { ...writeQuery(options), force: true };
    const path = withQuery(objectPath(resource, object.metadata, options?.subresource), query);
    const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    const body = stringifyJson(object).replace(UNSAFE_IN_YAML, escape);
    const request = { method: 'PATCH', path, body, flow: flowFor(resource, options) } as const;
    return this.#write(request, 'application/apply-patch+yaml');
  }

  async delete<T extends KubeObject>(
    resource: Resource,
    address: Address,
    options: DeleteOptions,
  ): Promise<T | undefined> {
    const { uid, resourceVersion, propagation = 'Background', dryRun } = options;
    if (!uid) throw new ApiError(400, 'BadRequest', `will not delete ${resource.kind} ${address.name} without its UID`);
    const body = {
      preconditions: { uid, resourceVersion },
      propagationPolicy: propagation,
      dryRun: dryRun ? ['All'] : undefined,
    };
    try {
      const [path, flow] = [objectPath(resource, address), flowFor(resource, options)];
      const reply = await this.#write<T>({ method: 'DELETE', path, body: JSON.stringify(body), flow });
      return stillExists(reply) ? reply : undefined;
    } catch (error) {
      // Another object has taken the name, so the one that was meant is gone.
      const replaced = hasStatus(error, 409) && /UID in (the )?precondition/.test(error.message);
      if (replaced || hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  read(path: string, accept = JSON_TYPE): Promise<unknown> {
    return this.#read(path, accept);
  }

  impersonating(user: string): KubeApi {
    return new Client(this.transport, { 'impersonate-user': user });
  }

  async #pages<T extends KubeObject>(resource: Resource, scope: Scope, limit: number | undefined): Promise<Listing<T>> {
    const { namespace, labelSelector, fieldSelector, metadataOnly } = scope;
    const collection = collectionPath(resource, namespace || undefined);
    const accept = metadataOnly ? metadataAs('PartialObjectMetadataList') : JSON_TYPE;
    const items: T[] = [];
    let page: Page<T> | undefined;
    do {
      const query = { labelSelector, fieldSelector, limit, continue: page?.metadata.continue };
      page = (await this.read(withQuery(collection, query), accept)) as Page<T>;
      for (const item of page.items ?? []) items.push(typed(resource, item));
    } while (page.metadata.continue);
    return { items, resourceVersion: page.metadata.resourceVersion };
  }

  #read(path: string, accept: string, flow?: string): Promise<unknown> {
    return this.transport.json({ method: 'GET', path, headers: { ...this.headers, accept }, flow });
  }

  async #write<T>(request: Omit<Request, 'headers'>, type = JSON_TYPE): Promise<T> {
    const headers = { ...this.headers, accept: JSON_TYPE, 'content-type': type };
    return (await this.transport.json({ ...request, headers })) as T;
  }
}

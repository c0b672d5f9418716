import type { Manifest, Resource } from '../../../src/api/object.js';
import type { Address, KubeApi, WatchEvent } from '../../../src/kube/api.js';
import { documentAt } from './kinds.js';
import type { Server } from './server.js';

export interface Request {
  verb: 'get' | 'list' | 'read' | 'watch' | 'create' | 'update' | 'patch' | 'apply' | 'delete';
  resource?: Resource;
  /** The object's name, or the path of a `read`. */
  name?: string;
  /** It is a write, and no dry run. */
  writes?: boolean;
  object?: Manifest;
  /** What a write sends besides its object: a patch, preconditions, options. */
  details?: unknown;
}

/** What lies between a client and its server. */
export interface Wire {
  /** `perform` is the server's part. */
  send<T>(request: Request, perform: () => T): Promise<T>;
  /** Returns what carries one watch's events to `deliver`, in order. `cut` breaks that watch. */
  stream(
    resource: Resource,
    deliver: (event: WatchEvent<Manifest>) => void,
    cut: (error: Error) => void,
  ): (event: WatchEvent<Manifest>) => void;
}

export const PERFECT_WIRE: Wire = { send: async (_, perform) => perform(), stream: (_, deliver) => deliver };

export function clientOf(server: Server, wire: Wire): KubeApi {
  const write = (
    verb: Request['verb'],
    resource: Resource,
    { name }: Address,
    options,
    perform: () => unknown,
    { object, patch }: { object?: Manifest; patch?: unknown } = {},
  ) =>
    wire.send(
      { verb, resource, name, writes: !options?.dryRun, object, details: [patch, { ...options, flow: undefined }] },
      perform,
    );
  const whole = (verb: 'create' | 'update' | 'apply') => (resource, object, options) =>
    object.kind === 'SelfSubjectReview'
      ? Promise.resolve({ ...object, status: { userInfo: { username: 'operator' } } })
      : write(verb, resource, object.metadata, options, () => server[verb](resource, object, options), { object });

  async function* watch(resource, scope, signal: AbortSignal) {
    const events: WatchEvent<Manifest>[] = [];
    let failure: Error | undefined;
    let wake = () => {};
    const carry = wire.stream(
      resource,
      (event) => (events.push(event), wake()),
      (error) => ((failure = error), wake()),
    );
    const end = await wire.send({ verb: 'watch', resource }, () => server.watch(resource, scope, carry));
    signal.addEventListener('abort', () => wake());
    try {
      while (!signal.aborted) {
        if (failure) throw failure;
        if (events.length > 0) yield events.shift();
        else await new Promise<void>((resolve) => (wake = resolve));
      }
    } finally {
      end();
    }
  }

  const api = {
    get: (resource, address) =>
      wire.send({ verb: 'get', resource, name: address.name }, () => server.get(resource, address)),
    list: (resource, scope) => wire.send({ verb: 'list', resource }, () => server.list(resource, scope)),
    watch,
    create: whole('create'),
    update: whole('update'),
    apply: whole('apply'),
    patch: (resource, address, patch, options) =>
      write('patch', resource, address, options, () => server.patch(resource, address, patch, options), { patch }),
    delete: (resource, address, options) =>
      write('delete', resource, address, options, () => server.delete(resource, address, options)),
    read: (path) => wire.send({ verb: 'read', name: path }, () => documentAt(path)),
    impersonating: () => api,
  } as KubeApi;
  return api;
}

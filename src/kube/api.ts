import type { KubeObject, Resource } from '../api/object.js';

export interface Address {
  /** Absent for a cluster-scoped object. */
  namespace?: string;
  name: string;
}

export interface Scope {
  /** Absent means every namespace. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Ask the server for metadata alone. */
  metadataOnly?: boolean;
}

export interface RequestOptions {
  /** Requests that must wait take turns by flow. Default: one flow for each resource. */
  flow?: string;
}

export interface WriteOptions extends RequestOptions {
  subresource?: 'status';
  dryRun?: boolean;
  fieldValidation?: 'Strict' | 'Warn' | 'Ignore';
  /** Default: `fleetstep`. */
  fieldManager?: string;
}

export interface DeleteOptions extends RequestOptions {
  /** Every delete names the object that it means, not just its name. */
  uid: string;
  resourceVersion?: string;
  /** Default: Background. */
  propagation?: 'Foreground' | 'Background' | 'Orphan';
  dryRun?: boolean;
}

export type Patch = { merge: object } | { json: object[] };

export interface Listing<T> {
  /** Each item carries its apiVersion and kind. */
  items: T[];
  resourceVersion: string;
}

export type WatchEvent<T> =
  { type: 'ADDED' | 'MODIFIED' | 'DELETED'; object: T } | { type: 'BOOKMARK'; resourceVersion: string };

/** One API server. Reconcilers reach a cluster only through this, so that a simulation can stand in for it. */
export interface KubeApi {
  /** Undefined on a 404. */
  get<T extends KubeObject>(resource: Resource, address: Address, options?: RequestOptions): Promise<T | undefined>;
  /** A consistent list, paged to its end. */
  list<T extends KubeObject>(resource: Resource, scope?: Scope): Promise<Listing<T>>;
  /** Ends when the server closes the stream or the signal aborts. Throws an ApiError for an ERROR event, such as a 410. */
  watch<T extends KubeObject>(
    resource: Resource,
    scope: Scope & { resourceVersion: string },
    signal: AbortSignal,
  ): AsyncIterable<WatchEvent<T>>;
  create<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T>;
  /** Replaces the object, guarded by its `resourceVersion`. */
  update<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T>;
  patch<T extends KubeObject>(resource: Resource, address: Address, patch: Patch, options?: WriteOptions): Promise<T>;
  /** Server-side apply, taking over fields in conflict. */
  apply<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T>;
  /** Returns the object while finalizers still hold it, else undefined. An object that is already gone is no error. */
  delete<T extends KubeObject>(resource: Resource, address: Address, options: DeleteOptions): Promise<T | undefined>;
  /** Reads a path that is no object, such as `/version` or a discovery document. */
  read(path: string, accept?: string): Promise<unknown>;
  /** The same server, reached as another user. */
  impersonating(user: string): KubeApi;
}

/** One fault that the server found in a request. `reason` is a type such as FieldValueInvalid. */
export interface Cause {
  reason: string;
  /** Such as `spec.ports[0].name`, or empty. */
  field: string;
}

/** A refusal by the API server, or (status 0) a failure to get its answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    /** The `reason` of the server's Status, such as Conflict or AlreadyExists. */
    readonly reason: string,
    message: string,
    readonly causes: readonly Cause[] = [],
  ) {
    super(message);
  }

  /** The same request may succeed later. */
  get transient(): boolean {
    return this.status === 0 || this.status === 401 || this.status === 408 || this.status === 429 || this.status >= 500;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For `catch`: what may not be read counts as absent. */
export function unlessForbidden(error: unknown): undefined {
  if (hasStatus(error, 403)) return undefined;
  throw error;
}

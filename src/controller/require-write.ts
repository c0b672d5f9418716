import { ApiError, hasStatus } from '../kube/api.js';
import { ChunkError } from '../kube/chunks.js';
import { clip } from '../lib/json.js';

/** Nothing is done that is not on record, so a set or an application stands still, and its status has to say why. */
export class WriteRefusedError extends Error {
  constructor(
    what: string,
    override readonly cause: Error,
  ) {
    super(clip(`${what} cannot be stored: ${cause.message}`, 512));
  }
}

/** Awaits a write that work cannot go on without. Outages and conflicts end by themselves, and are thrown as they are. */
export async function requireWrite<T>(what: string, write: Promise<T>): Promise<T> {
  try {
    return await write;
  } catch (error) {
    const refused = error instanceof ApiError && !error.transient && !hasStatus(error, 404, 409);
    throw refused || error instanceof ChunkError ? new WriteRefusedError(what, error) : error;
  }
}

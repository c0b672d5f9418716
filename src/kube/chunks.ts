import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { createGunzip, createGzip, gunzipSync, gzipSync } from 'node:zlib';
import { keyOf, ownerReferenceTo, type KubeObject, type Stored } from '../api/object.js';
import { CONTROLLER_REVISIONS } from '../api/resources.js';
import { mapLimit } from '../lib/concurrency/map-limit.js';
import { digestOf } from '../lib/json.js';
import { hasStatus, type KubeApi } from './api.js';
import { canonicalPieces, JsonReader } from './large-json.js';

export const CHUNK_FORMAT = 1;
/** Label on a chunk: the UID of its owner. */
const CHUNK_OWNER = 'fleetstep.dev/chunk-owner';

const INLINE_BYTES = 4096;
/** 240 KiB in base64, which leaves room for metadata below 256 KiB. */
const CHUNK_BYTES = 180 * 1024;
const VALUE_BYTES = 256 * 1024 * 1024;
/** A larger value is worth the trips to another thread. */
const THREAD_BYTES = 1024 * 1024;
const PARALLEL = 4;

interface Chunk extends KubeObject {
  revision: number;
  data?: { format?: number; gzip?: string };
}

/** A stored value that cannot be read, however often one tries. An outage is an ApiError instead. */
export class ChunkError extends Error {
  constructor(
    readonly fault: 'missing' | 'corrupt' | 'format' | 'size',
    message: string,
  ) {
    super(message);
  }
}

/** Measures a value's text as it goes by. */
class TextMeter {
  bytes = 0;
  readonly #hash = createHash('sha256');

  fits(piece: string): boolean {
    this.#hash.update(piece);
    return (this.bytes += Buffer.byteLength(piece)) <= VALUE_BYTES;
  }

  /** Equal to `digestOf` the value. */
  digest(): string {
    return this.#hash.digest('hex').slice(0, 32);
  }
}

const describe = (owner: KubeObject): string => `${owner.kind} ${keyOf(owner)}`;

/** Keeps values that are too large for a status in ControllerRevisions, which are deleted with their owner. */
export class ChunkStore {
  constructor(private readonly api: KubeApi) {}

  /** Every chunk exists when this returns. Putting the same value again writes nothing. */
  async put(owner: KubeObject, value: unknown): Promise<Stored> {
    const json: string[] = [];
    const text = new TextMeter();
    for await (const piece of canonicalPieces(value)) {
      if (!text.fits(piece)) throw new ChunkError('size', `${describe(owner)} needs to store more than 256 MiB`);
      json.push(piece);
    }
    const reference = { format: CHUNK_FORMAT, digest: text.digest() };
    if (text.bytes <= INLINE_BYTES) return { ...reference, inline: json.join('') };
    const packed =
      text.bytes > THREAD_BYTES
        ? Buffer.concat(await Readable.from(json).pipe(createGzip()).toArray())
        : gzipSync(json.join(''));
    const starts = Array.from({ length: Math.ceil(packed.length / CHUNK_BYTES) }, (_, index) => index * CHUNK_BYTES);
    const chunks = await mapLimit(starts, PARALLEL, async (start) => {
      const chunk = chunkOf(owner, packed.toString('base64', start, start + CHUNK_BYTES));
      await this.#ensure(chunk);
      return chunk.metadata.name;
    });
    return { ...reference, chunks };
  }

  async get(owner: KubeObject, stored: Stored): Promise<unknown> {
    if (stored.format !== CHUNK_FORMAT) {
      const found = `${describe(owner)} holds data of format ${stored.format}`;
      throw new ChunkError('format', `${found}, and this Fleetstep reads format ${CHUNK_FORMAT}; upgrade Fleetstep`);
    }
    const packed = await mapLimit(stored.chunks ?? [], PARALLEL, (name) => this.#read(owner, name));
    const found = await parse(stored.inline === undefined ? unpack(packed) : [stored.inline]).catch(() => undefined);
    if (found?.digest !== stored.digest) {
      const where = stored.chunks?.length ? ` in ControllerRevision ${stored.chunks.join(', ')}` : '';
      throw new ChunkError('corrupt', `data of ${describe(owner)}${where} is corrupt: it does not match its digest`);
    }
    return found.value;
  }

  /** Makes an owner of the chunks that were written for an earlier object of its name. `get` reports missing ones. */
  async adopt(owner: KubeObject, { chunks = [] }: Pick<Stored, 'chunks'>): Promise<void> {
    const merge = { metadata: ownershipBy(owner) };
    await mapLimit(chunks, PARALLEL, (name) =>
      this.api
        .patch(CONTROLLER_REVISIONS, { namespace: owner.metadata.namespace, name }, { merge })
        .catch((error: unknown) => {
          if (!hasStatus(error, 404)) throw error;
        }),
    );
  }

  /** Deletes the owner's other chunks. Never run it beside a `put` for the same owner whose value is not in `keep`. */
  async sweep(owner: KubeObject, keep: Pick<Stored, 'chunks'>[]): Promise<void> {
    const { namespace, uid = '' } = owner.metadata;
    const wanted = new Set(keep.flatMap(({ chunks = [] }) => chunks));
    const scope = { namespace, labelSelector: `${CHUNK_OWNER}=${uid}`, metadataOnly: true };
    const { items } = await this.api.list(CONTROLLER_REVISIONS, scope);
    const unwanted = items.filter(({ metadata }) => !wanted.has(metadata.name));
    await mapLimit(unwanted, PARALLEL, (chunk) => this.#delete(chunk));
  }

  async #ensure(chunk: Chunk): Promise<void> {
    const { namespace, name } = chunk.metadata;
    const live = await this.api.get<Chunk>(CONTROLLER_REVISIONS, { namespace, name });
    if (live?.data?.gzip === chunk.data?.gzip) return;
    // The data of a ControllerRevision cannot be changed, so a damaged one is replaced.
    if (live) await this.#delete(live);
    try {
      await this.api.create(CONTROLLER_REVISIONS, chunk);
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
  }

  async #read(owner: KubeObject, name: string): Promise<Buffer> {
    const chunk = await this.api.get<Chunk>(CONTROLLER_REVISIONS, { namespace: owner.metadata.namespace, name });
    if (!chunk)
      throw new ChunkError('missing', `ControllerRevision ${name}, with data of ${describe(owner)}, is missing`);
    return Buffer.from(String(chunk.data?.gzip), 'base64');
  }

  async #delete({ metadata: { namespace, name, uid = '' } }: KubeObject): Promise<void> {
    await this.api.delete(CONTROLLER_REVISIONS, { namespace, name }, { uid });
  }
}

/** What makes a ControllerRevision go with its owner, and with a `sweep` that does not keep it. */
export function ownershipBy(owner: KubeObject): Pick<KubeObject['metadata'], 'labels' | 'ownerReferences'> {
  const { uid } = owner.metadata;
  if (!uid) throw new Error(`${describe(owner)} cannot own chunks before it exists`);
  return {
    labels: { [CHUNK_OWNER]: uid },
    ownerReferences: [{ ...ownerReferenceTo(owner), blockOwnerDeletion: false }],
  };
}

function chunkOf(owner: KubeObject, gzip: string): Chunk {
  const { namespace, name, uid } = owner.metadata;
  return {
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: {
      namespace,
      name: `${name.slice(0, 100).replace(/[.-]+$/, '')}-${digestOf([uid, gzip])}`,
      ...ownershipBy(owner),
    },
    revision: 0,
    data: { format: CHUNK_FORMAT, gzip },
  };
}

/** The last four bytes of gzip tell how large the text is. */
async function* unpack(pieces: Buffer[]): AsyncGenerator<string> {
  const packed = Buffer.concat(pieces);
  if (packed.readUInt32LE(packed.length - 4) <= THREAD_BYTES)
    yield gunzipSync(packed, { maxOutputLength: THREAD_BYTES }).toString();
  else
    yield* createGunzip({ chunkSize: 64 * 1024 })
      .end(packed)
      .setEncoding('utf8');
}

async function parse(json: AsyncIterable<string> | string[]): Promise<{ value: unknown; digest: string } | undefined> {
  const [reader, text] = [new JsonReader(), new TextMeter()];
  for await (const piece of json) {
    if (!text.fits(piece)) return undefined;
    reader.add(piece);
  }
  return { value: reader.end(), digest: text.digest() };
}

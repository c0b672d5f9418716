import { SourceError } from './sources.js';

const MIB = 1024 * 1024;

/** Every bound on what a source may cost. docs/reference/limits.md lists them. Times are milliseconds and sizes bytes. */
export const LIMITS = {
  lookupTime: 30_000,
  fetchTime: 300_000,
  renderTime: 90_000,
  fileSize: 100 * MIB,
  renderSize: 128 * MIB,
  /** In the manifests of one source: each scalar, list and mapping is one. */
  values: 5_000_000,
  listingSize: 64 * MIB,
  archiveSize: 100 * MIB,
  /** Of the files that a render reads or gives to a tool, and again of a chart's value files. */
  checkoutSize: 1024 * MIB,
  /** Of all the dependencies of a chart, unpacked. They are held in memory. */
  dependencySize: 256 * MIB,
  files: 200_000,
  depth: 64,
  links: 40,
  nesting: 8,
  /** The `file://` dependencies of one chart, at every depth. */
  charts: 500,
  packs: 50,
  memoryCache: 64 * MIB,
  diskCache: 1024 * MIB,
  /** Of all Git repositories together, and so of any one. */
  gitCache: 6144 * MIB,
};
export type Limits = typeof LIMITS;

export function formatSize(bytes: number): string {
  return bytes >= MIB ? `${Math.round(bytes / MIB)} MiB` : `${bytes} bytes`;
}

/** Passes a content through, and throws once all that it has seen are over a limit. */
export type Tally = (content: Buffer) => Buffer;

/** `subject` is a plural. Many files that are each within their limit can still fill the memory or the disk. */
export function tally(subject: string, limit: number): Tally {
  let size = 0;
  return (content) => {
    size += content.length;
    if (size > limit) throw new SourceError(`${subject} are over the limit of ${formatSize(limit)}`);
    return content;
  };
}

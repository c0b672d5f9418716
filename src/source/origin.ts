import type { Source } from '../api/source.js';
import type { Folder } from './files.js';
import type { Lookup } from './lookups.js';
import type { LoggedCommit, Resolved } from './sources.js';

/** Where one source's files come from, as one project may see it. */
export interface Origin {
  /** For messages. */
  name: string;
  warnings: string[];
  resolve(source: Source, lookup: Lookup): Promise<string>;
  /** Fetches the revision unless it is cached. */
  describe(revision: string): Promise<Resolved>;
  /** Fetches the revision unless it is cached. */
  open(revision: string): Promise<Folder>;
  holds(source: Source, revision: string, lookup: Lookup): Promise<boolean>;
  /** Only a Git repository has it. */
  log?(from: string, to: string, limit: number): Promise<LoggedCommit[]>;
}

import { ALL_NAMES, type Flaw } from '../scenario.js';
import type { Wiring } from '../wiring.js';

export const REPO_URL = 'https://git.example.test/fleet.git';

/** The folder of one application, or of one base. */
export interface Content {
  version: number;
  flaw?: Flaw;
}

export interface Commit {
  sha: string;
  parent?: Commit;
  /** By the name of an application or of a base. */
  contents: Record<string, Content>;
  /** The files that the Git generator reads: each application's `env`. */
  fleet: Record<string, string>;
  wiring?: Wiring;
}

export const baseOf = (app: string) => ('cd'.includes(app) ? 'search' : 'cart');

export const foldersOf = (bases: string[]) => [...ALL_NAMES, ...bases];

/** A repository with one branch. */
export class Repository {
  readonly commits = new Map<string, Commit>();
  tip!: Commit;

  /** With another parent than the tip, it is a force-push. */
  push(files: Partial<Pick<Commit, 'contents' | 'fleet' | 'wiring'>>, parent: Commit | undefined) {
    const sha = `c${this.commits.size + 1}`.padEnd(7, 'f').padEnd(40, '0');
    this.tip = { ...this.tip, ...files, sha, parent };
    this.commits.set(sha, this.tip);
  }

  at(revision: string | undefined) {
    return revision === 'main' ? this.tip : this.commits.get(revision ?? '');
  }

  reaches(sha: string, tip = this.tip) {
    for (let commit: Commit | undefined = tip; commit; commit = commit.parent) if (commit.sha === sha) return true;
    return false;
  }
}

/** Abbreviated, newest first. */
export const ancestorsOf = ({ parent }: Commit): string[] =>
  parent ? [parent.sha.slice(0, 12), ...ancestorsOf(parent)] : [];

export const serviceOf = (wiring: Wiring | undefined, app: string) => wiring?.services?.[app] ?? baseOf(app);

/** The generator's rows. */
export function rowsOf({ fleet, wiring }: Pick<Commit, 'fleet' | 'wiring'>) {
  return Object.entries(fleet).map(([app, env]) => ({
    app,
    env,
    service: serviceOf(wiring, app),
    after: wiring?.dependencies?.[app]?.join() ?? '',
  }));
}

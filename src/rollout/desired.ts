import type { GeneratedApplication } from '../api/application.js';
import type { Target } from '../api/plan.js';
import type { Pin } from '../api/rollout.js';
import { sourcesOf, type Source } from '../api/source.js';
import type { Problem } from '../generate/generation.js';

export interface DesiredApplication extends GeneratedApplication {
  /** Present in a RollingSync set, unless its sources could not be read. */
  target?: Target;
  /** Why they could not. */
  unreadable?: string;
  /** Identifies the pull request that it stands for. */
  pullRequest?: string;
}

/** A generation with its pins: what the set asks for as of the last time that its sources were read. */
export interface Desired {
  applications: ReadonlyMap<string, DesiredApplication>;
  /** With any problem the generation is incomplete. */
  problems: Problem[];
  mayBeEmpty: boolean;
  pins: Pin[];
  /** Pins in use that a force-push has taken away, by `pinKey`. */
  lost: ReadonlySet<string>;
  warnings: string[];
}

export function pinKey({ repoURL }: Source, revision: string): string {
  return `${revision} of ${repoURL}`;
}

/** The generation is complete, and the application is not in it. */
export function lacks(desired: Desired, name: string): boolean {
  return desired.problems.length === 0 && !desired.applications.has(name);
}

/** The revisions to use for a target: its own, or where one is lost, the present ones if they have the same digest. */
export function livePins(desired: Desired, name: string, held: Pick<Target, 'revisions' | 'digest'>): string[] {
  const fresh = desired.lost.size > 0 ? desired.applications.get(name)?.target : undefined;
  if (fresh?.digest !== held.digest) return held.revisions;
  const lost = sourcesOf(fresh.spec).some((source, i) => desired.lost.has(pinKey(source, held.revisions[i] ?? '')));
  return lost ? fresh.revisions : held.revisions;
}

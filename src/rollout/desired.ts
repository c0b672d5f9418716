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
  /** The paths of its sources that its target depends on, where that can be told. */
  scope?: string[];
  /** Identifies the pull request that it stands for. */
  pullRequest?: string;
}

/** An Application that the set does not generate, as the sources had it at the moment of the set's own generation. */
export interface Neighbour {
  /** Absent if its sources could not be read, or its set does not generate it. */
  target?: Target;
  /** Its set no longer generates it, and may delete it. `perhaps`: that set's generation was incomplete. */
  leaves?: 'yes' | 'perhaps';
}

/** A generation with its pins: what the set asks for as of the last time that its sources were read. */
export interface Desired {
  applications: ReadonlyMap<string, DesiredApplication>;
  /** With any problem the generation is incomplete. */
  problems: Problem[];
  mayBeEmpty: boolean;
  pins: Pin[];
  /** The commits that its Git generators read. */
  generatorPins?: Pin[];
  /** Pins in use that a force-push has taken away, by `pinKey`. */
  lost: ReadonlySet<string>;
  warnings: string[];
  /** By name: those that the set's applications depend on, and those that depend on its leavers. */
  neighbours?: ReadonlyMap<string, Neighbour>;
  /** For a lane: the generation of some other lane is incomplete. */
  incompleteElsewhere?: boolean;
  /** It only stands in for a generation that is awaited. With `edited`, the stored plans are of an earlier spec. */
  unread?: 'edited' | 'unedited';
}

/** Status is read by more people than the set's author may have had in mind. */
export const withoutCredentials = (url: string): string => url.replace(/^(https?:\/\/)[^/@]*@/i, '$1');

type Ref = Pick<Source, 'repoURL' | 'chart' | 'targetRevision'>;

/** The same for a source and for its pin. */
export const refKey = ({ repoURL, chart, targetRevision }: Ref): string =>
  JSON.stringify([withoutCredentials(repoURL), chart ?? '', targetRevision || 'HEAD']);

export function pinKey({ repoURL }: Source, revision: string): string {
  return `${revision} of ${repoURL}`;
}

/** The problems to tell people of. */
export const problemsIn = ({ problems, unread }: Desired): Problem[] => (unread ? [] : problems);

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

/** Its pins, and then the commits that only its generators read. */
export function sourcesRead({ pins, generatorPins = [] }: Pick<Desired, 'pins' | 'generatorPins'>): Pin[] {
  return [...pins, ...generatorPins.filter(({ revision }) => !pins.some((pin) => pin.revision === revision))];
}

/** How the warning about an input that no revision fixes begins. */
export const UNPINNED = 'cannot be pinned, so it can change out of order';

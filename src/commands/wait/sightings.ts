/** A command has no Git, so it knows of a commit only from what sets and Applications say that they have seen. */
import type { Application } from '../../api/application.js';
import type { Pin } from '../../api/rollout.js';
import { revisionsOf, sourcesOf, type Source } from '../../api/source.js';
import { normalizeUrl } from '../../source/address.js';
import { pending, type Verdict } from '../verdict.js';

/** Either may be abbreviated. */
export function isRevision(known: string, revision: string): boolean {
  const isCommit = /^[0-9a-f]{7,}$/.test(revision);
  return (
    known === revision || (isCommit && known.length >= 12 && (known.startsWith(revision) || revision.startsWith(known)))
  );
}

/** Whether a pin is the revision, or comes after it. */
export function includes(pins: Pick<Pin, 'revision' | 'ancestors'>[] | undefined, revision: string): boolean {
  return (pins ?? []).some((pin) =>
    [pin.revision, ...(pin.ancestors ?? [])].some((known) => isRevision(known, revision)),
  );
}

export const unseen = (revision: string): Verdict => pending(`the controller has not seen ${revision} yet`);

type Ref = Pick<Source, 'repoURL' | 'chart' | 'targetRevision'>;

/** A set and its parent often spell the default branch differently. */
function branchOf({ repoURL, chart, targetRevision }: Ref): string {
  const branch = (targetRevision || 'HEAD').replace(/^refs\/heads\//, '').replace(/^(main|master)$/, 'HEAD');
  return JSON.stringify([normalizeUrl(repoURL ?? ''), chart, branch]);
}

/** An Application's sources, each as a pin of what it was last compared with. What it has synced before counts as an ancestor. */
export function pinsOn({ spec, status = {} }: Application): Pin[] {
  const revisions = revisionsOf(status.sync);
  return sourcesOf(status.sync?.comparedTo ?? spec).map(({ repoURL, chart, targetRevision = '' }, index) => {
    const synced = (status.history ?? []).flatMap((entry) => revisionsOf(entry)[index] ?? []).reverse();
    const ancestors = status.sync?.ancestors?.[index] ?? [];
    return { repoURL, chart, targetRevision, revision: revisions[index] ?? '', ancestors: [...ancestors, ...synced] };
  });
}

/** As pins list their ancestors. */
const abbreviated = (revision: string): string => (/^[0-9a-f]{40,}$/.test(revision) ? revision.slice(0, 12) : revision);

/** Where a revision has turned up, and what is known to come after it. */
export class Sightings {
  readonly #branches = new Set<string>();
  readonly #later = new Set<string>();

  constructor(
    readonly revision: string,
    pins: Pin[],
  ) {
    for (const pin of pins) {
      const line = [pin.revision, ...(pin.ancestors ?? [])];
      const place = line.findIndex((known) => isRevision(known, revision));
      if (place >= 0) this.#branches.add(branchOf(pin));
      for (const later of line.slice(0, place + 1)) this.#later.add(abbreviated(later));
    }
  }

  get isSeen(): boolean {
    return this.#branches.size > 0;
  }

  /** Whether one of these sources follows a branch that has the revision. */
  concerns(refs: Ref[] = []): boolean {
    return refs.some((ref) => this.#branches.has(branchOf(ref)));
  }

  /** Whether one of them does, and has yet to get there. */
  isAheadOf(pins: Pin[] = []): boolean {
    return pins.some((pin) => this.concerns([pin]) && !this.#later.has(abbreviated(pin.revision)));
  }
}

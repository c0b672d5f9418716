import type { GeneratedApplication } from '../../api/application.js';
import type { ApplicationSpec } from '../../api/application-spec.js';
import type { Target } from '../../api/plan.js';
import { sourcesOf, type Source } from '../../api/source.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { forEachInTurns } from '../../lib/concurrency/turns.js';
import { sameJson } from '../../lib/json.js';
import { oncePer } from '../../lib/memo.js';
import { refKey, type Desired, type DesiredApplication } from '../../rollout/desired.js';
import type { Sources } from '../../source/sources.js';

const PARALLEL_LOOKUPS = 16;

/** A ref as one project sees it. */
const lookupKeysOf = oncePer((spec: ApplicationSpec) =>
  sourcesOf(spec).map((source) => `${spec.project} ${refKey(source)} ${source.tagPrefix ?? ''}`),
);

interface Move {
  revision: string;
  /** Absent if the ref stands where it stood. */
  touches?: (path: string) => boolean;
}

/**
 * The targets that new commits leave alone, with their new pins. A commit to one service of hundreds thus costs the
 * others no read. While no ref has moved there is no hurry, and every digest is made anew.
 */
export async function untouchedTargets(
  sources: Sources,
  resolve: (source: Source, project: string) => Promise<string>,
  generated: GeneratedApplication[],
  before: Desired | undefined,
): Promise<Map<string, DesiredApplication>> {
  const moves = new Map<string, Move | undefined>();
  const moveOf = async (source: Source, project: string, from: string): Promise<Move> => {
    const revision = await resolve(source, project);
    if (revision === from) return { revision };
    return {
      revision,
      touches: source.chart ? () => true : await sources.changesBetween(source, project, [from, revision]),
    };
  };
  const candidates: DesiredApplication[] = [];
  const refs = new Map<string, [Source, string, string]>();
  await forEachInTurns(generated, ({ metadata, spec }) => {
    const old = before?.applications.get(metadata.name);
    if (!old?.scope || !sameJson(old.spec, spec) || !sameJson(old.metadata, metadata)) return;
    candidates.push(old);
    for (const [index, key] of lookupKeysOf(old.spec).entries()) {
      if (!refs.has(key))
        refs.set(key, [sourcesOf(spec)[index] as Source, spec.project, old.target?.revisions[index] ?? '']);
    }
  });
  // What goes wrong here goes wrong again for each application, which then says so.
  await mapLimit(refs, PARALLEL_LOOKUPS, async ([key, ref]) =>
    moves.set(key, await moveOf(...ref).catch(() => undefined)),
  );
  const kept = new Map<string, DesiredApplication>();
  await forEachInTurns([...moves.values()].some((move) => move?.touches) ? candidates : [], (old) => {
    const own = lookupKeysOf(old.spec).map((key) => moves.get(key));
    if (own.some((move) => !move || (move.touches && old.scope?.some(move.touches)))) return;
    kept.set(old.metadata.name, {
      ...old,
      target: { ...(old.target as Target), revisions: own.map((move) => move?.revision ?? '') },
    });
  });
  return kept;
}

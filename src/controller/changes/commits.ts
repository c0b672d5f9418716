import type { ChangedCommit } from '../../api/changes.js';
import type { Plan } from '../../api/plan.js';
import type { Pin } from '../../api/rollout.js';
import { sourcesOf, type Source } from '../../api/source.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
import { withoutLogins } from '../../lib/mask.js';
import type { AffectedApplication } from '../../rollout/changes/subjects.js';
import { refKey } from '../../rollout/desired.js';
import { normalizeUrl } from '../../source/address.js';
import { commitLink } from '../../source/commit-link.js';
import type { Sources } from '../../source/sources.js';

/** Of one repository and branch. */
const MAX_COMMITS = 1000;

export interface CommitRange {
  source: Source;
  project: string;
  revisions: [from: string, to: string];
}

/** The pins of the Rollout on offer, and of the one that its step has released. */
export type PinsOf = Pick<Plan, 'pins' | 'generatorPins'>;

const byRef = (pins: Pin[] = []): Map<string, string> => new Map(pins.map((pin) => [refKey(pin), pin.revision]));

/**
 * From the step's released commit to the Rollout's, for each source that its changed applications read. Where the release
 * has no such branch, it is from what an application runs.
 */
export async function rangesOfSources(
  subjects: AffectedApplication[],
  plan: PinsOf,
  released: PinsOf | undefined,
): Promise<CommitRange[]> {
  const [before, after] = [byRef(released?.pins), byRef(plan.pins)];
  const ranges = await mapInTurns(subjects, ({ target, before: [running] }) =>
    sourcesOf(target?.spec ?? {}).flatMap((source, index): CommitRange[] => {
      const own = sourcesOf(running?.spec ?? {}).find(
        ({ repoURL }) => normalizeUrl(repoURL) === normalizeUrl(source.repoURL),
      );
      const from = before.get(refKey(source)) ?? own?.targetRevision;
      const to = after.get(refKey(source)) ?? target?.revisions[index];
      return target && from && to && !source.chart
        ? [{ source, project: target.spec.project, revisions: [from, to] }]
        : [];
    }),
  );
  return ranges.flat();
}

/** A commit to the files that a generator reads can change values, and add or remove applications. */
export function rangesOfGenerators(project: string, plan: PinsOf, released: PinsOf | undefined): CommitRange[] {
  const before = byRef(released?.generatorPins);
  return (plan.generatorPins ?? []).flatMap((pin): CommitRange[] => {
    const from = before.get(refKey(pin));
    return from ? [{ source: { repoURL: pin.repoURL }, project, revisions: [from, pin.revision] }] : [];
  });
}

export interface CommitLog {
  commits: ChangedCommit[];
  cut: string[];
  failures: { source: string; error: unknown }[];
}

export async function readCommits(sources: Sources, ranges: CommitRange[]): Promise<CommitLog> {
  const moved = ranges.filter(({ revisions: [from, to] }) => from !== to);
  const distinct = new Map(moved.map((range) => [range.revisions.join(), range] as const).reverse());
  const commits = new Map<string, ChangedCommit>();
  const log: Omit<CommitLog, 'commits'> = { cut: [], failures: [] };
  for (const { source, project, revisions } of distinct.values()) {
    const repoURL = withoutLogins(source.repoURL);
    try {
      const found = await sources.commitsBetween(source, project, revisions, MAX_COMMITS + 1);
      if (found.length > MAX_COMMITS) log.cut.push(`Commits: only the newest ${MAX_COMMITS} of ${repoURL} were read`);
      for (const commit of found.slice(0, MAX_COMMITS))
        commits.set(commit.revision, { repoURL, ...commit, link: commitLink(repoURL, commit.revision) });
    } catch (error) {
      log.failures.push({ source: repoURL, error });
    }
  }
  return { ...log, commits: [...commits.values()] };
}

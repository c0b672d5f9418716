import type { Section } from '../../api/change-sections.js';
import type { ChangedCommit, Changes } from '../../api/changes.js';
import { clip } from '../../lib/json.js';
import { counted, someOf } from '../../lib/lists.js';

/** What a notification says of a step's changes. It quotes no value and no manifest. */
export interface ChangeSummary {
  applications: Changes['counts'];
  /** The first ten of each. */
  commits: Pick<ChangedCommit, 'revision' | 'author' | 'subject' | 'link' | 'withdrawn'>[];
  charts: string[];
  images: string[];
  deleted: string[];
  hooks: string[];
  /** Nothing is cut, and every application was compared. */
  complete: boolean;
  text: string;
}

const LISTED = 10;

export const isComplete = ({ cut, sections }: Changes): boolean => cut.length === 0 && !sections.gaps;

/** "updates 7 applications and deletes 1" */
export function describeCounts(counts: Changes['counts']): string {
  const actions = (['create', 'update', 'delete'] as const).filter((action) => counts[action] > 0);
  const parts = actions.map(
    (action, index) => `${action}s ${index === 0 ? counted(counts[action], 'application') : counts[action]}`,
  );
  return new Intl.ListFormat('en').format(parts) || 'changes no application';
}

export function summariseChanges(changes: Changes): ChangeSummary {
  const { counts, commits, sections } = changes;
  const texts = (section: Section): string[] => (sections[section] ?? []).map(({ text }) => text);
  const listed = (label: string, items: string[]): string[] =>
    items.length > 0 ? [clip(`${label} ${someOf(items, 2)}`, 160)] : [];
  const subjects = commits.map(({ subject, author }) => `${clip(subject, 50)} (${author})`);
  const parts = [
    `it ${describeCounts(counts)}`,
    ...listed('objects to be deleted:', texts('deleted')),
    ...listed('images:', texts('images')),
    ...listed('charts:', texts('charts')),
    ...listed('hooks:', texts('hooks')),
    ...(sections.specs ? ['the template or its values change'] : []),
    ...listed(`${counted(commits.length, 'commit')}:`, subjects),
  ];
  const first = (section: Section): string[] => texts(section).slice(0, LISTED);
  return {
    applications: counts,
    commits: commits.slice(0, LISTED).map(({ repoURL, ...commit }) => commit),
    charts: first('charts'),
    images: first('images'),
    deleted: first('deleted'),
    hooks: first('hooks'),
    complete: isComplete(changes),
    text: `${clip(parts.join('; '), 600)}${isComplete(changes) ? '' : '; this is not all'}`,
  };
}

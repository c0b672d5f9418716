import { affectedBy, isDiffSection, SECTION_NAMES, SECTIONS, type Section } from '../api/change-sections.js';
import type { ChangedCommit, SharedChange } from '../api/changes.js';
import { shortRevisions } from '../api/revisions.js';
import type { StepChanges } from '../commands/changes.js';
import { counted } from '../lib/lists.js';
import { describeCounts } from '../rollout/changes/summary.js';
import { describeLane } from '../rollout/pipeline.js';
import { paintDiffLine } from './terminal.js';
import { columns, printable, printableLines } from './text.js';

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

const block = (heading: string, lines: string[]): string =>
  lines.length > 0 ? [heading, ...indented(lines)].join('\n') : '';

export const paintDiff = (diff: string): string[] => printableLines(diff).trimEnd().split('\n').map(paintDiffLine);

function sectionBlock(section: Section, entries: SharedChange[]): string {
  const heading = `${SECTIONS[section]}:`;
  if (!isDiffSection(section))
    return block(
      heading,
      entries.map((one) => printable(one.count > 0 ? `${one.text}  [${affectedBy(one)}]` : one.text)),
    );
  // Diffs are not indented, so that they read as diffs to other programs.
  const diffs = entries.map((one) => [`# ${printable(affectedBy(one))}`, ...paintDiff(one.text)].join('\n'));
  return diffs.length > 0 ? `${heading}\n${diffs.join('\n\n')}` : '';
}

function commitLines({ revision, author, subject, link, withdrawn }: ChangedCommit): string[] {
  const line = `${shortRevisions([revision])} ${subject} (${author})${withdrawn ? ', which is TAKEN BACK' : ''}`;
  return [printable(line), ...(link ? [`        ${printable(link)}`] : [])];
}

/** All but the heading. What is missing from it is said first. */
export function renderChangeLists({ described, taken, remarks, changes }: StepChanges): string {
  const { applications, commits, sections, cut } = changes;
  const rows = applications.map(({ name, action, from, to }) => [
    name,
    action,
    shortRevisions(from),
    shortRevisions(to),
  ]);
  const missing = taken
    ? 'The controller has not stored what that changes.'
    : 'INCOMPLETE: the controller has not worked out the commits, images and manifests for the present state.';
  const { gaps = [], ...others } = sections;
  return [
    described ? '' : missing,
    block('INCOMPLETE: it is too large, and has been cut.', cut.map(printable)),
    sectionBlock('gaps', gaps) && `INCOMPLETE. ${sectionBlock('gaps', gaps)}`,
    remarks.map((remark) => `Note: ${printable(remark)}.`).join('\n'),
    block(`${counted(commits.length, 'commit')}:`, commits.flatMap(commitLines)),
    rows.length > 0 ? columns(['APPLICATION', 'ACTION', 'FROM', 'TO'], rows) : '',
    ...SECTION_NAMES.map((section) => (section === 'gaps' ? '' : sectionBlock(section, others[section] ?? []))),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function renderChanges(found: StepChanges): string {
  const { set, lane, step, rollout, released, taken, described, changes } = found;
  const who = `Step ${step} of ${lane === undefined ? '' : `${describeLane(lane)} of `}set ${set}`;
  const what = `rollout ${rollout}${released === undefined ? '' : `, in place of rollout ${released}`}`;
  const effect = taken && !described ? '' : ` That ${describeCounts(changes.counts)}.`;
  const heading = `${who} ${taken ? 'has already taken' : 'would receive'} ${what}.${effect}`;
  return [printable(heading), renderChangeLists(found)].filter(Boolean).join('\n\n');
}

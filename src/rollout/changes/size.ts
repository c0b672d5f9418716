/** Promise 7 for an answer, which has to fit into one object. Whatever is left out, `cut` says so. */
import { SECTION_NAMES, SECTIONS } from '../../api/change-sections.js';
import type { Changes } from '../../api/changes.js';

/** Of the applications that share an entry. */
const MAX_NAMED = 1000;
const MAX_DIFF_LENGTH = 64 * 1024;

function clipDiff(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, text.lastIndexOf('\n', length) + 1)}… the rest is cut\n`;
}

/** The entries that fit into so many characters, and at least one. */
function firstWithin<T>(entries: T[], room: number): T[] {
  let left = room;
  const over = entries.findIndex((entry) => (left -= JSON.stringify(entry).length) < 0);
  return over < 0 ? entries : entries.slice(0, Math.max(1, over));
}

/** Each list gets the same room, so that large diffs never crowd out a deletion. */
export function cutChanges(changes: Changes, room: number): Changes {
  const cut = [...changes.cut];
  const fit = <T>(what: string, entries: T[]): T[] => {
    const kept = firstWithin(entries, room);
    if (kept.length < entries.length)
      cut.push(`${what}: ${entries.length - kept.length} of ${entries.length} entries are left out`);
    return kept;
  };
  const [applications, commits] = [fit('Applications', changes.applications), fit('Commits', changes.commits)];
  const [length, named] = [Math.min(MAX_DIFF_LENGTH, room / 2), Math.min(MAX_NAMED, Math.ceil(room / 512))];
  const sections: Changes['sections'] = {};
  for (const section of SECTION_NAMES) {
    const entries = changes.sections[section] ?? [];
    const long = entries.filter(({ text }) => text.length > length).length;
    if (long > 0) cut.push(`${SECTIONS[section]}: ${long} of ${entries.length} entries are shortened`);
    const brief = entries.map((one) => ({
      ...one,
      text: clipDiff(one.text, length),
      applications: one.applications.slice(0, named),
    }));
    if (entries.length > 0) sections[section] = fit(SECTIONS[section], brief);
  }
  return { ...changes, applications, commits, sections, cut };
}

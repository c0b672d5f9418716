import type { GeneratedApplication } from '../../api/application.js';
import { isDiffSection, SECTION_NAMES, SECTIONS, type Section } from '../../api/change-sections.js';
import type { Changes, SharedChange } from '../../api/changes.js';
import { counted } from '../../lib/lists.js';
import { withoutLogins } from '../../lib/mask.js';
import type { ChangeEntry } from '../../sync/changes/compare-renders.js';
import { Diffs } from '../../sync/changes/diff-groups.js';

/** In characters. It is several times what can be stored, so that the most widely shared are still among them. */
const DIFF_ROOM = 8 * 1024 * 1024;

/** Gathers what was found for each application, and groups what is the same. */
export class Findings {
  readonly #texts = new Map<Section, Map<string, Set<string>>>();
  readonly #diffs = { specs: new Diffs(DIFF_ROOM), diffs: new Diffs(DIFF_ROOM) };

  add(application: GeneratedApplication, { section, text }: ChangeEntry): void {
    if (isDiffSection(section)) this.#diffs[section].add(application, text);
    else this.note(section, text, application.metadata.name);
  }

  /** Without an application, it is about the step as a whole. */
  note(section: Section, text: string, application?: string): void {
    const texts = this.#texts.get(section) ?? new Map<string, Set<string>>();
    const applications = texts.get(text) ?? new Set<string>();
    this.#texts.set(section, texts.set(text, application === undefined ? applications : applications.add(application)));
  }

  cut(): string[] {
    return (['specs', 'diffs'] as const).flatMap((section) => {
      const { dropped } = this.#diffs[section];
      return dropped > 0 ? `${SECTIONS[section]}: ${counted(dropped, 'further diff')} did not fit` : [];
    });
  }

  /** The most widely shared come first. */
  sections(): Changes['sections'] {
    const shared = (text: string, names: Iterable<string>): SharedChange => {
      const applications = [...names].sort();
      return { text: withoutLogins(text), count: applications.length, applications };
    };
    const entriesOf = (section: Section): SharedChange[] =>
      isDiffSection(section)
        ? this.#diffs[section].groups().map(({ diff, applications }) => shared(diff, applications))
        : [...(this.#texts.get(section) ?? [])]
            .map(([text, names]) => shared(text, names))
            .sort((a, b) => b.count - a.count);
    return Object.fromEntries(
      SECTION_NAMES.map((one) => [one, entriesOf(one)] as const).filter(([, { length }]) => length > 0),
    );
  }
}

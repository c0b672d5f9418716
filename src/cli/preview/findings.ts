import { groupBy } from '../../lib/lists.js';
import { printableLines } from '../text.js';

export interface Finding {
  level: 'error' | 'warning';
  /** `file:line`, where there is one. */
  place?: string;
  message: string;
}

/** One mistake in a template is met once per row. A few examples say as much as a thousand. */
const SHOWN_PER_PLACE = 5;

/** The errors and warnings of one run of a command. */
export class Findings {
  readonly #all = new Map<string, Finding>();

  error(message: string, place?: string): void {
    this.#all.set(`error ${place} ${message}`, { level: 'error', place, message });
  }

  warning(message: string, place?: string): void {
    this.#all.set(`warning ${place} ${message}`, { level: 'warning', place, message });
  }

  get errors(): Finding[] {
    return [...this.#all.values()].filter(({ level }) => level === 'error');
  }

  /** Prints them, and makes the command fail if one is an error. */
  conclude(): void {
    for (const line of this.lines()) console.error(line);
    if (this.errors.length > 0) process.exitCode = 1;
  }

  /** In the form that editors and CI systems link: `file:line: error: cause`. */
  lines(): string[] {
    const groups = groupBy(this.#all.values(), ({ place, level }) => `${place ? `${place}: ` : ''}${level}: `);
    return [...groups].flatMap(([prefix, findings]) => {
      const shown = findings.slice(0, findings[0]?.place ? SHOWN_PER_PLACE : 10 * SHOWN_PER_PLACE);
      const hidden = findings.length - shown.length;
      const messages = [...shown.map(({ message }) => message), ...(hidden > 0 ? [`and ${hidden} more`] : [])];
      return messages.map((message) => printableLines(prefix + message));
    });
  }
}

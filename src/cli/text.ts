import { paintState } from './terminal.js';

/** Text from a cluster stays text: it cannot move the cursor or recolour the terminal. */
export function printable(text: string): string {
  return text.replace(/\s*\n\s*/g, ' ').replace(/[\p{Cc}\p{Bidi_Control}]/gu, '?');
}

/** The same for text whose lines and tabs matter, such as a diff. It shows which character stood there. */
export function printableLines(text: string): string {
  return text
    .replace(/[^\P{Cc}\n\t]/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`)
    .replace(/\p{Bidi_Control}/gu, '?');
}

/** Columns as kubectl prints them. The last is not padded, so it may be long. */
export function columns(header: string[], rows: (string | number | undefined)[][]): string {
  const cells = [header, ...rows].map((row) => row.map((cell) => printable(String(cell ?? '')) || '-'));
  const widths = header.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return cells
    .map((row) =>
      row
        .map((cell, column) => paintState(cell) + ' '.repeat((widths[column] ?? 0) - cell.length))
        .join('   ')
        .trimEnd(),
    )
    .join('\n');
}

export const warn = (message: string): void => console.error(`warning: ${printable(message)}`);

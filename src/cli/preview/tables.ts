import { counted, someOf } from '../../lib/lists.js';
import { columns, printable, printableLines } from '../text.js';
import { orderLines } from './order.js';
import { changeRows, changeSummary, fleetRows, fleetSummary, type Report } from './report.js';

function table([heading = [], ...body]: string[][]): string {
  if (body.length === 0) return '';
  return `${columns(
    heading.map((cell) => cell.toUpperCase()),
    body,
  )}\n`;
}

export function textOf({ fleets, order, comparison }: Report): string {
  const sections = fleets.map(
    (fleet) => `${printable(fleet.set.metadata.name)}: ${fleetSummary(fleet)}\n${table(fleetRows(fleet))}`,
  );
  sections.push(...order.map((one) => `${orderLines(one).join('\n')}\n`));
  if (comparison) sections.push(`${changeSummary(comparison.changes)}\n${table(changeRows(comparison.changes))}`);
  for (const { applications, diff } of comparison?.diffs ?? []) {
    sections.push(
      `${counted(applications.length, 'application')}: ${printable(someOf(applications, 10))}\n${printableLines(diff)}`,
    );
  }
  return sections.join('\n');
}

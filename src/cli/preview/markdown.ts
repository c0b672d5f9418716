import { clip } from '../../lib/json.js';
import { counted, someOf } from '../../lib/lists.js';
import { printableLines } from '../text.js';
import { orderLines } from './order.js';
import { changeRows, changeSummary, fleetRows, fleetSummary, type Report } from './report.js';

/** GitHub refuses a comment of more than 65,536 characters. */
const MAX_LENGTH = 60_000;
const MAX_TABLE_ROWS = 100;
const MAX_BLOCK = 10_000;

/** Character references keep any text from becoming markup, a link or a mention. */
function escaped(text: string): string {
  return clip(text, 300)
    .replace(/\s/g, ' ')
    .replace(/[&<>|\\`*_[\]~$#@!]/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** Inside a code span, nothing but a table's own bar has a meaning. */
function code(text: string): string {
  const plain = clip(text, 200).replace(/\s/g, ' ');
  if (plain === '') return '';
  return /[`|\\]/.test(plain) ? `<code>${escaped(plain)}</code>` : `\`${plain}\``;
}

function block(language: string, whole: string): string {
  const text = whole.length <= MAX_BLOCK ? whole.trimEnd() : `${clip(whole, MAX_BLOCK)}\n(cut short)`;
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}\n`;
}

function table([heading = [], ...body]: string[][]): string {
  if (body.length === 0) return '';
  const rows = [heading, heading.map(() => '---'), ...body.slice(0, MAX_TABLE_ROWS).map((row) => row.map(code))];
  const more = body.length > MAX_TABLE_ROWS ? `\nAnd ${body.length - MAX_TABLE_ROWS} more.\n` : '';
  return `${rows.map((row) => `| ${row.join(' | ')} |\n`).join('')}${more}`;
}

const folded = (summary: string, body: string): string =>
  `<details><summary>${escaped(summary)}</summary>\n\n${body}\n</details>\n`;

/** One comment for a pull request, the most important parts first. */
export function markdownOf({ fleets, order, comparison, findings }: Report): string {
  const sets = fleets.map((fleet) => {
    const [title, rows] = [`${fleet.set.metadata.name}: ${fleetSummary(fleet)}`, table(fleetRows(fleet))];
    return comparison ? folded(title, rows) : `### ${escaped(title)}\n\n${rows}`;
  });
  const diffs = (comparison?.diffs ?? []).map(({ applications, diff }) =>
    folded(`${counted(applications.length, 'application')}: ${someOf(applications, 5)}`, block('diff', diff)),
  );
  const sections = [
    `## Fleetstep preview${comparison ? `: ${changeSummary(comparison.changes).toLowerCase()}` : ''}\n`,
    findings.length > 0 ? block('text', findings.join('\n')) : '',
    table(changeRows(comparison?.changes ?? [])),
    ...diffs,
    ...order.map((one) => block('text', orderLines(one).join('\n'))),
    ...sets,
  ]
    .filter(Boolean)
    .map(printableLines);
  let length = 0;
  const shown = sections.filter((section) => (length += section.length + 1) <= MAX_LENGTH);
  const left = sections.length - shown.length;
  return [...shown, ...(left > 0 ? [`${counted(left, 'section')} left out to fit in a comment.\n`] : [])].join('\n');
}

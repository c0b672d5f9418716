import { counted } from '../../lib/lists.js';
import { printable } from '../text.js';
import type { ApplicationFinding, MigrationPlan } from './examine.js';
import { MODES } from './modes.js';

/** One slip in a template can make every application differ. `-o json` has them all. */
const LISTED = 20;

const linesOf = ({ differences, unrest, unsupported }: ApplicationFinding): string[] => [
  ...differences,
  ...(unrest === undefined ? [] : [`would be synced: ${unrest}`]),
  ...unsupported.map((text) => `unsupported: ${text}`),
];

/** Whether the move would change nothing but who is in charge. */
export function isClean({ applications, obstacles, unsupported }: MigrationPlan): boolean {
  return obstacles.length + unsupported.length === 0 && applications.every((one) => linesOf(one).length === 0);
}

export function renderPlan(plan: MigrationPlan): string {
  const { set, from, to, applications, obstacles, unsupported, warnings } = plan;
  const differing = applications.filter(({ differences }) => differences.length > 0).length;
  const counts = [
    counted(applications.length, 'application'),
    `${applications.length - differing} identical`,
    `${differing} ${differing === 1 ? 'differs' : 'differ'}`,
  ];
  const remarkable = applications.filter((one) => linesOf(one).length > 0);
  const details = [
    ...remarkable.slice(0, LISTED).flatMap((one) => linesOf(one).map((line) => `${one.name}: ${line}`)),
    ...(remarkable.length > LISTED
      ? [`and ${remarkable.length - LISTED} more applications; -o json lists them all`]
      : []),
    ...obstacles.map((text) => `cannot move: ${text}`),
    ...unsupported.map((text) => `unsupported: ${text}`),
    ...warnings.map((text) => `warning: ${text}`),
  ];
  const headline = `${set.metadata.name}: ${counts.join(', ')} (${MODES[from].title} -> ${MODES[to].title})`;
  return [headline, ...details.map((line) => `  ${printable(line)}`)].join('\n');
}

export function asJson(plan: MigrationPlan): object {
  const { set, apps, ...findings } = plan;
  return { set: set.metadata.name, clean: isClean(plan), ...findings };
}

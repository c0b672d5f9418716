import { shortRevisions } from '../../api/revisions.js';
import { groupBy } from '../../lib/lists.js';
import type { ApplicationRow } from '../protocol.js';

/** The applications of one cell that run the same. */
export interface VersionGroup {
  versions: string[];
  rows: ApplicationRow[];
  /** Why they lag, for people. */
  lag?: string;
}

export interface VersionTable {
  columns: string[];
  /** Those with a lag come first. */
  services: { name: string; cells: Map<string, VersionGroup[]> }[];
}

const names = new Intl.Collator('en', { numeric: true });

/** Without a lane or a label, a set is one service, unless it spreads several charts or folders over its places. */
function servicesOf(rows: ApplicationRow[]): Map<string, ApplicationRow[]> {
  const setOf = ({ namespace, set }: ApplicationRow): string => `${namespace}/${set}`;
  const isSpread = (members: ApplicationRow[]): boolean => {
    const sources = new Set(members.map(({ source }) => source)).size;
    return (
      sources > 1 &&
      (sources < members.length ||
        members.every(({ step, cluster }) => step === members[0]?.step && cluster === members[0].cluster))
    );
  };
  const spread = new Set([...groupBy(rows, setOf)].flatMap(([set, members]) => (isSpread(members) ? set : [])));
  return groupBy(
    rows,
    (row) => row.lane || row.service || (spread.has(setOf(row)) && row.source) || row.set || row.name,
  );
}

/** Clusters pull the same image from different mirrors. */
const shortImage = (image: string): string =>
  image.replace(/^[^@]*\//, '').replace(/(@sha256:[0-9a-f]{7})[0-9a-f]+$/, '$1');

const releaseOf = ({ charts, images }: ApplicationRow): string[] => [...charts, ...new Set(images.map(shortImage))];

/** Commits tell nothing here: one that leaves an application alone leaves its revision alone too. */
function lagOf(row: ApplicationRow, first: ApplicationRow[]): string | undefined {
  if (row.leaving) return 'to be deleted';
  if (row.awaited) return `behind ${shortRevisions(row.awaited)}`;
  if (row.step && (row.state === 'Waiting' || row.state === 'Pending')) return 'behind';
  const own = releaseOf(row).join();
  const isLikeFirst = own === '' || first.length === 0 || first.some((other) => releaseOf(other).join() === own);
  return isLikeFirst ? undefined : `differs from ${first[0]?.step}`;
}

function groupsOf(rows: ApplicationRow[], first: ApplicationRow[]): VersionGroup[] {
  const described = rows.map((row) => {
    const release = releaseOf(row);
    const versions = release.length > 0 ? release : [shortRevisions(row.revisions) || 'nothing'];
    return { row, versions, lag: lagOf(row, first) };
  });
  return [...groupBy(described, ({ versions, lag }) => `${versions.join()} ${lag}`).values()]
    .map((group) => ({ versions: group[0]?.versions ?? [], lag: group[0]?.lag, rows: group.map(({ row }) => row) }))
    .sort((a, b) => Number(b.lag !== undefined) - Number(a.lag !== undefined) || b.rows.length - a.rows.length);
}

/** One order for the steps of all sets, in which each set's own keep theirs where they can. */
function mergedOrder(steps: string[][]): string[] {
  const order: string[] = [];
  for (const own of steps) {
    for (const [index, step] of own.entries()) {
      const following = own.slice(index + 1).find((later) => order.includes(later));
      if (!order.includes(step))
        order.splice(following === undefined ? order.length : order.indexOf(following), 0, step);
    }
  }
  return order;
}

export function versionTable(rows: ApplicationRow[], by: 'step' | 'cluster', steps: string[][]): VersionTable {
  const order = mergedOrder(steps);
  const rank = ({ step }: ApplicationRow): number => (order.includes(step) ? order.indexOf(step) : order.length);
  const columnOf = (row: ApplicationRow): string => row[by] ?? '';
  const inOrder = rows.toSorted((a, b) => rank(a) - rank(b) || names.compare(columnOf(a), columnOf(b)));
  const services = [...servicesOf(inOrder)].map(([name, members]) => {
    const earliest = members.filter(({ step }) => step !== '' && step === members[0]?.step);
    const first = [...groupBy(earliest, (row) => releaseOf(row).join()).values()].flatMap((same) => same.slice(0, 1));
    const cells = new Map([...groupBy(members, columnOf)].map(([column, own]) => [column, groupsOf(own, first)]));
    return { name, cells, lags: [...cells.values()].flat().some(({ lag }) => lag !== undefined) };
  });
  services.sort((a, b) => Number(b.lags) - Number(a.lags) || names.compare(a.name, b.name));
  return { columns: [...new Set(inOrder.map(columnOf))], services };
}

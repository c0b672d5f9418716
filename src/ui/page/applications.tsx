import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ApplicationRow } from '../protocol.js';
import { matcher, matchesApplication, Search, StateFilter } from './filter.js';
import { Grid, type Group } from './grid.js';
import { applicationWord, toneOf } from './marks.js';
import { refine, type Route } from './route.js';

const STATES = ['Failed', 'Failing', 'ToBeDeleted', 'Progressing', 'Pending', 'Waiting', 'Skipped', 'Healthy'];
/** Above this many applications the grid starts out compact. */
const MANY = 150;
const names = new Intl.Collator('en', { numeric: true });

const isBroken = (row: ApplicationRow): boolean => toneOf(applicationWord(row)) === 'bad';

interface Props {
  rows: ApplicationRow[];
  route: Route;
  by: 'step' | 'set';
  /** The groups that come first. The others follow by name. */
  order: string[];
}

/** Failures come first. The rest keep their places by name, so that tiles do not jump about during a rollout. */
function grouped({ rows, by, order }: Omit<Props, 'route'>): Group[] {
  const groups = Map.groupBy(rows, (row) => row[by]);
  const others = [...groups.keys()].filter((name) => name !== '' && !order.includes(name)).sort(names.compare);
  const rest = groups.size > 1 || order.length > 0 ? `In no ${by}` : 'All';
  return [...order, ...others, '']
    .map((name) => ({
      name: name || rest,
      rows: (groups.get(name) ?? []).sort(
        (a, b) => Number(isBroken(b)) - Number(isBroken(a)) || names.compare(a.name, b.name),
      ),
    }))
    .filter((group) => group.rows.length > 0);
}

/** The grid with its filters. */
export function Applications({ rows, route, by, order }: Props): JSX.Element {
  const { q, state, step } = route;
  const { counts, groups } = useMemo(() => {
    const matches = matcher(q);
    const found = rows.filter((row) => (!step || row.step === step) && matchesApplication(matches, row));
    const byState = Map.groupBy(found, applicationWord);
    return {
      counts: STATES.map((one): [string, number] => [one, byState.get(one)?.length ?? 0]),
      groups: grouped({ rows: state ? (byState.get(state) ?? []) : found, by, order }),
    };
  }, [rows, q, state, step, order.join('\n')]);
  const shown = groups.reduce((sum, group) => sum + group.rows.length, 0);
  const compact = route.density ? route.density === 'compact' : shown > MANY;
  return (
    <>
      <div class="toolbar">
        <Search route={route} label="Filter applications" />
        <StateFilter route={route} counts={counts} />
        {step && (
          <button aria-pressed title="Show every step" onClick={() => refine({ step: undefined })}>
            Step {step} ×
          </button>
        )}
        <button class="end" aria-pressed={compact} onClick={() => refine({ density: compact ? 'named' : 'compact' })}>
          Compact
        </button>
      </div>
      {shown > 0 ? (
        <Grid groups={groups} compact={compact} route={route} />
      ) : (
        <p class="card empty">{rows.length > 0 ? 'No application matches.' : 'There are no applications.'}</p>
      )}
    </>
  );
}

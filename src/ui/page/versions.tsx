import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ApplicationRow } from '../protocol.js';
import { matcher, matchesApplication, Search } from './filter.js';
import { keyOf } from './live.js';
import { Icon, plural } from './marks.js';
import { openApplication, refine, type Route } from './route.js';
import { versionTable, type VersionGroup } from './version-table.js';

const LISTED = { services: 100, columns: 40, groups: 3 };

function Version({ group: { versions, rows, lag } }: { group: VersionGroup }): JSX.Element {
  const [first] = rows;
  return (
    <button
      class={`version${lag ? ' person' : ''}`}
      title={rows
        .slice(0, 20)
        .map(({ name }) => name)
        .join('\n')}
      onClick={() => openApplication(first && keyOf(first))}
    >
      {versions.map((version) => (
        <code>{version}</code>
      ))}
      {(lag ?? rows.length > 1) && (
        <small>
          {lag && <Icon tone="person" />}
          {[lag, rows.length > 1 && plural(rows.length, 'application')].filter(Boolean).join(' · ')}
        </small>
      )}
    </button>
  );
}

interface Props {
  rows: ApplicationRow[];
  route: Route;
  /** Each set's steps, in order. */
  steps: string[][];
}

/** What runs where: services against steps or clusters. */
export function Versions({ rows, route, steps }: Props): JSX.Element {
  const by = route.by === 'clusters' || steps.flat().length === 0 ? 'cluster' : 'step';
  const table = useMemo(() => versionTable(rows, by, steps), [rows, by, steps.join('\n')]);
  const matches = matcher(route.q);
  const isFound = (groups: VersionGroup[]): boolean =>
    groups.some((group) => group.rows.some((row) => matchesApplication(matches, row) || matches(row[by])));
  const services = table.services.filter(({ name, cells }) => matches(name) || [...cells.values()].some(isFound));
  const columns = table.columns.filter((column) =>
    services.some(({ name, cells }) => cells.has(column) && (matches(name) || isFound(cells.get(column) ?? []))),
  );
  const [shown, across] = [services.slice(0, LISTED.services), columns.slice(0, LISTED.columns)];
  const more = [
    services.length > shown.length && plural(services.length - shown.length, 'more service'),
    columns.length > across.length && plural(columns.length - across.length, `more ${by}`),
  ].filter(Boolean);
  return (
    <>
      <div class="toolbar">
        <Search route={route} label="Filter versions" />
        <button
          class="end"
          aria-pressed={by === 'step'}
          disabled={steps.flat().length === 0}
          onClick={() => refine({ by: undefined })}
        >
          By step
        </button>
        <button aria-pressed={by === 'cluster'} onClick={() => refine({ by: 'clusters' })}>
          By cluster
        </button>
      </div>
      <div class="card scrolls versions">
        <table aria-label="Versions">
          <thead>
            <tr>
              {['Service', ...across].map((heading) => (
                <th>{heading || `In no ${by}`}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ name, cells }) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                {across.map((column) => {
                  const groups = cells.get(column) ?? [];
                  return (
                    <td>
                      {groups.slice(0, LISTED.groups).map((group) => (
                        <Version group={group} />
                      ))}
                      {groups.length > LISTED.groups && (
                        <small>{plural(groups.length - LISTED.groups, 'more version')}</small>
                      )}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
        {shown.length === 0 && <p class="empty">No application matches.</p>}
        {more.length > 0 && <p class="empty">{more.join(' and ')}. The filter finds them.</p>}
      </div>
    </>
  );
}

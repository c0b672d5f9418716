import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { ApplicationRow } from '../protocol.js';
import { useKeys } from './keys.js';
import { keyOf } from './live.js';
import { applicationWord, Icon, plural, revisionsOf, spaced, toneOf } from './marks.js';
import { openApplication, refine, type Route } from './route.js';

export interface Group {
  name: string;
  rows: ApplicationRow[];
}

/** A group's heading, or one line of its tiles. */
interface Line {
  top: number;
  height: number;
  heading?: Group;
  tiles: ApplicationRow[];
}

/** In pixels, with the gap to the next. */
const TILE = { named: { width: 236, height: 54 }, compact: { width: 22, height: 22 } };
const HEADING = 30;
const OVERSCAN = 80;

function layOut(groups: Group[], columns: number, height: number): Line[] {
  const lines: Line[] = [];
  let top = 0;
  for (const group of groups) {
    lines.push({ top, height: HEADING, heading: group, tiles: [] });
    top += HEADING;
    for (let first = 0; first < group.rows.length; first += columns, top += height) {
      lines.push({ top, height, tiles: group.rows.slice(first, first + columns) });
    }
  }
  return lines;
}

/** The tile that a key leads to, from the one with the cursor. */
function reached(lines: Line[], cursor: string | undefined, key: string): ApplicationRow | undefined {
  const rows = lines.map(({ tiles }) => tiles).filter((tiles) => tiles.length > 0);
  const y = rows.findIndex((tiles) => tiles.some((tile) => keyOf(tile) === cursor));
  const x = rows[y]?.findIndex((tile) => keyOf(tile) === cursor) ?? 0;
  const below = (by: number): ApplicationRow | undefined => {
    const tiles = rows[Math.max(0, Math.min(rows.length - 1, y + by))];
    return tiles?.[x] ?? tiles?.at(-1);
  };
  const moves: Record<string, () => ApplicationRow | undefined> = {
    ArrowLeft: () => rows[y]?.[x - 1] ?? (y > 0 ? rows[y - 1]?.at(-1) : below(0)),
    ArrowRight: () => rows[y]?.[x + 1] ?? rows[y + 1]?.[0] ?? below(0),
    ArrowUp: () => below(-1),
    ArrowDown: () => below(1),
    PageUp: () => below(-10),
    PageDown: () => below(10),
    Home: () => rows[0]?.[0],
    End: () => rows.at(-1)?.at(-1),
  };
  return moves[key]?.();
}

interface TileProps {
  row: ApplicationRow;
  compact: boolean;
  open: boolean;
  hasCursor: boolean;
}

function drawTile({ row, compact, open, hasCursor }: TileProps): JSX.Element {
  const { name, state, reason, problem } = row;
  const word = applicationWord(row);
  const [label, message] = [spaced(word), problem ?? row.message];
  return (
    <div
      id={`tile/${keyOf(row)}`}
      class={`tile ${toneOf(word)}${hasCursor ? ' cursor' : ''}`}
      role="option"
      aria-selected={open}
      aria-label={`${name}: ${label}`}
      title={`${name}: ${label}${message ? `\n${message}` : ''}`}
      onClick={() => openApplication(keyOf(row))}
    >
      <Icon tone={toneOf(word)} />
      {!compact && (
        <span>
          <b>{name}</b>
          <small>
            {label} · {state === 'Failed' || state === 'Skipped' ? reason : <code>{revisionsOf(row)}</code>}
          </small>
        </span>
      )}
    </div>
  );
}

/** Thousands fit on a screen, so one that has not changed is not drawn again. */
function Tile(props: TileProps): JSX.Element {
  return useMemo(() => drawTile(props), [props.row, props.compact, props.open, props.hasCursor]);
}

/** Only the lines in view are in the document, so 10,000 applications cost what one screenful does. */
export function Grid({ groups, compact, route }: { groups: Group[]; compact: boolean; route: Route }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const [view, setView] = useState({ width: 0, top: 0, height: 0 });
  const [moved, setCursor] = useState(route.application);
  const measure = (): void => {
    const { firstElementChild, scrollTop = 0, clientHeight = 0 } = frame.current ?? {};
    setView({ width: firstElementChild?.clientWidth ?? 0, top: scrollTop, height: clientHeight });
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    if (frame.current) observer.observe(frame.current);
    measure();
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => setCursor((last) => route.application ?? last), [route.application]);
  useKeys({ g: () => frame.current?.focus() });

  const size = compact ? TILE.compact : TILE.named;
  const columns = Math.max(1, Math.floor(view.width / size.width));
  const lines = useMemo(() => layOut(groups, columns, size.height), [groups, columns, size]);
  const cursor = useMemo(() => {
    const rows = groups.flatMap((group) => group.rows);
    const row = rows.find((one) => keyOf(one) === moved) ?? rows[0];
    return row && keyOf(row);
  }, [groups, moved]);

  const reveal = (key: string | undefined): void => {
    const line = lines.find(({ tiles }) => tiles.some((tile) => keyOf(tile) === key));
    if (!line || !frame.current) return;
    const { scrollTop, clientHeight } = frame.current;
    frame.current.scrollTop = Math.min(
      line.top - HEADING,
      Math.max(scrollTop, line.top + 2 * line.height - clientHeight),
    );
  };
  // A link opens with its application in view, and so does a click whose panel has rearranged the tiles.
  const isListed = cursor === route.application;
  useLayoutEffect(() => {
    if (!route.application) return;
    reveal(route.application);
    frame.current?.scrollIntoView({ block: 'nearest' });
  }, [route.application, isListed, columns, view.height]);

  const press = (event: KeyboardEvent): void => {
    if (event.altKey || event.metaKey) return;
    if (event.key === 'Enter') return openApplication(cursor);
    const row = reached(lines, cursor, event.key);
    if (!row) return;
    event.preventDefault();
    reveal(keyOf(row));
    setCursor(keyOf(row));
    if (route.application) refine({ application: keyOf(row) });
  };

  const inView = lines.filter(({ top }) => top > view.top - OVERSCAN && top < view.top + view.height + OVERSCAN);
  return (
    <div
      ref={frame}
      class={`grid card${compact ? ' compact' : ''}`}
      role="listbox"
      aria-label="Applications"
      aria-activedescendant={`tile/${cursor}`}
      tabIndex={0}
      data-result
      onScroll={measure}
      onKeyDown={press}
    >
      <div style={{ height: `${lines.reduce((sum, { height }) => sum + height, 0)}px` }}>
        {inView.map(({ top, height, heading, tiles }) => (
          <div
            key={top}
            class="line"
            style={{
              top: `${top}px`,
              height: `${height}px`,
              gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
            }}
          >
            {heading && (
              <h3>
                {heading.name} <span class="quiet">{plural(heading.rows.length, 'application')}</span>
              </h3>
            )}
            {tiles.map((row) => (
              <Tile
                key={keyOf(row)}
                row={row}
                compact={compact}
                open={keyOf(row) === route.application}
                hasCursor={keyOf(row) === cursor}
              />
            ))}
          </div>
        ))}
      </div>
    </div>
  );
}

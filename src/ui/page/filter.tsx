import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { ApplicationRow } from '../protocol.js';
import { useKeys } from './keys.js';
import { Icon, spaced, toneOf } from './marks.js';
import { refine, type Route } from './route.js';

/** Whether every word that was typed is in one of the texts. */
export function matcher(typed: string | undefined): (...texts: (string | undefined)[]) => boolean {
  const words = typed?.toLowerCase().match(/\S+/g) ?? [];
  return (...texts) => words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
}

export const matchesApplication = (matches: ReturnType<typeof matcher>, row: ApplicationRow): boolean =>
  matches(row.name, row.reason, row.message, row.problem, ...row.revisions, ...row.images, ...row.charts);

export function Search({ route, label }: { route: Route; label: string }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useKeys({ '/': () => input.current?.select() });
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={`${label}  ( / )`}
      value={route.q ?? ''}
      onInput={({ currentTarget }) => refine({ q: currentTarget.value })}
      onKeyDown={({ key, currentTarget }) => {
        if (key === 'Escape') currentTarget.blur();
        if (key === 'Enter') document.querySelector<HTMLElement>('[data-result]')?.focus();
      }}
    />
  );
}

/** One toggle for each state that occurs. They are the legend too. */
export function StateFilter({ route, counts }: { route: Route; counts: [string, number][] }): JSX.Element {
  return (
    <div class="chips" role="group" aria-label="Filter by state">
      {counts
        .filter(([state, count]) => count > 0 || state === route.state)
        .map(([state, count]) => (
          <button
            key={state}
            aria-pressed={route.state === state}
            onClick={() => refine({ state: route.state === state ? undefined : state })}
          >
            <Icon tone={toneOf(state)} />
            <b>{count.toLocaleString('en')}</b> {spaced(state)}
          </button>
        ))}
    </div>
  );
}

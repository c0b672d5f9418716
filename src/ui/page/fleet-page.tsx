import type { JSX } from 'preact';
import type { ApplicationRow, SetRow } from '../protocol.js';
import { matcher, matchesApplication, Search, StateFilter } from './filter.js';
import { useKeys } from './keys.js';
import { keyOf, rolloutOf, type Fleet } from './live.js';
import { applicationWord, Badge, Icon, plural, Release, setWord, spaced, stepWord, toneOf } from './marks.js';
import { hrefOf, setPath, type Route } from './route.js';
import { Age } from './time.js';

const STATES = ['Stalled', 'Reconciling', 'Ready'];
const MOST_PRESSING_FIRST = ['bad', 'person', 'paused', 'busy', 'timed', 'good'];
const LISTED = 200;
const LISTED_APPLICATIONS = 50;

/** A set gives one reason, that of its first busy step, but a later step may be waiting for a person. */
function urgency(set: SetRow): number {
  if (set.failing > 0) return 0;
  const tones = [setWord(set), ...(set.steps ?? []).map(stepWord)].map(toneOf);
  return MOST_PRESSING_FIRST.findIndex((tone) => tone === tones[0] || (tone === 'person' && tones.includes(tone)));
}

function moveFocus(by: number): void {
  const links = [...document.querySelectorAll<HTMLElement>('.sets a')];
  links[Math.max(0, links.findIndex((link) => link === document.activeElement) + by)]?.focus();
}

function SetLine({ set, fleet }: { set: SetRow; fleet: Fleet }): JSX.Element {
  return (
    <a href={hrefOf({ path: setPath(set) })} data-result>
      <span>
        <b class="name">{set.name}</b>
        <small>{set.namespace}</small>
      </span>
      <span>
        <Badge word={setWord(set)} />
        <small>
          {set.since && <Age of={set.since} />} {set.paused && setWord(set) !== 'Paused' && '· paused'}
        </small>
      </span>
      <span>
        <span class="trail">
          {set.steps?.map((step) => (
            <span class={toneOf(stepWord(step))} title={`${step.name}: ${spaced(stepWord(step))}`}>
              <Icon tone={toneOf(stepWord(step))} />
              {step.name}
              <span class="unseen">{spaced(stepWord(step))}</span>
            </span>
          )) ?? <span class="quiet">All at once</span>}
        </span>
        <small title={set.verdict.message}>{set.verdict.message}</small>
      </span>
      <span>
        {set.lanes
          ? plural(set.lanes.length, 'lane')
          : set.rollout !== undefined && <Release number={set.rollout} rollout={rolloutOf(fleet, set, set.rollout)} />}
        <small>
          {set.healthy.toLocaleString('en')} of {set.applications.toLocaleString('en')} healthy
          {set.failing > 0 && <b class="bad mark"> · {set.failing.toLocaleString('en')} failing</b>}
        </small>
      </span>
    </a>
  );
}

function FoundApplications({ rows }: { rows: ApplicationRow[] }): JSX.Element {
  const linkTo = (row: ApplicationRow): string =>
    hrefOf({ path: row.set ? setPath({ ...row, name: row.set }) : '/applications', application: keyOf(row) });
  return (
    <ul class="entries card" aria-label="Applications found">
      {rows.slice(0, LISTED_APPLICATIONS).map((row) => (
        <li key={keyOf(row)}>
          <span>
            <a href={linkTo(row)} data-result>
              {row.name}
            </a>
            <small>{[row.set, row.step, row.problem ?? row.message].filter(Boolean).join(' · ')}</small>
          </span>
          <Badge word={applicationWord(row)} />
        </li>
      ))}
      {rows.length > LISTED_APPLICATIONS && (
        <li class="quiet">{plural(rows.length - LISTED_APPLICATIONS, 'more application')}</li>
      )}
    </ul>
  );
}

/** Every set on one line, those that need a person first. */
export function FleetPage({ fleet, route }: { fleet: Fleet; route: Route }): JSX.Element {
  useKeys({ j: () => moveFocus(1), k: () => moveFocus(-1) });
  const matches = matcher(route.q);
  const applications = route.q?.trim()
    ? [...fleet.applications.values()].filter((row) => matchesApplication(matches, row))
    : [];
  const owners = new Set(applications.map(({ namespace, set: name }) => keyOf({ namespace, name })));
  const found = [...fleet.sets.values()].filter(
    (set) => matches(keyOf(set), set.verdict.reason) || owners.has(keyOf(set)),
  );
  const inState = (state: string): SetRow[] => found.filter(({ verdict }) => verdict.state === state);
  const shown = (route.state ? inState(route.state) : found).sort(
    (a, b) => urgency(a) - urgency(b) || a.name.localeCompare(b.name),
  );
  return (
    <>
      <div class="title">
        <h1>Fleet</h1>
        <span class="quiet">
          {plural(fleet.sets.size, 'set')}, {plural(fleet.applications.size, 'application')}
        </span>
      </div>
      <div class="toolbar">
        <Search route={route} label="Filter sets and applications" />
        <StateFilter route={route} counts={STATES.map((state) => [state, inState(state).length])} />
      </div>
      <ul class="sets card">
        {shown.slice(0, LISTED).map((set) => (
          <li key={keyOf(set)}>
            <SetLine set={set} fleet={fleet} />
          </li>
        ))}
        {shown.length > LISTED && (
          <li class="empty">{plural(shown.length - LISTED, 'more set')}. Filter to see them.</li>
        )}
        {shown.length === 0 && (
          <li class="empty">
            {fleet.sets.size > 0
              ? 'No set matches.'
              : 'There is no ApplicationSet here. Start "fleetstep ui" with -n NAMESPACE or -A to look elsewhere.'}
          </li>
        )}
      </ul>
      {applications.length > 0 && <FoundApplications rows={applications} />}
    </>
  );
}

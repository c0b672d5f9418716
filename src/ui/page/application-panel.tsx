import type { ComponentChildren, JSX } from 'preact';
import { shortRevisions } from '../../api/revisions.js';
import type { ApplicationDetail, ApplicationRow } from '../protocol.js';
import { useCall } from './client.js';
import { Diff } from './diff.js';
import { useKeys } from './keys.js';
import type { Fleet } from './live.js';
import { applicationWord, Badge, Failure, plural, toneOf } from './marks.js';
import { hrefOf, openApplication, setPath, type Route } from './route.js';
import { Age, between } from './time.js';

interface Entry {
  title: string;
  note?: string;
  side: ComponentChildren;
}

function Listing({ title, entries, rest }: { title: string; entries: Entry[]; rest?: string }): JSX.Element | null {
  if (entries.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <ul class="entries card">
        {entries.map((entry) => (
          <li>
            <span>
              <bdi>{entry.title}</bdi>
              {entry.note && <small>{entry.note}</small>}
            </span>
            {entry.side}
          </li>
        ))}
        {rest && <li class="quiet">{rest}</li>}
      </ul>
    </section>
  );
}

const badges = (...words: (string | undefined)[]): JSX.Element[] =>
  words.flatMap((word) => (word ? [<Badge word={word} />] : []));

function Facts({ row, detail }: { row: ApplicationRow; detail: ApplicationDetail }): JSX.Element {
  const { ticket, sync, health } = detail;
  const lines = (texts: string[]): ComponentChildren => texts.length > 0 && texts.map((text) => <div>{text}</div>);
  const facts: [string, ComponentChildren][] = [
    ['Objects', [sync, health].filter(Boolean).join(', ')],
    ['Running', row.revisions.length > 0 && <code>{shortRevisions(row.revisions)}</code>],
    ['Wanted', row.awaited && <code>{shortRevisions(row.awaited)}</code>],
    ['Charts', lines(row.charts)],
    ['Images', lines(row.images)],
    ['Ticket', ticket && `rollout ${ticket.rollout}, attempt ${ticket.attempt}, operation ${ticket.operationId}`],
    ['Source', lines(detail.sources)],
    ['Destination', detail.destination],
    ['Project', detail.project],
  ];
  return <dl class="fields">{facts.flatMap(([term, value]) => (value ? [<dt>{term}</dt>, <dd>{value}</dd>] : []))}</dl>;
}

function operationEntries({ operation, results }: ApplicationDetail): Entry[] {
  if (!operation) return [];
  const { phase, message, startedAt, finishedAt } = operation;
  return [
    { title: finishedAt ? `Sync, ${between(startedAt, finishedAt)}` : 'Sync', note: message, side: badges(phase) },
    ...results.map(({ hookType, kind, name, message: note, hookPhase, status }) => ({
      title: `${hookType ? `${hookType} hook ` : ''}${kind}/${name}`,
      note,
      side: badges(hookType ? hookPhase : status),
    })),
  ];
}

function Details({ fleet, row }: { fleet: Fleet; row: ApplicationRow }): JSX.Element {
  const { answer: detail, error } = useCall(
    'application',
    { namespace: row.namespace, name: row.name },
    { version: row.version },
  );
  if (error) return <Failure message={error} />;
  if (!detail) return <p class="quiet">Loading…</p>;
  const resources = detail.resources.map(({ kind, name, status, health, requiresPruning }) => ({
    title: `${kind}/${name}`,
    note: requiresPruning ? 'no longer in the source' : health?.message,
    side: badges(status, health?.status),
  }));
  const syncs = detail.syncs.map(({ revisions, at, by }) => ({
    title: shortRevisions(revisions),
    note: by && `by ${by}`,
    side: (
      <span class="quiet nowrap">
        <Age of={at} /> ago
      </span>
    ),
  }));
  return (
    <>
      {detail.conditions.map(({ type, message }) => (
        <p class={`verdict ${type.endsWith('Warning') ? 'person' : 'bad'}`}>
          <b>{type}</b> <bdi>{message}</bdi>
        </p>
      ))}
      <Facts row={row} detail={detail} />
      <Listing title="Last operation and hooks" entries={operationEntries(detail)} />
      <Listing
        title="Resources"
        entries={resources}
        rest={detail.omitted > 0 ? `and ${plural(detail.omitted, 'more object')}` : undefined}
      />
      <Diff fleet={fleet} row={row} detail={detail} />
      <Listing title="Earlier syncs" entries={syncs} />
    </>
  );
}

function Standing({ fleet, row }: { fleet: Fleet; row: ApplicationRow }): JSX.Element {
  const { namespace, set, step, state, reason, message, since, version, problem } = row;
  return (
    <>
      <p class="quiet">
        {set ? <a href={hrefOf({ path: setPath({ namespace, name: set }) })}>{set}</a> : namespace}
        {step && ` · step ${step}`}
        {since && [` · ${state} for `, <Age of={since} />]}
      </p>
      {problem && <Failure message={problem} />}
      {(reason ?? message) && (
        <p class={`verdict ${row.leaving ? 'person' : toneOf(state)}`}>
          <b>{reason}</b> <bdi>{message}</bdi>
        </p>
      )}
      {version ? <Details fleet={fleet} row={row} /> : <p class="quiet">Its Application has not been created yet.</p>}
    </>
  );
}

/** One application, beside the page: what blocks it comes first. */
export function ApplicationPanel({
  fleet,
  row,
  route,
}: {
  fleet: Fleet;
  row: ApplicationRow | undefined;
  route: Route;
}): JSX.Element {
  const close = (): void => openApplication(undefined);
  useKeys({ Escape: close });
  return (
    <aside aria-label="Application">
      <div class="title">
        <h2>{row?.name ?? route.application}</h2>
        {row && <Badge word={applicationWord(row)} />}
        <button class="end" onClick={close}>
          Close
        </button>
      </div>
      {row ? <Standing fleet={fleet} row={row} /> : <p class="quiet">There is no such application here.</p>}
    </aside>
  );
}

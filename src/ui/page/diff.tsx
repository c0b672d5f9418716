import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { shortRevisions } from '../../api/revisions.js';
import type { ApplicationDetail, ApplicationRow } from '../protocol.js';
import { ChangesView, useChanges } from './changes.js';
import { useCall } from './client.js';
import type { Fleet } from './live.js';
import { Failure } from './marks.js';
import { ObjectDiff } from './object-diff.js';

interface Props {
  fleet: Fleet;
  row: ApplicationRow;
  detail: ApplicationDetail;
}

/** A step has a target for it that it does not run yet. It may differ in the spec alone. */
const hasNext = ({ step, awaited, state }: ApplicationRow): boolean =>
  step !== '' && (awaited !== undefined || state === 'Waiting');

function Next({ fleet, row: { namespace, set, lane, step, name } }: Omit<Props, 'detail'>): JSX.Element {
  return <ChangesView asked={useChanges(fleet, { namespace, name: set, lane, step })} application={name} />;
}

function Comparison({ row }: Pick<Props, 'row'>): JSX.Element {
  const { answer, error } = useCall('diff', { namespace: row.namespace, name: row.name });
  if (error) return <Failure message={error} />;
  if (!answer) return <p class="quiet">Fetching and rendering the sources…</p>;
  return (
    <>
      {answer.warnings.map((warning) => (
        <p class="notice person">{warning}</p>
      ))}
      <p class="quiet">
        {answer.diffs.length === 0
          ? 'The cluster matches its present spec.'
          : 'What a sync of its present spec would change.'}
        {hasNext(row) && ' The rollout that it waits for is not part of this: compare with next.'}
      </p>
      {answer.diffs.map((text) => (
        <ObjectDiff text={text} />
      ))}
    </>
  );
}

/** Changes with anything that an open diff could be about, so that it is made anew. */
function basisOf({ row, detail: { sync, operation, resources } }: Omit<Props, 'fleet'>): string {
  const differing = resources.filter(({ status }) => status !== 'Synced').map(({ kind, name }) => `${kind}/${name}`);
  return JSON.stringify([row.revisions, row.awaited, sync, operation?.startedAt, operation?.phase, differing]);
}

/** A comparison with its spec is made only when asked for, since it fetches and renders the sources on this machine. */
export function Diff({ fleet, row, detail }: Props): JSX.Element {
  const [asked, setAsked] = useState<{ of: 'next' | 'spec'; turn: number } | undefined>(undefined);
  const compare = (of: 'next' | 'spec') => () => setAsked({ of, turn: (asked?.turn ?? 0) + 1 });
  return (
    <section>
      <h3>Diff</h3>
      <div class="buttons">
        {hasNext(row) && (
          <button onClick={compare('next')}>
            Compare with next{row.awaited && `, ${shortRevisions(row.awaited)}`}
          </button>
        )}
        <button onClick={compare('spec')}>Compare with its spec</button>
      </div>
      {asked?.of === 'next' &&
        (hasNext(row) ? <Next fleet={fleet} row={row} /> : <p class="quiet">No change is on its way to it.</p>)}
      {asked?.of === 'spec' && <Comparison key={`${asked.turn} ${basisOf({ row, detail })}`} row={row} />}
    </section>
  );
}

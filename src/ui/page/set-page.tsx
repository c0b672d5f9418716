import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { SetRow } from '../protocol.js';
import { Confirmation, failingSteps, type Intent } from './actions.js';
import { Applications } from './applications.js';
import { History } from './history.js';
import { useKeys } from './keys.js';
import { Lanes, laneTitle, narrowed } from './lanes.js';
import type { Fleet } from './live.js';
import { Badge, Icon, setWord, toneOf } from './marks.js';
import { Pipeline } from './pipeline.js';
import { go, hrefOf, type Route } from './route.js';
import { Age } from './time.js';

/** What a person can do to the set as it stands, by the key that asks for it. */
function intentsFor(set: SetRow): Partial<Record<'a' | 'p' | 'r' | 'b', Intent>> {
  if (!set.steps) return {};
  const waiting = set.steps.find(({ approvable }) => approvable.length > 0);
  const rollout = waiting?.approvable[0];
  return {
    a: waiting && rollout !== undefined ? { kind: 'approve', step: waiting.name, rollout } : undefined,
    p: { kind: set.paused ? 'resume' : 'pause' },
    r: failingSteps(set).length > 0 ? { kind: 'retry' } : undefined,
    b: set.restorable.length > 0 ? { kind: 'rollback' } : undefined,
  };
}

const whyNoRollback = ({ lanes }: SetRow): string =>
  lanes ? 'Open a lane to roll it back' : 'No earlier rollout passed every step';

function Notices({ set }: { set: SetRow }): JSX.Element {
  const { verdict, paused, heldDeletions, warnings } = set;
  const held = heldDeletions.length > 0 ? [`Deletions held: ${heldDeletions.join(', ')}`] : [];
  return (
    <>
      <p class={`verdict ${toneOf(setWord(set))}`} role="status">
        <b>{verdict.reason}</b> <bdi>{verdict.message}</bdi>
      </p>
      {[...(paused && verdict.reason !== 'Paused' ? [paused] : []), ...held, ...warnings].map((text) => (
        <p class="notice person">
          <Icon tone={text === paused ? 'paused' : 'person'} />
          <bdi>{text}</bdi>
        </p>
      ))}
    </>
  );
}

interface Props {
  fleet: Fleet;
  set: SetRow;
  route: Route;
  tell: (sentence: string) => void;
}

export function SetPage({ fleet, set: whole, route, tell }: Props): JSX.Element {
  const set = narrowed(whole, route);
  const { lane } = set;
  const [intent, ask] = useState<Intent | undefined>(undefined);
  const { a, p, r, b } = intentsFor(set);
  const asking = (one: Intent | undefined): (() => void) | undefined => one && (() => ask(one));
  const inHistory = route.tab === 'history';
  const h = (): void => go({ ...route, tab: inHistory ? undefined : 'history' });
  useKeys({ a: asking(a), p: asking(p), r: asking(r), b: asking(b), h });
  const rows = useMemo(
    () =>
      [...fleet.applications.values()].filter(
        (row) => row.set === set.name && row.namespace === set.namespace && (lane === undefined || row.lane === lane),
      ),
    [fleet.applications, lane],
  );
  return (
    <>
      <div class="title">
        <h1>
          {lane === undefined ? (
            set.name
          ) : (
            <a href={hrefOf({ ...route, lane: undefined })} title="Show every lane">
              {set.name}
            </a>
          )}
          {lane !== undefined && ` / ${laneTitle(lane)}`}
        </h1>
        <Badge word={setWord(set)} />
        <span class="quiet">
          {set.namespace}
          {set.since && (
            <>
              {` · ${set.verdict.state} for `}
              <Age of={set.since} />
            </>
          )}
        </span>
        {set.steps && (
          <div class="buttons">
            <button onClick={asking(p)}>{set.paused ? 'Resume…' : 'Pause…'}</button>
            <button onClick={asking(r)} disabled={!r} title={r ? undefined : 'Nothing has failed'}>
              Retry…
            </button>
            <button onClick={asking(b)} disabled={!b} title={b ? undefined : whyNoRollback(set)}>
              Roll back…
            </button>
          </div>
        )}
      </div>
      <Notices set={set} />
      {set.lanes ? (
        <Lanes fleet={fleet} set={set} route={route} />
      ) : (
        set.steps && <Pipeline fleet={fleet} set={set} route={route} ask={ask} />
      )}
      <nav class="tabs" aria-label="Parts of the set">
        <a href={hrefOf({ ...route, tab: undefined })} aria-current={!inHistory}>
          Applications
        </a>
        <a href={hrefOf({ ...route, tab: 'history' })} aria-current={inHistory}>
          History
        </a>
      </nav>
      {inHistory ? (
        <History fleet={fleet} set={set} ask={ask} />
      ) : (
        <Applications rows={rows} route={route} by="step" order={set.steps?.map(({ name }) => name) ?? []} />
      )}
      {intent && <Confirmation fleet={fleet} set={set} intent={intent} tell={tell} close={() => ask(undefined)} />}
    </>
  );
}

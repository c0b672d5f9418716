import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Refusals } from '../../commands/rights.js';
import type { ApplicationRow, SetRow } from '../protocol.js';
import { Confirmation, whyNoRetry, type Intent } from './actions.js';
import { Applications } from './applications.js';
import { useCall } from './client.js';
import { History } from './history.js';
import { useKeys } from './keys.js';
import { Lanes, laneTitle, narrowed } from './lanes.js';
import { rowsOf, type Fleet } from './live.js';
import { Badge, Icon, setWord, toneOf } from './marks.js';
import { Pipeline } from './pipeline.js';
import { go, hrefOf, type Route } from './route.js';
import { Age } from './time.js';
import { Versions } from './versions.js';

/** What a button asks for, or why it is disabled. */
interface Control {
  intent?: Intent;
  whyNot?: string;
}

const UNKNOWN_YET = 'Asking what you may do…';

/** What a person can do to the set as it stands, by the key that asks for it. */
function controlsFor(
  set: SetRow,
  rows: ApplicationRow[],
  refusals: Refusals,
): Partial<Record<'a' | 'p' | 'r' | 'b', Control>> {
  if (!set.steps) return {};
  const control = (intent: Intent | undefined, whyNot: string | undefined): Control =>
    whyNot ? { whyNot } : { intent };
  const waiting = set.steps.find(({ approvable }) => approvable.length > 0);
  const rollout = waiting?.approvable[0];
  return {
    a: control(
      waiting && rollout !== undefined ? { kind: 'approve', step: waiting.name, rollout } : undefined,
      refusals.approve,
    ),
    p: control({ kind: set.paused ? 'resume' : 'pause' }, refusals.pause),
    r: control({ kind: 'retry' }, refusals.steer ?? whyNoRetry(set, rows)),
    b: control({ kind: 'rollback' }, refusals.steer ?? (set.restorable.length > 0 ? undefined : whyNoRollback(set))),
  };
}

/** If the question itself fails, nothing is disabled, and the API server answers each command. */
function useRefusals({ namespace, name, rollout }: SetRow): Refusals {
  const { answer, error } = useCall('refusals', { namespace, name }, { version: rollout === undefined });
  return answer ?? (error === undefined ? { pause: UNKNOWN_YET, steer: UNKNOWN_YET, approve: UNKNOWN_YET } : {});
}

const TABS = [
  [undefined, 'Applications'],
  ['versions', 'Versions'],
  ['history', 'History'],
] as const;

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
  const rows = useMemo(() => rowsOf(fleet, set), [fleet.applications, lane]);
  const refusals = useRefusals(whole);
  const { a, p, r, b } = controlsFor(set, rows, refusals);
  const asking = ({ intent: one }: Control = {}): (() => void) | undefined => one && (() => ask(one));
  const button = (label: string, control: Control | undefined): JSX.Element => (
    <button onClick={asking(control)} disabled={!control?.intent} title={control?.whyNot}>
      {label}
    </button>
  );
  const steps = set.steps?.map(({ name }) => name) ?? [];
  const inHistory = route.tab === 'history';
  const h = (): void => go({ ...route, tab: inHistory ? undefined : 'history' });
  useKeys({ a: asking(a), p: asking(p), r: asking(r), b: asking(b), h });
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
            {button(set.paused ? 'Resume…' : 'Pause…', p)}
            {button('Retry…', r)}
            {button('Roll back…', b)}
          </div>
        )}
      </div>
      <Notices set={set} />
      {set.lanes ? (
        <Lanes fleet={fleet} set={set} route={route} />
      ) : (
        set.steps && <Pipeline fleet={fleet} set={set} route={route} ask={ask} refusal={refusals.approve} />
      )}
      <nav class="tabs" aria-label="Parts of the set">
        {TABS.map(([tab, label]) => (
          <a href={hrefOf({ ...route, tab })} aria-current={route.tab === tab}>
            {label}
          </a>
        ))}
      </nav>
      {inHistory && <History fleet={fleet} set={set} ask={ask} refusal={refusals.steer} />}
      {route.tab === 'versions' && <Versions rows={rows} route={route} steps={[steps]} />}
      {!inHistory && route.tab !== 'versions' && <Applications rows={rows} route={route} by="step" order={steps} />}
      {intent && <Confirmation fleet={fleet} set={set} intent={intent} tell={tell} close={() => ask(undefined)} />}
    </>
  );
}

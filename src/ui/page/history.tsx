import type { JSX } from 'preact';
import { describeDeletes } from '../../api/deletes.js';
import { describeAction, describeActor } from '../../rollout/record/describe.js';
import type { RolloutRow, SetRow } from '../protocol.js';
import type { Intent } from './actions.js';
import { rolloutsOf, type Fleet } from './live.js';
import { Badge, Icon, Release, toneOf } from './marks.js';
import { Age, between } from './time.js';

/** Who did what to a Rollout, and why its steps failed. */
function notesOn(rollout: RolloutRow): string[] {
  const {
    approvals = [],
    promotions = [],
    expedites = [],
    skips = [],
    abort,
    rollback,
    retries,
    cause,
    status,
  } = rollout;
  const signed = (what: string, { by, reason }: { by: string; reason?: string }): string =>
    `${what} by ${by}${reason ? `: ${reason}` : ''}`;
  return [
    cause,
    rollout.regroups ? 'applications changed lanes' : undefined,
    describeDeletes(rollout.deletes),
    ...approvals.map((one) => signed(`${one.step} approved`, one)),
    ...promotions.map((one) => signed(`${one.step} promoted`, one)),
    ...expedites.map((one) => signed(`${one.step} expedited`, one)),
    ...skips.map((one) => signed(`${one.application} skipped`, one)),
    retries ? `retried ${retries}×` : undefined,
    ...(status?.steps ?? []).map(({ name, message }) => message && `${name}: ${message}`),
    abort && signed('aborted', abort),
    rollback && signed('rolled back', rollback),
  ].filter((note): note is string => Boolean(note));
}

function RolloutLine({
  rollout,
  restore,
  refusal,
}: {
  rollout: RolloutRow;
  restore?: () => void;
  refusal?: string;
}): JSX.Element {
  const { number, createdAt, status } = rollout;
  return (
    <tr>
      <td class="wide">
        <Release number={number} rollout={rollout} />
        {rollout.lane && <small>lane {rollout.lane}</small>}
        {notesOn(rollout).map((note) => (
          <small>{note}</small>
        ))}
      </td>
      <td>
        <Badge word={status?.phase ?? 'Progressing'} />
      </td>
      <td>
        <span class="trail">
          {status?.steps.map(({ name, phase }) => (
            <span class={toneOf(phase)} title={`${name}: ${phase}`}>
              <Icon tone={toneOf(phase)} />
              {name}
              <span class="unseen">{phase}</span>
            </span>
          ))}
        </span>
      </td>
      <td class="nowrap">{createdAt && <Age of={createdAt} />}</td>
      <td class="nowrap">{createdAt && status?.finishedAt && between(createdAt, status.finishedAt)}</td>
      <td>
        {restore && (
          <button onClick={restore} disabled={refusal !== undefined} title={refusal}>
            Roll back to #{number}…
          </button>
        )}
      </td>
    </tr>
  );
}

interface Props {
  fleet: Fleet;
  set: SetRow;
  ask: (intent: Intent) => void;
  /** Why the person may not roll back. */
  refusal?: string;
}

function Rollouts({ fleet, set, ask, refusal }: Props): JSX.Element {
  const rollouts = rolloutsOf(fleet, set).filter(
    ({ lane = '', number }) => lane === (set.lane ?? lane) || set.restorable.includes(number),
  );
  if (rollouts.length === 0) return <p class="card empty">This set has no rollouts.</p>;
  return (
    <div class="card scrolls">
      <table aria-label="History">
        <thead>
          <tr>
            {['Rollout', 'Phase', 'Steps', 'Age', 'Took', ''].map((heading) => (
              <th>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rollouts.map((rollout) => {
            const to = rollout.number;
            const restore = set.restorable.includes(to) ? () => ask({ kind: 'rollback', to }) : undefined;
            return <RolloutLine key={to} rollout={rollout} restore={restore} refusal={refusal} />;
          })}
        </tbody>
      </table>
    </div>
  );
}

/** Newest first, as the rollouts are. */
function WhoDidWhat({ set: { record, lane } }: Pick<Props, 'set'>): JSX.Element | null {
  const entries = record.filter((entry) => lane === undefined || (entry.lane ?? lane) === lane).reverse();
  if (entries.length === 0) return null;
  return (
    <div class="card scrolls">
      <table aria-label="Record">
        <thead>
          <tr>
            {['Age', 'Who', 'What', 'Why'].map((heading) => (
              <th>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {entries.map((entry) => (
            <tr key={entry.id}>
              <td class="nowrap">
                <Age of={entry.at} />
              </td>
              {[
                describeActor(entry),
                `${entry.lane ? `lane ${entry.lane}: ` : ''}${describeAction(entry)}`,
                entry.reason,
              ].map((text) => (
                <td>
                  <bdi>{text}</bdi>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function History(props: Props): JSX.Element {
  return (
    <>
      <Rollouts {...props} />
      <WhoDidWhat set={props.set} />
    </>
  );
}

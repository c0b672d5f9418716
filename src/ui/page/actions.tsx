import type { JSX } from 'preact';
import { describeDeletes } from '../../api/deletes.js';
import { shortRevisions } from '../../api/revisions.js';
import { hasFailedGate, hasFailures } from '../../api/step-failure.js';
import { someOf } from '../../lib/lists.js';
import type { ApplicationRow, RollbackAnswer, SetRow, StepRow } from '../protocol.js';
import { ChangeLists, ChangesView, useChanges } from './changes.js';
import { call, useCall } from './client.js';
import { Confirm, Dialog } from './dialog.js';
import { laneTitle } from './lanes.js';
import { rolloutOf, rowsOf, type Fleet } from './live.js';
import { Failure, paceOf, plural, Release } from './marks.js';

/** What a person has asked for. It is fixed when the dialog opens: a newer Rollout never slips under the button. */
export type Intent =
  | { kind: 'approve'; step: string; rollout: number }
  | { kind: 'changes'; step: string }
  | { kind: 'pause' | 'resume' | 'retry' }
  | { kind: 'rollback'; to?: number };

interface Props {
  fleet: Fleet;
  set: SetRow;
  tell: (sentence: string) => void;
  close: () => void;
}

const LISTED_REVERSALS = 200;

const addressOf = ({ namespace, name, lane }: SetRow): Pick<SetRow, 'namespace' | 'name' | 'lane'> => ({
  namespace,
  name,
  lane,
});

const titleOf = ({ name, lane }: SetRow): string => (lane === undefined ? name : `${name} / ${laneTitle(lane)}`);

function failingSteps({ steps = [] }: SetRow): StepRow[] {
  return steps.filter(hasFailures);
}

/** Why a retry would do nothing, if it would. */
export function whyNoRetry(set: SetRow, rows: ApplicationRow[]): string | undefined {
  const steps = failingSteps(set);
  if (steps.length === 0) return 'Nothing has failed';
  const isGate = steps.some(hasFailedGate);
  const failed = rows.filter(({ state }) => state === 'Failed');
  return !isGate && failed.length > 0 && failed.every(({ retry }) => retry === 'nothing')
    ? 'Its sync had passed, and health was lost afterwards. Mend the cause, push a fix, or roll back'
    : undefined;
}

function Change({ fleet, set, from, to }: Pick<Props, 'fleet' | 'set'> & { from?: number; to: number }): JSX.Element {
  return (
    <dl class="releases card">
      <dt>From</dt>
      <dd>{from === undefined ? 'nothing' : <Release number={from} rollout={rolloutOf(fleet, set, from)} />}</dd>
      <dt>To</dt>
      <dd>
        <Release number={to} rollout={rolloutOf(fleet, set, to)} />
      </dd>
    </dl>
  );
}

function Approve({ step, rollout, ...props }: Props & { step: string; rollout: number }): JSX.Element {
  const { fleet, set } = props;
  const row = set.steps?.find(({ name }) => name === step);
  const newest = row?.approvable[0] ?? rollout;
  const asked = useChanges(fleet, { ...addressOf(set), step, rollout });
  const isAnswered = asked.error !== undefined || (asked.answer !== undefined && !asked.stale);
  const deletes = describeDeletes(rolloutOf(fleet, set, rollout)?.deletes);
  return (
    <Confirm
      {...props}
      title={`Approve rollout ${rollout} for ${step}?`}
      verb={`Approve rollout ${rollout}`}
      takesReason
      wide
      act={isAnswered ? (reason) => call('approve', { ...addressOf(set), step, rollout, reason }) : undefined}
    >
      <Change fleet={fleet} set={set} from={row?.released} to={rollout} />
      {row && (
        <p>
          Step <b>{step}</b> of <b>{titleOf(set)}</b> has {plural(row.total, 'application')}. Those that this rollout
          changes are updated ({paceOf(row)}). The approval is for this rollout and no later one.
        </p>
      )}
      {deletes && <p class="notice person">Across its steps, this rollout {deletes}.</p>}
      {newest > rollout && <p class="notice person">Rollout {newest} is newer, and also waits for this step.</p>}
      {set.paused && <p class="notice person">It is paused, so nothing starts until it is resumed.</p>}
      <ChangesView asked={asked} />
    </Confirm>
  );
}

/** For someone who may look, and not approve. */
function StepPreview({ fleet, set, step, close }: Props & { step: string }): JSX.Element {
  return (
    <Dialog title={`What ${step} would receive`} close={close} wide>
      <form method="dialog" onSubmit={close}>
        <div class="body">
          <ChangesView asked={useChanges(fleet, { ...addressOf(set), step })} />
        </div>
        <div class="buttons">
          <button autofocus>Close</button>
        </div>
      </form>
    </Dialog>
  );
}

function Retry(props: Props): JSX.Element {
  const { fleet, set } = props;
  const rows = rowsOf(fleet, set);
  const named = (effect: ApplicationRow['retry']): string =>
    someOf(
      rows.filter(({ retry }) => retry === effect).map(({ name }) => name),
      5,
    );
  const [synced, waived, untouched] = [named('sync'), named('waive'), named('nothing')];
  return (
    <Confirm
      {...props}
      title={`Retry what failed in ${titleOf(set)}?`}
      verb="Retry"
      act={() => call('retry', addressOf(set))}
    >
      <ul>
        {failingSteps(set).map(({ name, failed, unreachable, message }) => (
          <li>
            Step <b>{name}</b>, {plural(failed + unreachable, 'failed application')}: <bdi>{message}</bdi>
          </li>
        ))}
      </ul>
      {synced && <p>Synced again at the same revision, hooks included: {synced}.</p>}
      {waived && <p>Healthy again, and no longer counted as failed: {waived}.</p>}
      {untouched && (
        <p class="notice person">
          Nothing is started for {untouched}: the sync had passed, and health was lost afterwards.
        </p>
      )}
      <p>Soak and checks start afresh.</p>
    </Confirm>
  );
}

function Reversals({ preview: { reversals, aborts } }: { preview: RollbackAnswer }): JSX.Element {
  const unlisted = reversals.slice(LISTED_REVERSALS);
  const unlistedHooks = new Set(unlisted.flatMap(({ hooks }) => hooks));
  return (
    <>
      {aborts.length > 0 && (
        <p>This aborts {new Intl.ListFormat('en').format(aborts.map((number) => `#${number}`))}.</p>
      )}
      <p>
        {reversals.length === 0
          ? 'No application has to change.'
          : `${plural(reversals.length, 'application')} will be synced, last step first, without approvals, step windows, soak or checks.`}{' '}
        It then stays there until its sources change.
      </p>
      {reversals.length > 0 && (
        <div class="card scrolls">
          <table>
            <thead>
              <tr>
                {['Step', 'Application', 'Revision', 'Hooks that will run'].map((heading) => (
                  <th>{heading}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {reversals.slice(0, LISTED_REVERSALS).map(({ step, application, from, to, hooks, exact }) => (
                <tr>
                  <td>{step}</td>
                  <td class="nowrap">{application}</td>
                  <td class="nowrap">
                    <code>{`${shortRevisions(from)} → ${shortRevisions(to)}`}</code>
                  </td>
                  <td>{`${hooks.join(', ') || 'none'}${exact ? '' : ' (going by its last sync)'}`}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {unlisted.length > 0 && (
        <p>
          And {unlisted.length.toLocaleString('en')} more, with {plural(unlistedHooks.size, 'distinct hook')}.{' '}
          <code>fleetstep rollback --dry-run</code> lists them all.
        </p>
      )}
    </>
  );
}

function Rollback({ to, ...props }: Props & { to?: number }): JSX.Element {
  const { fleet, set } = props;
  const { answer: preview, error } = useCall('previewRollback', { ...addressOf(set), to });
  const target = preview ? ` to rollout ${preview.to}` : '';
  return (
    <Confirm
      {...props}
      title={`Roll ${titleOf(set)} back${target}?`}
      verb={`Roll back${target}`}
      takesReason
      grave
      wide
      act={preview && ((reason) => call('rollback', { ...addressOf(set), from: preview.from, to: preview.to, reason }))}
    >
      {error && <Failure message={error} />}
      {!error && !preview && <p class="quiet">Working out what would change…</p>}
      {preview && <Change fleet={fleet} set={set} from={preview.from} to={preview.to} />}
      {preview && <Reversals preview={preview} />}
      {preview?.undone.map((found) => (
        <div class="changes">
          <p>
            <b>
              This takes back what step {found.step} received with rollout {found.rollout}:
            </b>
          </p>
          <ChangeLists found={found} />
        </div>
      ))}
      {set.paused && <p class="notice person">It is paused, so nothing starts until it is resumed.</p>}
    </Confirm>
  );
}

export function Confirmation({ intent, ...props }: Props & { intent: Intent }): JSX.Element {
  const { set } = props;
  switch (intent.kind) {
    case 'approve':
      return <Approve {...props} step={intent.step} rollout={intent.rollout} />;
    case 'changes':
      return <StepPreview {...props} step={intent.step} />;
    case 'retry':
      return <Retry {...props} />;
    case 'rollback':
      return <Rollback {...props} to={intent.to} />;
    case 'pause':
      return (
        <Confirm
          {...props}
          title={`Pause ${titleOf(set)}?`}
          verb="Pause"
          takesReason
          act={(reason) => call('pause', { ...addressOf(set), reason })}
        >
          <p>Running operations finish. No new one starts, not even for a rollback, until it is resumed.</p>
        </Confirm>
      );
    case 'resume':
      return (
        <Confirm
          {...props}
          title={`Resume ${titleOf(set)}?`}
          verb="Resume"
          takesReason
          act={(reason) => call('resume', { ...addressOf(set), reason })}
        >
          <p class="notice person">{set.paused}</p>
          <p>Applications whose turn has come start at once. Every gate still applies.</p>
        </Confirm>
      );
  }
}

import type { JSX } from 'preact';
import type { LaneRow, SetRow, StepRow } from '../protocol.js';
import { matcher } from './filter.js';
import { rolloutOf, type Fleet } from './live.js';
import { Badge, Icon, plural, Release, setWord, spaced, stepWord, toneOf } from './marks.js';
import { hrefOf, type Route } from './route.js';

const LISTED = 100;

/** No label value begins with a dash. */
const laneParameter = (lane: string): string => lane || '-';

export const laneTitle = (lane: string): string => lane || '(no label)';

/** The set with the route's lane in its place, so that its page and its dialogs speak of that lane alone. */
export function narrowed(set: SetRow, route: Route): SetRow {
  const lane = set.lanes?.find((one) => laneParameter(one.lane) === route.lane);
  return lane ? { ...set, since: undefined, paused: undefined, rollout: undefined, ...lane, lanes: undefined } : set;
}

function StepCell({ step }: { step: StepRow }): JSX.Element {
  const { rollout, reason, message, healthy, total, problems } = step;
  if (reason === 'EmptyStep') return <td class="quiet">–</td>;
  const word = stepWord(step);
  return (
    <td class={toneOf(word)} title={message}>
      <span class="cell">
        <Icon tone={toneOf(word)} />
        {spaced(word)}
      </span>
      <small>
        {rollout !== undefined && `#${rollout}`}
        {total > 0 && step.phase !== 'Waiting' && ` · ${healthy} of ${total} updated`}
        {problems && <b class="bad mark"> · {problems} failing</b>}
      </small>
    </td>
  );
}

function LaneLine({ fleet, set, route, row }: { fleet: Fleet; set: SetRow; route: Route; row: LaneRow }): JSX.Element {
  const { lane, verdict, steps = [], rollout } = row;
  return (
    <tr>
      <th scope="row">
        <a href={hrefOf({ ...route, lane: laneParameter(lane), q: undefined })}>{laneTitle(lane)}</a>
      </th>
      <td>
        <Badge word={setWord(row)} />
      </td>
      {steps.map((step) => (
        <StepCell key={step.name} step={step} />
      ))}
      <td class="wide">
        {rollout !== undefined && <Release number={rollout} rollout={rolloutOf(fleet, set, rollout)} />}
        {verdict.reason !== 'RolloutComplete' && (
          <small title={verdict.message}>
            <bdi>{verdict.message}</bdi>
          </small>
        )}
      </td>
    </tr>
  );
}

/** Lanes as rows against steps, the troubled first. The filter of applications applies to them too. */
export function Lanes({ fleet, set, route }: { fleet: Fleet; set: SetRow; route: Route }): JSX.Element {
  const { lanes = [], steps = [] } = set;
  const matches = matcher(route.q);
  const found = lanes.filter(({ lane, verdict }) => matches(lane, verdict.reason));
  const shown = (found.length > 0 ? found : lanes).slice(0, LISTED);
  return (
    <div class="card scrolls lanes">
      <table aria-label="Lanes">
        <thead>
          <tr>
            {['Lane', 'State', ...steps.map(({ name }) => name), 'Newest rollout'].map((heading) => (
              <th>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <LaneLine key={row.lane} fleet={fleet} set={set} route={route} row={row} />
          ))}
        </tbody>
      </table>
      {shown.length < lanes.length && (
        <p class="empty">{plural(lanes.length - shown.length, 'more lane')}. The filter below finds them.</p>
      )}
    </div>
  );
}

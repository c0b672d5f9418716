import type { JSX } from 'preact';
import type { RolloutRow, SetRow, StepRow } from '../protocol.js';
import type { Intent } from './actions.js';
import { rolloutOf, type Fleet } from './live.js';
import { Badge, Icon, paceOf, Progress, Release, stepWord, toneOf, type Tone } from './marks.js';
import { refine, type Route } from './route.js';
import { Age, Countdown } from './time.js';

type Gate = [Tone, string];

const ENDINGS: Record<string, string> = {
  Soaking: 'Soak ends in',
  WindowClosed: 'Window opens in',
  Paused: 'Pause ends in',
};

function gatesBefore({ name, gates, reason }: StepRow, rollout: RolloutRow | undefined): Gate[] {
  const approval = rollout?.approvals?.find(({ step }) => step === name);
  const unapproved: Gate = [reason === 'AwaitingApproval' ? 'person' : 'idle', 'Approval'];
  const windows = (gates.windows ?? []).map(({ kind, schedule, duration, timeZone = 'UTC' }): Gate => [
    reason === 'WindowClosed' ? 'timed' : 'idle',
    `${kind === 'allow' ? 'Only' : 'Never'} in ${duration} from ${schedule} ${timeZone}`,
  ]);
  const promotion = rollout?.promotions?.find(({ step }) => step === name);
  if (promotion) return [['person', `Promoted by ${promotion.by}: ${promotion.reason}`], ...windows];
  if (!gates.approval) return windows;
  return [approval ? ['good', `Approved by ${approval.by}`] : unapproved, ...windows];
}

function gatesAfter({ name, gates, phase, reason }: StepRow, rollout: RolloutRow | undefined): Gate[] {
  const record = rollout?.status?.steps.find((step) => step.name === name);
  const checks = gates.checks.map((check): Gate => {
    const sample = record?.checks?.find((one) => one.name === check);
    return sample ? [sample.passed ? 'good' : 'bad', `Check ${check}: ${sample.message}`] : ['idle', `Check ${check}`];
  });
  if (gates.soak === undefined) return checks;
  const soaked: Tone = phase === 'Passed' ? 'good' : 'timed';
  const broken = reason === 'SoakFailed' || reason === 'SoakBroken';
  const eased = rollout?.expedites?.findLast(({ step, soak }) => step === name && soak);
  const label = `Soak ${gates.soak}${eased ? `, cut to ${eased.soak} by ${eased.by}` : ''}`;
  return [[broken ? 'bad' : record?.soak ? soaked : 'idle', label], ...checks];
}

/** A browser would break the line at a dash, so each flag is kept whole, with its value. */
function Command({ text }: { text: string }): JSX.Element {
  return (
    <code class="command">{text.split(/ (?=-)/).map((part, index) => [index > 0 && ' ', <span>{part}</span>])}</code>
  );
}

function Wait({ step, namespace }: { step: StepRow; namespace: string }): JSX.Element {
  const { reason = '', message, since, until, action } = step;
  return (
    <div class="wait">
      {until && (
        <p class="countdown">
          {ENDINGS[reason] ?? 'Deadline in'} <Countdown to={until} />
        </p>
      )}
      {reason !== 'Soaking' && (
        <p>
          <bdi>{message}</bdi>{' '}
          {since && (
            <span class="quiet nowrap">
              · <Age of={since} />
            </span>
          )}
        </p>
      )}
      {action && reason !== 'AwaitingApproval' && <Command text={`${action} -n ${namespace}`} />}
    </div>
  );
}

interface Props {
  fleet: Fleet;
  set: SetRow;
  route: Route;
  ask: (intent: Intent) => void;
  /** Why the person may not approve. */
  refusal?: string;
}

function StepCard({ fleet, set, route, ask, refusal, step }: Props & { step: StepRow }): JSX.Element {
  const { name, released, approvable } = step;
  const rollout = rolloutOf(fleet, set, step.rollout);
  // A rollback skips every gate.
  const gates = rollout?.restores === undefined ? [...gatesBefore(step, rollout), ...gatesAfter(step, rollout)] : [];
  return (
    <li class={`step card ${step.problems ? 'bad' : toneOf(stepWord(step))}`} aria-label={`Step ${name}`}>
      <header>
        <button
          class="plain"
          aria-pressed={route.step === name}
          title="Show only this step's applications"
          onClick={() => refine({ step: route.step === name ? undefined : name, tab: undefined })}
        >
          {name}
        </button>
        <small>
          {paceOf(step)}
          {step.gates.maxFailures ? `, ${step.gates.maxFailures} may fail` : ''}
        </small>
        <Badge word={stepWord(step)} />
      </header>
      <dl class="releases">
        {step.rollout !== undefined && step.rollout !== released && (
          <>
            <dt>{step.phase === 'Waiting' ? 'Next' : 'Taken'}</dt>
            <dd>
              <Release number={step.rollout} rollout={rollout} />
            </dd>
          </>
        )}
        <dt>Released</dt>
        <dd>
          {released === undefined ? (
            'nothing yet'
          ) : (
            <Release number={released} rollout={rolloutOf(fleet, set, released)} />
          )}
        </dd>
      </dl>
      <Progress counts={step} />
      <ul class="gates" aria-label="Gates">
        {gates.map(([tone, label]) => (
          <li>
            <Icon tone={tone} />
            <bdi>{label}</bdi>
          </li>
        ))}
      </ul>
      {step.message && <Wait step={step} namespace={set.namespace} />}
      {approvable.length > 0 && (
        <div class="buttons">
          {approvable.slice(0, 3).map((number, index) => (
            <button
              key={number}
              class={index === 0 ? 'primary' : ''}
              disabled={refusal !== undefined}
              title={refusal}
              onClick={() => ask({ kind: 'approve', step: name, rollout: number })}
            >
              Approve #{number}…
            </button>
          ))}
          {refusal && <button onClick={() => ask({ kind: 'changes', step: name })}>What it changes…</button>}
        </div>
      )}
    </li>
  );
}

export function Pipeline(props: Props): JSX.Element {
  return (
    <ol class="pipeline" aria-label="Steps">
      {props.set.steps?.map((step) => (
        <StepCard key={step.name} {...props} step={step} />
      ))}
    </ol>
  );
}

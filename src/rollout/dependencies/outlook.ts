import type { StepSummary } from '../../api/application-set-status.js';
import { STALLS } from '../../api/reasons.js';
import type { AppAssessment } from '../application/assessment.js';
import type { Dependency } from '../pipeline.js';

/**
 * `coming`: the dependency is moving, or waits at a gate. `queued`: it is behind a dependency of its own, whose
 * deadline counts, or a person has left it out. `stuck`: nothing will change by itself, so the dependant's deadline runs.
 */
export type Outlook = 'coming' | 'queued' | 'stuck';

export interface Prospect {
  outlook: Outlook;
  /** It must not change more often than the outlook does, since each change wakes every dependant. */
  why: string;
}

const prospect = (outlook: Outlook, why: string): Prospect => ({ outlook, why });

function prospectOfApplication({ state, reason, flags }: AppAssessment): Prospect | undefined {
  if (state === 'Skipped')
    return prospect(
      'queued',
      `it ${reason === 'Held' ? 'is held' : 'was skipped'}, so this one waits until it is skipped too`,
    );
  if (reason === 'AwaitingDependency') return prospect('queued', 'it waits for a dependency of its own');
  if (reason === 'WindowClosed' || reason === 'OperationInTheWay' || reason === 'ReconcileSkipped')
    return prospect('coming', `it is at ${reason}`);
  const broken = state === 'Failed' || flags.includes('obstructed') || reason === 'Frozen';
  return broken ? prospect('stuck', `it cannot go on (${reason})`) : undefined;
}

function prospectOfSteps({ set }: Dependency, { step, flags, request }: AppAssessment): Prospect {
  const steps = set?.steps ?? [];
  const own = steps.findIndex(({ name }) => name === step);
  // Once its own step has the Rollout, what the earlier ones do with a later one is no matter.
  const ahead = own < 0 ? steps : steps.slice(flags.includes('work') ? own : 0, own + 1);
  const says = ({ name, reason }: StepSummary): string => `step ${name} of set ${set?.name} is at ${reason}`;
  const stalled = ahead.find(({ reason }) => (set?.stalled && STALLS.has(reason)) || reason === 'AwaitingFormerLane');
  if (stalled) return prospect('stuck', says(stalled));
  const queued = request ? undefined : ahead.find(({ reason }) => reason === 'AwaitingDependency');
  if (queued) return prospect('queued', says(queued));
  const gated = ahead.find(
    ({ reason }) => reason === 'AwaitingApproval' || reason === 'Paused' || reason === 'WindowClosed',
  );
  return prospect('coming', gated ? says(gated) : `set ${set?.name} is rolling it out`);
}

/** Whether its set is going to bring a dependency what it lacks. */
export function prospectOf(dependency: Dependency): Prospect {
  const { name, set } = dependency;
  const pipeline = set?.pipeline;
  const app = pipeline?.apps.get(name);
  if (!set) return prospect('stuck', 'no set generates it');
  if (set.stall !== undefined) return prospect('stuck', `set ${set.name} is stalled (${set.stall})`);
  if (app?.flags.includes('leaver')) return prospect('stuck', 'no set generates it');
  if (!pipeline || !app?.flags.includes('member')) return prospect('stuck', `set ${set.name} has no plan for it`);
  if (pipeline.cycle !== undefined) return prospect('stuck', `set ${set.name} has a cycle of dependencies`);
  const own = prospectOfApplication(app);
  if (own) return own;
  if (pipeline.history.isHalted && !app.request) return prospect('stuck', `set ${set.name} was aborted or rolled back`);
  return prospectOfSteps(dependency, app);
}

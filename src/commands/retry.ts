/** Raises the attempt of what has failed, and says what that will and will not start. */
import type { Application } from '../api/application.js';
import type { StepSummary } from '../api/application-set-status.js';
import type { Rollout } from '../api/rollout.js';
import { hasFailedGate, hasFailures } from '../api/step-failure.js';
import { ticketOf, type Ticket } from '../api/ticket.js';
import { unlessForbidden } from '../kube/api.js';
import { groupBy, someOf } from '../lib/lists.js';
import { retryEffect } from '../rollout/application/remedy.js';
import { laneFor, lanesOf } from '../rollout/step/strategy.js';
import type { CommandClient } from './client.js';
import { lanesChosen, type LaneChoice, type LaneView } from './lanes.js';
import { rollingSet } from './set-commands.js';

/** Each step with failures, and the Rollout that it stands on. */
function failingSteps({ set, history }: LaneView): { step: StepSummary; rollout: Rollout }[] {
  const failing = (set.status?.steps ?? []).filter(hasFailures);
  return failing.flatMap((step) => {
    const taken = history.taken(step.name);
    return taken && (taken === history.next(step.name) || taken === history.released(step.name))
      ? [{ step, rollout: taken }]
      : [];
  });
}

function describeRetry(failing: ReturnType<typeof failingSteps>, applications: Iterable<Application>): string {
  const isConcerned = (ticket: Ticket | undefined): boolean => failing.some(({ step }) => step.name === ticket?.step);
  const byEffect = groupBy(applications, (one) =>
    isConcerned(ticketOf(one)) ? retryEffect(ticketOf(one)) : undefined,
  );
  const names = (effect: ReturnType<typeof retryEffect>): string =>
    someOf(
      (byEffect.get(effect) ?? []).map(({ metadata }) => metadata.name),
      5,
    );
  const [waived, untouched] = [names('waive'), names('nothing')];
  const starts = byEffect.has('sync') || failing.some(({ step }) => hasFailedGate(step)) || !(waived || untouched);
  const numbers = someOf([...new Set(failing.map(({ rollout }) => String(rollout.spec.number)))], 20);
  return [
    starts && `retrying what failed in rollout ${numbers}`,
    waived && `Healthy again, and no longer counted as failed: ${waived}`,
    untouched &&
      `nothing is started for ${untouched}: the sync had passed, and health was lost afterwards. Mend the cause, push a fix, or roll back`,
  ]
    .filter(Boolean)
    .join('; ');
}

/** In one lane, or in all. */
export async function retry(commands: CommandClient, name: string, choice: LaneChoice = {}): Promise<string> {
  const rolling = await rollingSet(commands, name);
  const { set } = rolling;
  const failing = lanesChosen(rolling, choice).flatMap(failingSteps);
  if (failing.length === 0) throw new Error(`set ${name} has no failure in a rollout that can go on`);
  const applications = [...((await commands.applicationsOf(set).catch(unlessForbidden))?.values() ?? [])].filter(
    ({ metadata }) => choice.lane === undefined || laneFor(lanesOf(set.spec)?.by, metadata.labels) === choice.lane,
  );
  for (const rollout of new Set(failing.map((one) => one.rollout)))
    await commands.command(rollout, ({ spec }) => ({ retries: (spec.retries ?? 0) + 1 }));
  return describeRetry(failing, applications);
}

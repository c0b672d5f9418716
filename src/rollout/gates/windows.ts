import type { GeneratedApplication } from '../../api/application.js';
import type { Rollout } from '../../api/rollout.js';
import { windowsFor, windowState } from '../../api/windows.js';
import { timestamp } from '../../lib/time.js';
import { isRollback } from '../history/history.js';
import type { Pipeline } from '../snapshot.js';
import type { NamedStep } from '../step/strategy.js';
import type { Wait } from './gate.js';

/** `rollout` is absent for a catch-up, which no command can hurry through a window. */
export function windowGate({ name, windows }: NamedStep, rollout: Rollout | undefined, now: number): Wait | undefined {
  const expedited = rollout?.spec.expedites?.some(({ step, ignoreWindows }) => step === name && ignoreWindows);
  if (!windows?.length || expedited || (rollout && isRollback(rollout))) return undefined;
  const { open, until, problem } = windowState(windows, now);
  if (open) return undefined;
  return {
    reason: 'WindowClosed',
    message: problem ?? (until === undefined ? 'its windows never open' : `its window opens at ${timestamp(until)}`),
    until,
    action: rollout && `fleetstep expedite ${rollout.spec.set} --step ${name} --ignore-windows`,
  };
}

/** The sync windows of an application's project. `wakeAt` is when they next open or close. */
export function projectWindow(
  pipeline: Pipeline,
  application: GeneratedApplication,
  now: number,
): { wakeAt?: number } | { reason: 'WindowClosed'; message: string; wakeAt?: number } {
  const name = application.spec.project;
  const project = pipeline.project(name);
  if (!project?.syncWindows?.length) return {};
  const { open, until, problem } = windowState(windowsFor(project, application), now);
  if (open) return { wakeAt: until };
  const when = problem ?? (until === undefined ? 'it never opens' : `it opens at ${timestamp(until)}`);
  return { reason: 'WindowClosed', message: `a sync window of project ${name} is closed: ${when}`, wakeAt: until };
}

import type { GeneratedApplication } from '../../api/application.js';
import { windowsFor, windowState } from '../../api/windows.js';
import { timestamp } from '../../lib/time.js';
import type { PipelineView } from '../pipeline.js';

/** The sync windows of an application's project. `wakeAt` is when they next open or close. */
export function projectWindow(
  pipeline: PipelineView,
  application: GeneratedApplication,
  now: number,
): { wakeAt?: number } | { reason: 'WindowClosed'; message: string; wakeAt?: number } {
  const name = application.spec.project;
  const project = pipeline.projects.get(name);
  if (!project?.syncWindows?.length) return {};
  const { open, until, problem } = windowState(windowsFor(project, application), now);
  if (open) return { wakeAt: until };
  const when = problem ?? (until === undefined ? 'it never opens' : `it opens at ${timestamp(until)}`);
  return { reason: 'WindowClosed', message: `a sync window of project ${name} is closed: ${when}`, wakeAt: until };
}

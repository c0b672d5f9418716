import { hasStatus } from '../../kube/api.js';
import { messageOf } from '../../lib/json.js';

export const PARALLEL_CHECKS = 16;

/** What one check found of one thing. Only `failed` fails the command. */
export interface Diagnosis {
  subject: string;
  outcome: 'ok' | 'warning' | 'failed' | 'skipped';
  detail: string;
}

/** `probe` gives the detail of a success, or throws. */
export function diagnose(subject: string, probe: () => Promise<string>): Promise<Diagnosis> {
  return probe().then(
    (detail): Diagnosis => ({ subject, outcome: 'ok', detail }),
    (error: unknown): Diagnosis => ({ subject, outcome: 'failed', detail: messageOf(error) }),
  );
}

/** What the person may not read says nothing about the installation. */
export function unchecked(subject: string, error: unknown): Diagnosis {
  return { subject, outcome: hasStatus(error, 403) ? 'skipped' : 'failed', detail: messageOf(error) };
}

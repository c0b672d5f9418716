import type { HealthStatus } from '../../../api/application-status.js';
import type { Meaning } from './vocabulary.js';

/** One thing that a status says. */
export interface Sign {
  /** As an operator's rule names it: `Ready=False:SomeReason` for a condition, `ceph.health=HEALTH_OK` for a field. */
  text: string;
  /** Undefined if it says nothing of health. `Unread` may be a failure, and counts unless another sign is Healthy. */
  status: HealthStatus | 'Unread' | undefined;
  message: string;
}

export const STATUS_OF: Record<Meaning, HealthStatus> = {
  failed: 'Degraded',
  unwell: 'Progressing',
  busy: 'Progressing',
  paused: 'Suspended',
  good: 'Healthy',
};

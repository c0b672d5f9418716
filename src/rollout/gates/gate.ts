import type { Reason } from '../../api/reasons.js';

/** Why a step stands still. */
export interface Wait {
  reason: Reason;
  message: string;
  since?: string;
  /** When it ends by itself, if it does. */
  until?: number;
  /** The command that ends it. */
  action?: string;
}

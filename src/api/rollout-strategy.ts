import { z } from 'zod';
import type { KubeObject } from './object.js';
import { MAX_STEPS, step } from './step.js';

/** The API server's rule for the key of a label. */
const LABEL_KEY =
  /^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/;
const OBJECT_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** A text with a pattern, for which the API server gives the same message as we do. */
function matching(pattern: RegExp, maxLength: number, message: string): z.ZodString {
  const rule = `self.matches(r'${pattern.source.replaceAll('\\/', '/')}')`;
  return z
    .string()
    .max(maxLength)
    .refine((value) => value.length > maxLength || pattern.test(value), message)
    .meta({ 'x-kubernetes-validations': [{ rule, message }] });
}

export const strategyName = matching(
  OBJECT_NAME,
  253,
  "must be the name of a RolloutStrategy in the set's own namespace",
);

const lanes = z.strictObject({
  by: matching(LABEL_KEY, 317, 'must be the key of a label, such as service or example.com/team').describe(
    'A label. Applications with the same value share a lane, and so do those without it.',
  ),
  maxConcurrent: z.int().min(1).describe('Lanes in flight in any one step. Default: all.').optional(),
});

/** A set's `strategy.rollingSync`, and the spec of a RolloutStrategy. */
export const rollingSync = z.strictObject({
  steps: z.array(step).max(MAX_STEPS).describe('The steps, in order.').optional(),
  onFailure: z.enum(['Halt', 'Rollback']).describe('What follows a failed step. Default: Halt.').optional(),
  lanes: lanes.describe('Let groups of applications go through the steps each at its own pace.').optional(),
});
export type RollingSync = z.infer<typeof rollingSync>;

export interface RolloutStrategy extends KubeObject {
  spec: RollingSync;
}

/* Takes the place of the controller's check sampler in the bundle. The world answers, through the sources that it gives. */
import type { Check } from '../../../src/api/step.js';

export const createCheckSampler =
  ({ sources }) =>
  (check: Check, _applications, _namespace, lane?: string) =>
    sources.sample(check.name, lane);

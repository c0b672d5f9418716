import { z } from 'zod';
import { duration } from '../lib/time.js';
import { flag, intOrString, list, text, textMap } from './object.js';
import { requirement } from './selector.js';

export const MAX_STEPS = 50;

/** A count, or a percentage of some whole. */
export const amount = intOrString
  .refine(
    (value) => /^([0-9]{1,9}|([0-9]{1,2}|100)%)$/.test(String(value)),
    'must be a count or a percentage up to 100%',
  )
  .meta({
    'x-kubernetes-validations': [
      {
        rule: "type(self) == int ? self >= 0 : self.matches('^([0-9]{1,9}|([0-9]{1,2}|100)%)$')",
        message: 'must be a count or a percentage up to 100%',
      },
    ],
  });
export type Amount = z.infer<typeof amount>;

/** A percentage is rounded down. */
export function amountOf(value: Amount, whole: number): number {
  const written = String(value);
  return written.endsWith('%') ? Math.floor((whole * parseInt(written, 10)) / 100) : Number(written);
}

export const stepWindow = z.strictObject({
  kind: z.enum(['allow', 'deny']).describe('allow: start applications only inside it. deny: never inside it.'),
  schedule: z.string().max(128).describe('When the window opens, as five cron fields.'),
  duration: duration.describe('How long it stays open.'),
  timeZone: z.string().max(64).describe('IANA time zone of the schedule. Default: UTC.').optional(),
});
const secretKey = z.strictObject({
  secretName: z.string().describe("A Secret in the set's namespace."),
  key: z.string().describe('Its key.'),
});

const credentials = {
  bearerToken: z
    .strictObject({ tokenRef: secretKey.describe('The token.') })
    .describe('Bearer authentication.')
    .optional(),
  basicAuth: z
    .strictObject({ username: z.string().describe('The user.'), passwordRef: secretKey.describe('The password.') })
    .describe('Basic authentication.')
    .optional(),
  headers: textMap('Further request headers.'),
};

export const check = z.strictObject({
  name: z.string().min(1).max(63).describe('Name of the check, unique in its step.'),
  interval: duration.describe('Time between samples. Default: 30s.').optional(),
  timeout: duration.describe('Time allowed for one request. Default: 10s.').optional(),
  failureLimit: z.int().min(0).describe('Failed samples to tolerate. Default: 0.').optional(),
  perApplication: flag('Sample once per updated application, with {{name}} and {{metadata.labels.KEY}} filled in.'),
  prometheus: z
    .strictObject({
      address: z.string().describe('URL of the Prometheus server.'),
      query: z.string().describe('An instant query. Every value that it returns must be within the bounds.'),
      min: z.number().describe('Lowest value that passes.').optional(),
      max: z.number().describe('Highest value that passes.').optional(),
      ...credentials,
    })
    .describe('Pass on the result of a query.')
    .optional(),
  http: z
    .strictObject({
      url: z.string().describe('The URL to call.'),
      method: z.enum(['GET', 'HEAD', 'POST']).describe('Default: GET.').optional(),
      body: text('Request body.'),
      expectedStatus: z.int().describe('The status that passes. Default: any 2xx.').optional(),
      ...credentials,
    })
    .describe('Pass on the status of an HTTP call.')
    .optional(),
});
export type Check = z.infer<typeof check>;

export const step = z.strictObject({
  name: z.string().min(1).max(63).describe('Name of the step. Default: its number, from 1.').optional(),
  matchExpressions: list(
    requirement,
    'Labels of its applications. An application belongs to the first step that matches.',
  ),
  required: flag('Matching no application is an error, not a pass.'),
  maxUpdate: amount.describe('Applications in flight at once. 0 leaves syncing to people. Default: all.').optional(),
  maxFailures: amount.describe('Failed applications to tolerate. Default: 0.').optional(),
  progressDeadline: duration.describe('Time for each application to become healthy. Default: 10m.').optional(),
  approval: flag('Wait for a person before the step starts.'),
  windows: z.array(stepWindow).max(20).describe('When applications may start.').optional(),
  soak: duration.describe('Unbroken health required after the last application.').optional(),
  checks: z.array(check).max(10).describe('Sampled through the soak, at least once. No data is not a pass.').optional(),
});
export type Step = z.infer<typeof step>;

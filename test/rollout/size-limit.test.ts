import { expect, test } from 'vitest';
import { applicationSetStatus } from '../../src/api/application-set-status.js';
import { toServer } from '../../src/api/argo-set.js';
import { MAX_COMMAND_BYTES, MAX_LISTED_PINS, rolloutSpec, rolloutStatus } from '../../src/api/rollout.js';
import { MAX_STEPS } from '../../src/api/step.js';
import { withEntries } from '../../src/rollout/record/merge.js';
import {
  fitRolloutStatus,
  fitSetStatus,
  listedPins,
  MAX_SET_STATUS_BYTES,
} from '../../src/rollout/status/size-limit.js';
import { BATCH, CATCH_UP_CLAIMS } from '../../src/rollout/step/slots.js';

const OBJECT_LIMIT = 256 * 1024;
const METADATA = 6 * 1024;
const SET = { apiVersion: 'fleetstep.dev/v1alpha1' };
const TIME = '2030-01-01T00:00:00.000Z';
const NAME = 'n'.repeat(253);
const STEP = 's'.repeat(63);
const BIG = 999_999;

const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
const times = (length: number, make) => Array.from({ length }, (_, index) => make(index));
const counts = Object.fromEntries(
  ['total', 'waiting', 'pending', 'progressing', 'healthy', 'failed', 'unreachable', 'skipped'].map((key) => [
    key,
    BIG,
  ]),
);
const inline = { format: 1, digest: 'd'.repeat(32), inline: '"'.repeat(4096) };

const pinsOf = (letter: string) =>
  times(MAX_LISTED_PINS + 1, () => ({
    repoURL: letter.repeat(5000),
    chart: letter.repeat(5000),
    targetRevision: letter.repeat(5000),
    revision: letter.repeat(5000),
    subject: letter.repeat(120),
    committedAt: TIME,
    ancestors: times(20, () => 'a'.repeat(12)),
  }));

const LETTERS = [
  ['ASCII', 'x'],
  ['three-byte', '語'],
  ['escaped', '\u0001'],
];

test.for(LETTERS)(
  'set status at its worst, with %s text, fits and still lists the worst applications',
  ([, letter]) => {
    const worst = applicationSetStatus.parse({
      conditions: times(8, () => ({
        type: 'InvalidRolloutConfig',
        status: 'False',
        reason: STEP,
        message: letter.repeat(2048),
        lastTransitionTime: TIME,
      })),
      sources: listedPins(pinsOf(letter)),
      steps: times(MAX_STEPS, () => ({
        name: STEP,
        rollout: BIG,
        released: BIG,
        phase: 'Progressing',
        ...counts,
        reason: 'CompletedWithExceptions',
        message: letter.repeat(700),
        since: TIME,
        until: TIME,
        action: `fleetstep expedite ${NAME} --step ${STEP} --ignore-windows`,
      })),
      applicationStatus: times(200, (index) => ({
        application: `${index}${NAME}`.slice(0, 253),
        step: STEP,
        status: 'Failed',
        reason: 'ProgressDeadlineExceeded',
        message: letter.repeat(200),
        problem: letter.repeat(200),
        revisions: times(8, () => `sha256:${'a'.repeat(64)}`),
        operationId: 'o'.repeat(32),
        targetRevisions: times(8, () => `sha256:${'a'.repeat(64)}`),
        lastTransitionTime: TIME,
      })),
      heldDeletions: { token: 't'.repeat(16), count: BIG, applications: times(200, () => NAME), list: inline },
      record: withEntries(
        undefined,
        times(100, (id) => ({ id: String(id), action: 'hold', at: TIME, reason: letter.repeat(512) })),
      ),
      warnings: times(20, () => letter.repeat(400)),
    });
    expect(bytesOf(worst)).toBeGreaterThan(OBJECT_LIMIT);
    const fitted = applicationSetStatus.parse(fitSetStatus(SET, worst));
    const argo = { apiVersion: 'argoproj.io/v1alpha1' };
    expect(bytesOf(toServer({ ...argo, status: fitSetStatus(argo, worst) }))).toBeLessThanOrEqual(MAX_SET_STATUS_BYTES);
    expect(bytesOf(fitted)).toBeLessThanOrEqual(MAX_SET_STATUS_BYTES);
    expect(fitted.applicationStatus.slice(0, 10).map(({ application }) => parseInt(application))).toEqual(
      times(10, Number),
    );
    expect(fitted).toMatchObject({ steps: { length: MAX_STEPS }, heldDeletions: { count: BIG, list: inline } });
    expect(fitted.sources).toHaveLength(MAX_LISTED_PINS);
  },
);

test.for(LETTERS)('a Rollout at its worst, with %s text, fits and keeps all that decisions read', ([, letter]) => {
  const signed = { by: letter.repeat(253), at: letter.repeat(40), reason: letter.repeat(512) };
  const spec = rolloutSpec.parse({
    abort: signed,
    rollback: { to: BIG, ...signed },
    format: 1,
    set: NAME,
    number: BIG,
    cause: letter.repeat(512),
    steps: times(MAX_STEPS, () => STEP),
    plan: inline,
    pins: listedPins(pinsOf(letter)),
  });
  const steps = times(MAX_STEPS, (index) => ({
    name: STEP,
    ...(index < MAX_STEPS - 1
      ? { phase: 'Passed', counts, claims: times(Math.floor(CATCH_UP_CLAIMS / MAX_STEPS), () => NAME) }
      : { phase: 'Soaking', claims: times(BATCH, () => NAME) }),
    startedAt: TIME,
    finishedAt: TIME,
    message: letter.repeat(700),
    relapse: letter.repeat(600),
    soak: { since: TIME, health: 'h'.repeat(32), relapses: 10 },
    checks: times(10, () => ({
      name: STEP,
      failures: BIG,
      passed: false,
      sampledAt: TIME,
      message: letter.repeat(256),
    })),
  }));
  const worst = rolloutStatus.parse({ phase: 'Progressing', steps });
  expect(bytesOf(worst)).toBeGreaterThan(OBJECT_LIMIT);
  const status = fitRolloutStatus(worst);
  expect(bytesOf({ spec, status }) + MAX_COMMAND_BYTES + METADATA).toBeLessThan(OBJECT_LIMIT);
  expect(status.steps.at(-1)).toMatchObject({
    claims: { length: BATCH },
    checks: times(10, () => ({ failures: BIG })),
  });
  expect(status.steps[0]).toMatchObject({ phase: 'Passed', relapse: expect.stringContaining(letter), counts });
});

test('a status that fits, and an ordinary pin, are left as they are', () => {
  const status = { warnings: ['w'.repeat(400)] };
  expect(fitSetStatus(SET, status)).toBe(status);
  const pin = {
    repoURL: 'https://git.example.test/shop.git',
    targetRevision: 'main',
    revision: 'a'.repeat(40),
    subject: 's'.repeat(120),
  };
  expect(listedPins([pin])).toEqual([pin]);
});

import type { CheckRecord } from '../../api/rollout.js';
import type { Check } from '../../api/step.js';
import { clip } from '../../lib/json.js';
import { parseDuration } from '../../lib/time.js';
import { failStep, type Gate } from './gate.js';

const DEFAULT_INTERVAL = 30_000;

/** One answer to a check. Anything but a clear pass, no data and errors included, has `passed` false. */
export type Sample = Pick<CheckRecord, 'passed' | 'sampledAt' | 'message'>;

/** The records once any sample newer than them is counted. */
export function withSamples(
  checks: Check[],
  records: CheckRecord[],
  sampleOf: (check: string) => Sample | undefined,
): CheckRecord[] {
  return checks.flatMap(({ name }) => {
    const record = records.find((known) => known.name === name);
    const sample = sampleOf(name);
    if (!sample || (record && record.sampledAt >= sample.sampledAt)) return record ?? [];
    const failures = (record?.failures ?? 0) + Number(!sample.passed);
    return { name, ...sample, message: clip(sample.message, 256), failures };
  });
}

export function failedCheck(checks: Check[], records: CheckRecord[]): CheckRecord | undefined {
  return records.find(
    ({ name, failures }) => failures > (checks.find((check) => check.name === name)?.failureLimit ?? 0),
  );
}

export interface ChecksProgress {
  /** The checks whose latest sample of this stretch of health is not a pass. */
  unproven: string[];
  /** The checks to sample now. */
  due: Check[];
  wakeAt?: number;
}

/** `since` is when the present stretch of health began: an earlier sample says nothing about it. */
export function checksProgress(checks: Check[], records: CheckRecord[], since: string, now: number): ChecksProgress {
  const states = checks.map((check) => {
    const record = records.find(({ name, sampledAt }) => name === check.name && sampledAt >= since);
    const interval = parseDuration(check.interval ?? '') ?? DEFAULT_INTERVAL;
    return { check, passed: record?.passed, dueAt: record ? Date.parse(record.sampledAt) + interval : now };
  });
  const later = states.map(({ dueAt }) => dueAt).filter((dueAt) => dueAt > now);
  return {
    unproven: states.filter(({ passed }) => !passed).map(({ check }) => check.name),
    due: states.filter(({ dueAt }) => dueAt <= now).map(({ check }) => check),
    wakeAt: later.length > 0 ? Math.min(...later) : undefined,
  };
}

/** Fails a step at once. That every check has passed is part of the soak: see soak.ts. */
export const failedCheckGate: Gate = {
  guards: ['continue'],
  check(input) {
    const check = failedCheck(input.step.checks ?? [], input.record.checks ?? []);
    if (!check) return undefined;
    const message = `check ${check.name}: ${check.message}`;
    return failStep(input, { reason: 'CheckFailed', message, since: check.sampledAt });
  },
};

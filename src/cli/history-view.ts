import { describeDeletes } from '../api/deletes.js';
import type { RecordEntry } from '../api/record.js';
import type { Rollout } from '../api/rollout.js';
import { describeAction, describeActor } from '../rollout/record/describe.js';
import { ageOf, describePins } from './status-view.js';
import { columns } from './text.js';

/** What people have done to a Rollout, and why its steps failed. */
function notes({ spec, status }: Rollout): string {
  const signed = ({ by, at, reason }: { by: string; at?: string; reason?: string }): string =>
    `by ${by}${at ? ` at ${at}` : ''}${reason ? ` (${reason})` : ''}`;
  return [
    ...(spec.restores === undefined ? [] : [`rollback to ${spec.restores}, ${spec.cause}`]),
    ...(spec.regroups ? ['applications changed lanes'] : []),
    ...[describeDeletes(spec.deletes) ?? []].flat(),
    ...(spec.approvals ?? []).map((entry) => `${entry.step} approved ${signed(entry)}`),
    ...(spec.promotions ?? []).map((entry) => `${entry.step} promoted ${signed(entry)}`),
    ...(spec.expedites ?? []).map((entry) => `${entry.step} expedited ${signed(entry)}`),
    ...(spec.skips ?? []).map((entry) => `${entry.application} skipped ${signed(entry)}`),
    ...(spec.retries ? [`retried ${spec.retries}x`] : []),
    ...(status?.steps ?? []).flatMap(({ name, phase, message }) =>
      phase === 'Failed' ? `${name} failed: ${message}` : [],
    ),
    ...(spec.abort ? [`aborted ${signed(spec.abort)}`] : []),
  ].join('; ');
}

export function renderHistory(rollouts: readonly Rollout[], now: number): string {
  const laned = rollouts.some(({ spec }) => spec.lane);
  return columns(
    ['ROLLOUT', ...(laned ? ['LANE'] : []), 'PHASE', 'STEPS PASSED', 'AGE', 'REVISION', 'NOTES'],
    rollouts.map((rollout) => {
      const { spec, status, metadata } = rollout;
      const passed = status?.steps.filter(({ phase }) => phase === 'Passed').length ?? 0;
      return [
        spec.number,
        ...(laned ? [spec.lane] : []),
        status?.phase,
        `${passed}/${spec.steps.length}`,
        ageOf(metadata.creationTimestamp, now),
        describePins(spec.pins),
        notes(rollout),
      ];
    }),
  );
}

export function renderRecord(entries: RecordEntry[]): string {
  const laned = entries.some(({ lane }) => lane);
  return columns(
    ['WHEN', 'WHO', ...(laned ? ['LANE'] : []), 'WHAT', 'WHY'],
    entries.map((entry) => [
      entry.at,
      describeActor(entry),
      ...(laned ? [entry.lane] : []),
      describeAction(entry),
      entry.reason,
    ]),
  );
}

import type { Condition } from '../../api/application-set-status.js';
import { clip, compareText } from '../../lib/json.js';
import { timestamp } from '../../lib/time.js';
import type { Readiness } from './readiness.js';

export interface ConditionInput {
  readiness: Readiness;
  /** With one of Argo's reasons for `ErrorOccurred`. */
  error?: { reason: string; message: string };
  /** What is wrong with the strategy. */
  invalidRollout?: string;
  /** Whether some Rollout is unfinished. */
  rolling: boolean;
}

type ConditionDraft = Pick<Condition, 'type' | 'reason' | 'message'> & { holds: boolean };

function argoDrafts({ readiness, error, invalidRollout, rolling }: ConditionInput): ConditionDraft[] {
  const fine = { reason: 'ApplicationSetUpToDate', message: 'all applications were generated' };
  const broken = error && { reason: 'ErrorOccurred', message: error.message };
  const ungenerated =
    error?.reason === 'ApplicationGenerationFromParamsError' || error?.reason === 'RenderTemplateParamsError';
  return [
    { type: 'ErrorOccurred', holds: error !== undefined, ...(error ?? fine) },
    { type: 'ResourcesUpToDate', holds: !error, ...(broken ?? fine) },
    {
      type: 'ParametersGenerated',
      holds: !ungenerated,
      ...(ungenerated && broken ? broken : { reason: 'ParametersGenerated', message: 'every generator answered' }),
    },
    {
      type: 'RolloutProgressing',
      holds: rolling,
      reason: rolling ? 'ApplicationSetModified' : 'ApplicationSetRolloutComplete',
      message: rolling ? readiness.message : 'no rollout is under way',
    },
    {
      type: 'InvalidRolloutConfig',
      holds: invalidRollout !== undefined,
      reason: invalidRollout ? 'ApplicationSetInvalidRolloutConfig' : 'ApplicationSetValidRolloutConfig',
      message: invalidRollout ?? 'the strategy is valid',
    },
  ];
}

/** Exactly one of Ready, Reconciling and Stalled is True. Argo's conditions stand beside them. */
export function conditionsOf(
  input: ConditionInput,
  before: Condition[],
  generation: number | undefined,
  now: number,
): Condition[] {
  const { state, reason, message } = input.readiness;
  const own = ['Ready', 'Reconciling', 'Stalled'].map((type) => ({
    type,
    holds: type === state,
    reason,
    message: type === state || type === 'Ready' ? message : '',
  }));
  return [...own, ...argoDrafts(input)]
    .map((draft): Condition => {
      const status = draft.holds ? 'True' : 'False';
      const unchanged = before.find((old) => old.type === draft.type && old.status === status);
      return {
        type: draft.type,
        reason: draft.reason,
        message: clip(draft.message, 2048),
        status,
        lastTransitionTime: unchanged?.lastTransitionTime ?? timestamp(now),
        observedGeneration: generation,
      };
    })
    .sort((a, b) => compareText(a.type, b.type));
}

import type { Reason } from '../../api/reasons.js';
import type { Rollout, SoakRecord, StepRecord } from '../../api/rollout.js';
import type { Check } from '../../api/step.js';
import { commandFor, type Pipeline } from '../pipeline.js';
import type { NamedStep } from '../step/strategy.js';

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

/** What a step does with a Rollout. */
type RolloutAction =
  /** Take it. */
  | 'start'
  /** Go on with it at all. */
  | 'continue'
  /** Write its tickets. */
  | 'update'
  /** Pass it, once every application has an outcome. */
  | 'pass';

/** One step with one Rollout, at one moment. */
export interface StepInput {
  pipeline: Pipeline;
  step: NamedStep;
  rollout: Rollout;
  record: StepRecord;
  now: number;
}

export type RolloutGateInput = StepInput & { action: RolloutAction };

/** A change that an earlier pass has allowed: bringing an application to its released target, or deleting a leaver. */
export interface ChangeInput {
  action: 'catchUp' | 'delete';
  pipeline: Pipeline;
  /** Absent for applications that are in no step. */
  step: NamedStep | undefined;
  /** For a delete: the Rollout that authorised it. */
  rollout?: Rollout;
  now: number;
}

export type GateInput = RolloutGateInput | ChangeInput;

export interface GateResult {
  /** Present if the gate is closed. */
  wait?: Wait;
  /** What the step's record is to say. Without it, a step that is held here waits, and takes a newer Rollout if one comes. */
  record?: Partial<StepRecord>;
  /** The Rollout's own changes have failed the step. */
  atFault?: boolean;
  checksDue?: Check[];
  wakeAt?: number;
}

/** A pure rule that can hold actions up. To add one, write a file like approval.ts and list it in gates.ts. */
export interface Gate<Input extends GateInput = RolloutGateInput> {
  guards: readonly Input['action'][];
  /** Undefined if it is open. */
  check(input: Input): GateResult | undefined;
}

/** The result of a gate that fails its step. Unless the wait names its own remedy, or none, that is a retry. */
export function failStep({ pipeline }: StepInput, wait: Wait, soak?: SoakRecord): GateResult {
  return {
    wait: { action: commandFor(pipeline, 'retry'), ...wait },
    record: { phase: 'Failed', yielding: true, message: wait.message, ...(soak && { soak }) },
    atFault: true,
  };
}

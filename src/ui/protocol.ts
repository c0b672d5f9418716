import type { ApplicationState, StepSummary } from '../api/application-set-status.js';
import type { ApplicationCondition, ResourceResult, ResourceStatus } from '../api/application-status.js';
import type { RecordEntry } from '../api/record.js';
import type { Pin, RolloutSpec, RolloutStatus } from '../api/rollout.js';
import type { Step } from '../api/step.js';
import type { StepChanges } from '../commands/changes.js';
import type { Reversal } from '../commands/rollback.js';
import type { Verdict } from '../commands/verdict.js';

/* What the server and the page say to each other. The two always ship together, so this is no public interface. */

export interface Named {
  namespace: string;
  name: string;
}

export interface StepRow extends StepSummary {
  /** Of its checks, only the names: their URLs and headers may hold credentials. */
  gates: Omit<Step, 'name' | 'matchExpressions' | 'checks'> & { checks: string[] };
  /** It will not move until a person or a new commit changes something. */
  stalled: boolean;
  /** The Rollouts that a person could approve for it now, newest first. */
  approvable: number[];
}

/** What there is to say of a set, and of each of its lanes. */
export interface Standing {
  verdict: Verdict;
  since?: string;
  /** Who paused it, and why. */
  paused?: string;
  /** Absent for a set without RollingSync. */
  steps?: StepRow[];
  rollout?: number;
  applications: number;
  /** Those that are healthy now, be it on what they run while they wait. */
  healthy: number;
  /** Those that have failed, or are failing on what they run while they wait. */
  failing: number;
  /** The Rollouts that it could return to. */
  restorable: number[];
}

export interface LaneRow extends Standing {
  lane: string;
}

export interface SetRow extends Named, Standing {
  /** The troubled first. Absent for a set without lanes. */
  lanes?: LaneRow[];
  /** The page sets this while it shows one lane in the set's place. */
  lane?: string;
  heldDeletions: string[];
  warnings: string[];
  /** Oldest first. */
  record: RecordEntry[];
}

export interface RolloutRow extends Named, Omit<RolloutSpec, 'format' | 'plan' | 'pins'> {
  createdAt?: string;
  pins: Omit<Pin, 'ancestors'>[];
  status?: RolloutStatus;
}

export interface ApplicationRow extends Named {
  /** Empty if it belongs to none, as is `step`. */
  set: string;
  step: string;
  /** Present in a set with lanes. */
  lane?: string;
  state: ApplicationState;
  reason?: string;
  message: string;
  since?: string;
  /** What is wrong with what it runs, while it waits. */
  problem?: string;
  /** Its set no longer generates it. */
  leaving?: boolean;
  /** What a retry would do to it. */
  retry?: 'sync' | 'waive' | 'nothing';
  /** What it runs. */
  revisions: string[];
  /** What it is to run, if that differs. */
  awaited?: string[];
  images: string[];
  charts: string[];
  cluster?: string;
  /** From a label, if it has one that names a service. */
  service?: string;
  /** Its first chart or path. */
  source?: string;
  /** Changes with the Application, so that an open page knows to read it again. Absent until it is created. */
  version?: string;
}

export interface Rows {
  sets: SetRow;
  rollouts: RolloutRow;
  applications: ApplicationRow;
}

/** Rows by `namespace/name`. Null removes one. */
export type Changes<Row> = [key: string, row: Row | null][];

/** The first update of a stream holds every row. The later ones hold those that changed. */
export type Update = { [Table in keyof Rows]: Changes<Rows[Table]> } & {
  /** Why the rows may be out of date or incomplete. */
  problems: string[];
  /** Present while no controller is running. */
  outage?: string;
};

export interface Session {
  server: string;
  /** Absent when every namespace is shown. */
  namespace?: string;
  user?: string;
}

export interface ApplicationDetail {
  project: string;
  destination: string;
  sources: string[];
  sync?: string;
  health?: string;
  ticket?: { rollout: number; attempt: number; operationId: string };
  operation?: { phase: string; message?: string; startedAt: string; finishedAt?: string };
  conditions: ApplicationCondition[];
  resources: ResourceStatus[];
  /** Objects that the Application's status does not list. */
  omitted: number;
  /** The hooks of the last operation, and the objects that it failed to apply. */
  results: ResourceResult[];
  /** Newest first. */
  syncs: { id: number; revisions: string[]; at: string; by?: string }[];
}

export interface DiffAnswer {
  diffs: string[];
  warnings: string[];
}

export interface ChangesAnswer extends StepChanges {
  /** Such as "updates 7 applications". */
  effect: string;
}

export interface RollbackAnswer {
  from: number;
  to: number;
  aborts: number[];
  reversals: Reversal[];
  undone: StepChanges[];
}

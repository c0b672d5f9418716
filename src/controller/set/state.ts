/** What the controller holds in memory about a set. None of it is needed after a restart. */
import type { ApplicationSetSpec } from '../../api/application-set.js';
import type { LaneSummary } from '../../api/application-set-status.js';
import type { OwnerReference } from '../../api/object.js';
import type { Plan } from '../../api/plan.js';
import type { Reason } from '../../api/reasons.js';
import type { RecordEntry } from '../../api/record.js';
import { whenChanged } from '../../lib/memo.js';
import { AppIndex } from '../../rollout/app-index.js';
import type { AppAssessment, AppFlag, WriteRefusal } from '../../rollout/application/assessment.js';
import type { Desired } from '../../rollout/desired.js';
import type { Sample } from '../../rollout/gates/checks.js';
import { draftPlan, type DraftPlan } from '../../rollout/history/plan.js';
import type { Grouping } from '../../rollout/lanes/grouping.js';
import { viewOf } from '../../rollout/outline.js';
import type { Pipeline } from '../../rollout/pipeline.js';
import type { LaneReport } from '../../rollout/status/lanes.js';
import type { RecordedRun } from './generator-inputs/replay.js';
import type { ReleasedInputs } from './released-inputs.js';
import type { SourceReads } from './source-reads.js';

/** What one run of a set's generators found, with its sources pinned. */
export interface GenerationResult {
  /** The `metadata.generation` of the set that it ran for. */
  generation: number | undefined;
  /** Whether the set had steps. An annotation can change that, and leaves the generation as it is. */
  rolling: boolean;
  endedAt: number;
  /** It used no cache. Only such a run authorises a deletion. */
  fresh: boolean;
  /** The value of the refresh annotation that it answers. */
  refresh: string | undefined;
  /** When a run last found no problem. */
  completeAt: number | undefined;
  desired: Desired;
}

/** What lasts of a lane from one reconcile to the next. */
export class LaneState {
  readonly apps = new AppIndex();
  /** Applications that have changed since they were assessed. */
  readonly changed = new Set<string>();
  /** The view against which the index was last brought up to date. */
  assessedWith?: ReturnType<typeof viewOf>;
  /** The pipeline as of that moment, for other lanes and sets to read. */
  pipeline?: Pipeline;
  readonly viewOf = whenChanged(viewOf);
  readonly draftPlan = whenChanged(draftPlan);
  /** A draft that is too large to store. Finding that out takes seconds, so it is not tried twice. */
  oversized?: { draft: DraftPlan; error: Error };
  /** By digest. */
  readonly plans = new Map<string, Plan>();
  readonly reading = new Map<string, Promise<Plan>>();
  /** The latest answer to each check, or `asking` while one is awaited. */
  readonly samples = new Map<string, Sample | 'asking'>();

  /** Something has happened that its last reconcile did not see. */
  touched = true;
  /** Some assessment is newer than the last decision of its steps. */
  undecided = false;
  /** What its last reconcile was based on, and when it asked for the next. */
  basis?: { desired: Desired; shared: unknown[] };
  wakeAt?: number;
  /** By step: its rank among the lanes that wait for a place there. */
  readonly queued = new Map<string, number>();
  report?: LaneReport;
  /** The report that Events and notifications have told of. */
  announced?: LaneSummary;
  /** Why a rollback that a person has asked for cannot be done. */
  warning?: string;

  constructor(readonly name: string) {}
}

/** An entry that has yet to be announced. */
export interface UnannouncedEntry {
  entry: RecordEntry;
  /** It was found on an object, and not seen to arrive, so an earlier controller may have recorded it. */
  found: boolean;
}

export class SetState {
  readonly lanes = new Map<string, LaneState>();
  /** Applications that have changed, and have yet to be passed on to their lanes. */
  readonly changed = new Set<string>();
  /** By the name of an application: the lane that has its assessment. */
  readonly assessedBy = new Map<string, LaneState>();
  /** It is made again when a Rollout comes or goes, and for each new spec or generation. */
  grouping?: { spec: ApplicationSetSpec; desired: Desired; rolloutsVersion: number; value: Grouping };
  /** Rises when one of its Rollouts comes or goes. */
  rolloutsVersion = 0;
  /** By the name of a dependant. One that was taken from status after a restart has no `attempt`. */
  readonly stuck = new Map<string, { since: number; attempt?: string }>();
  /** When its dependencies were last asked to look at their sources. */
  askedAt = -Infinity;
  /** The highest number among its Rollouts. */
  newestRollout?: number;
  /** Why its last reconcile could do nothing. */
  stall?: Reason;
  /** By ID: what people have done, until it is on the record and has been announced. */
  readonly unannounced = new Map<string, UnannouncedEntry>();
  readonly refusals = new Map<string, WriteRefusal>();
  /** Applications whose last write by this process succeeded, so that no earlier write can still land. */
  readonly fenced = new Set<string>();
  generated?: GenerationResult;
  /** Since when its reconciles have had no generation to act on. */
  awaitedSince?: number;
  standIn?: { spec: ApplicationSetSpec; result: GenerationResult };
  /** What newcomers' sources are read for, in the background. */
  releasedInputs?: ReleasedInputs;
  lastRun?: RecordedRun;
  /** The settings that the targets of `generated` were read under. */
  pinnedWith?: number;
  /** How old the answers may be that the next generate run uses: shared with other sets, current, or from no cache. */
  nextDepth: 'poll' | 'current' | 'fresh' = 'current';
  /** The depth of the generate run that is under way. */
  looking?: SetState['nextDepth'];
  namespaceOwner?: OwnerReference;
  /** When this process first saw that the set is being deleted. */
  deletedAt?: number;
  statusWrittenAt = -Infinity;
  absenceCheckedAt = -Infinity;

  /** `key` is the set's key in caches and queues. */
  constructor(
    readonly key: string,
    readonly reads: SourceReads,
  ) {}

  /** Has an application assessed again by the next reconcile. */
  markChanged(name: string): void {
    this.changed.add(name);
  }

  /** Has the next reconcile wait for a new generate run. */
  outdate(): void {
    if (this.generated) this.generated.generation = undefined;
  }

  lane(name: string): LaneState {
    const lane = this.lanes.get(name) ?? new LaneState(name);
    this.lanes.set(name, lane);
    return lane;
  }

  assessmentOf(name: string): AppAssessment | undefined {
    return this.assessedBy.get(name)?.apps.get(name);
  }

  /** Across lanes. */
  all(flag: AppFlag, limit = Infinity): AppAssessment[] {
    const found: AppAssessment[][] = [];
    for (const { apps } of this.lanes.values()) if (apps.total(flag) > 0) found.push(apps.all(flag, limit));
    return found.flat().slice(0, limit);
  }

  total(flag: AppFlag): number {
    let sum = 0;
    for (const { apps } of this.lanes.values()) sum += apps.total(flag);
    return sum;
  }
}

/** What the controller holds in memory about a set. None of it is needed after a restart. */
import type { OwnerReference } from '../../api/object.js';
import type { Plan } from '../../api/plan.js';
import { whenChanged } from '../../lib/memo.js';
import { AppIndex } from '../../rollout/app-index.js';
import type { WriteRefusal } from '../../rollout/application/assessment.js';
import type { Desired } from '../../rollout/desired.js';
import type { Sample } from '../../rollout/gates/checks.js';
import { draftPlan, type DraftPlan } from '../../rollout/history/plan.js';
import { viewOf } from '../../rollout/outline.js';

/** What one run of a set's generators found, with its sources pinned. */
export interface GenerationResult {
  /** The `metadata.generation` of the set that it ran for. */
  generation: number | undefined;
  endedAt: number;
  /** It used no cache. Only such a run authorises a deletion. */
  fresh: boolean;
  /** The value of the refresh annotation that it answers. */
  refresh: string | undefined;
  /** When a run last found no problem. */
  completeAt: number | undefined;
  desired: Desired;
}

/** What lasts of a pipeline from one reconcile to the next. */
export class PipelineState {
  readonly apps = new AppIndex();
  /** Applications that have changed since they were assessed. */
  readonly changed = new Set<string>();
  /** The view against which the index was last brought up to date. */
  assessedWith?: ReturnType<typeof viewOf>;
  readonly viewOf = whenChanged(viewOf);
  readonly draftPlan = whenChanged(draftPlan);
  /** A draft that is too large to store. Finding that out takes seconds, so it is not tried twice. */
  oversized?: { draft: DraftPlan; error: Error };
  /** By digest. */
  readonly plans = new Map<string, Plan>();
  /** The latest answer to each check, or `asking` while one is awaited. */
  readonly samples = new Map<string, Sample | 'asking'>();
}

export class SetState {
  readonly pipeline = new PipelineState();
  readonly refusals = new Map<string, WriteRefusal>();
  /** Applications whose last write by this process succeeded, so that no earlier write can still land. */
  readonly fenced = new Set<string>();
  generated?: GenerationResult;
  /** How old the answers may be that the next generate run uses: shared with other sets, current, or from no cache. */
  nextDepth: 'poll' | 'current' | 'fresh' = 'current';
  uncachedRunActive = false;
  namespaceOwner?: OwnerReference;
  /** When this process first saw that the set is being deleted. */
  deletedAt?: number;
  statusWrittenAt = -Infinity;
  absenceCheckedAt = -Infinity;

  /** `key` is the set's key in caches and queues. */
  constructor(readonly key: string) {}

  /** Has an application assessed again by the next reconcile. */
  markChanged(name: string): void {
    this.pipeline.changed.add(name);
  }
}

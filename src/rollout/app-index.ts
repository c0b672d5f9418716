import type { StepCounts } from '../api/rollout.js';
import { someOf } from '../lib/lists.js';
import { SortedNames } from '../lib/sorted-names.js';
import type { AppAssessment, AppFlag } from './application/assessment.js';

const TIME_WIDTH = 16;
const alarmOf = ({ name, wakeAt = 0 }: AppAssessment): string =>
  String(Math.ceil(wakeAt)).padStart(TIME_WIDTH, '0') + name;

/** FNV-1a of an application's name and of when its health last changed. */
function healthHash({ name, live }: AppAssessment): number {
  let hash = 0x811c9dc5;
  for (const character of `${name} ${live?.status?.health?.lastTransitionTime ?? ''}`) {
    hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
  }
  return hash;
}

/**
 * The assessments of a pipeline's applications, indexed by step and flag. It is only an index: it can always be made again
 * from the cluster. It is what keeps the cost of an event from growing with the fleet.
 */
export class AppIndex {
  readonly #assessments = new Map<string, AppAssessment>();
  readonly #lists = new Map<AppFlag, Map<string, SortedNames>>();
  readonly #alarms = new SortedNames();
  readonly #waiters = new Map<string, Set<string>>();
  readonly #health = new Map<string, number>();

  get(name: string): AppAssessment | undefined {
    return this.#assessments.get(name);
  }

  names(): string[] {
    return [...this.#assessments.keys()];
  }

  set(name: string, app: AppAssessment | undefined): void {
    const before = this.#assessments.get(name);
    if (before) this.#index(before, app, 'delete');
    if (app) this.#index(app, before, 'add');
    if (app) this.#assessments.set(name, app);
    else this.#assessments.delete(name);
  }

  count(step: string, flag: AppFlag): number {
    return this.#lists.get(flag)?.get(step)?.size ?? 0;
  }

  /** By name. */
  list(step: string, flag: AppFlag, limit = Infinity): AppAssessment[] {
    const names = this.#lists.get(flag)?.get(step)?.first(limit) ?? [];
    return names.map((name) => this.#assessments.get(name) as AppAssessment);
  }

  /** The first application with the first of these flags that any has. */
  first(step: string, flags: readonly AppFlag[]): AppAssessment | undefined {
    return flags.flatMap((flag) => this.list(step, flag, 1))[0];
  }

  /** A few names, for a message. */
  describe(step: string, flag: AppFlag): string {
    return someOf(this.#lists.get(flag)?.get(step)?.first(5) ?? [], 5, this.count(step, flag));
  }

  counts(step: string): StepCounts {
    return {
      total: this.count(step, 'member'),
      waiting: this.count(step, 'Waiting'),
      pending: this.count(step, 'Pending'),
      progressing: this.count(step, 'Progressing'),
      healthy: this.count(step, 'Healthy'),
      failed: this.count(step, 'Failed'),
      unreachable: this.count(step, 'Unreachable'),
      skipped: this.count(step, 'Skipped'),
    };
  }

  total(flag: AppFlag): number {
    let sum = 0;
    for (const { size } of this.#lists.get(flag)?.values() ?? []) sum += size;
    return sum;
  }

  /** Across steps, in the order of their names. */
  all(flag: AppFlag, limit = Infinity): AppAssessment[] {
    if (this.total(flag) === 0) return [];
    const steps = [...(this.#lists.get(flag)?.keys() ?? [])].sort();
    return steps.flatMap((step) => this.list(step, flag, limit)).slice(0, limit);
  }

  /** Changes whenever the health of a proven application has changed, even if it has changed back unseen. */
  healthFingerprint(step: string): string {
    return ((this.#health.get(step) ?? 0) >>> 0).toString(16);
  }

  /** The applications whose assessments depend on this one. */
  waitersOn(name: string): Iterable<string> {
    return this.#waiters.get(name) ?? [];
  }

  get wakeAt(): number | undefined {
    const [first] = this.#alarms.first(1);
    return first === undefined ? undefined : Number(first.slice(0, TIME_WIDTH));
  }

  /** The applications whose assessments are out of date by this time. */
  dueBy(now: number): string[] {
    const due = this.#alarms.first(Infinity, (alarm) => Number(alarm.slice(0, TIME_WIDTH)) <= now);
    return due.map((alarm) => alarm.slice(TIME_WIDTH));
  }

  /** Adds or removes the entries of an assessment that the other does not share. */
  #index(app: AppAssessment, other: AppAssessment | undefined, change: 'add' | 'delete'): void {
    const { name, step, flags, awaits, wakeAt } = app;
    for (const flag of flags) {
      if (other?.step !== step || !other.flags.includes(flag)) this.#listOf(step, flag)[change](name);
    }
    if (wakeAt !== undefined && wakeAt !== other?.wakeAt) this.#alarms[change](alarmOf(app));
    if (awaits !== undefined && awaits !== other?.awaits) this.#indexWaiter(name, awaits, change);
    if (flags.includes('proven')) this.#health.set(step, (this.#health.get(step) ?? 0) ^ healthHash(app));
  }

  #indexWaiter(name: string, awaits: string, change: 'add' | 'delete'): void {
    const waiters = this.#waiters.get(awaits) ?? new Set<string>();
    waiters[change](name);
    if (waiters.size > 0) this.#waiters.set(awaits, waiters);
    else this.#waiters.delete(awaits);
  }

  #listOf(step: string, flag: AppFlag): SortedNames {
    const byStep = this.#lists.get(flag) ?? new Map<string, SortedNames>();
    const list = byStep.get(step) ?? new SortedNames();
    this.#lists.set(flag, byStep.set(step, list));
    return list;
  }
}

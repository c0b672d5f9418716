import { Counter, Histogram, type Registry } from 'prom-client';
import type { ApplicationSet } from '../../api/application-set.js';
import type { Rollout, StepRecord } from '../../api/rollout.js';
import { isRollback } from '../../rollout/history/history.js';
import { labelsOf, type Labels } from './gauges.js';

/** From seconds to a week, since soaks, windows and approvals are part of the time. */
const SPANS = [10, 30, 60, 180, 600, 1800, 3600, 14_400, 86_400, 604_800];
const ENDINGS = ['Completed', 'Aborted', 'Superseded'];

/** Counts and times by set. No label names an application, a lane or a revision, so the series stay few at any fleet size. */
export class SetMetrics {
  readonly #tickets: Counter;
  readonly #rollouts: Counter;
  readonly #stalls: Counter;
  readonly #promotions: Counter;
  readonly #rolloutTime: Histogram;
  readonly #stepTime: Histogram;
  readonly #leadTime: Histogram;
  readonly #generateTime: Histogram;
  /** By the UID of a set: the further labels of its series, so that they can go with it. */
  readonly #series = new Map<string | undefined, Map<Counter | Histogram, Map<string, Labels>>>();

  constructor(registry: Registry) {
    const about = (name: string, help: string, ...labels: string[]) => ({
      name,
      help,
      labelNames: ['namespace', 'name', ...labels],
      registers: [registry],
    });
    const span = (name: string, help: string, ...labels: string[]): Histogram =>
      new Histogram({ ...about(name, help, ...labels), buckets: SPANS });
    this.#tickets = new Counter(about('fleetstep_tickets_total', 'Tickets written.'));
    this.#rollouts = new Counter(about('fleetstep_rollouts_total', 'Rollouts that have ended, by how.', 'phase'));
    this.#stalls = new Counter(
      about('fleetstep_stalls_total', 'Times that a set or one of its lanes has stalled, by reason.', 'reason'),
    );
    this.#promotions = new Counter(
      about('fleetstep_promotions_total', 'Rollouts that a step has taken on a promotion.'),
    );
    this.#rolloutTime = span('fleetstep_rollout_duration_seconds', "Time from a Rollout's creation to its completion.");
    this.#stepTime = span('fleetstep_step_duration_seconds', "Time from a step's start to its pass.", 'step');
    this.#leadTime = span('fleetstep_commit_to_production_seconds', 'Time from a commit to its pass of the last step.');
    this.#generateTime = new Histogram({
      ...about('argocd_appset_reconcile', "Seconds that it took to generate a set's Applications."),
      buckets: [0.25, 0.5, 1, 2, 4, 8, 16],
    });
  }

  /** Starts a set's series at zero, because `increase()` cannot see the step from no series to 1. */
  initSeries(set: ApplicationSet): void {
    this.#series.set(set.metadata.uid, new Map());
    for (const phase of ENDINGS) this.#count(this.#rollouts, set, { phase }, 0);
    this.#count(this.#promotions, set, {}, 0);
    for (const histogram of [this.#rolloutTime, this.#leadTime]) {
      if (this.#track(histogram, set, {})) histogram.zero(labelsOf(set));
    }
  }

  forget(set: ApplicationSet): void {
    for (const [metric, series] of this.#series.get(set.metadata.uid) ?? []) {
      for (const own of series.values()) metric.remove({ ...labelsOf(set), ...own });
    }
    this.#series.delete(set.metadata.uid);
  }

  generated(set: ApplicationSet, milliseconds: number): void {
    if (this.#track(this.#generateTime, set, {})) this.#generateTime.observe(labelsOf(set), milliseconds / 1000);
  }

  ticketWritten(set: ApplicationSet): void {
    this.#count(this.#tickets, set, {});
  }

  promoted(set: ApplicationSet): void {
    this.#count(this.#promotions, set, {});
  }

  stalled(set: ApplicationSet, reason: string): void {
    this.#count(this.#stalls, set, { reason });
  }

  stepPassed(set: ApplicationSet, { name, startedAt, finishedAt }: StepRecord): void {
    this.#time(this.#stepTime, set, { step: name }, [startedAt, finishedAt]);
  }

  /** `history` is its lane's Rollouts. */
  rolloutEnded(set: ApplicationSet, rollout: Rollout, history: readonly Rollout[]): void {
    const { phase = '', finishedAt } = rollout.status ?? {};
    this.#count(this.#rollouts, set, { phase });
    if (phase !== 'Completed') return;
    this.#time(this.#rolloutTime, set, {}, [rollout.metadata.creationTimestamp, finishedAt]);
    const earlier = history.filter(
      ({ spec, status }) => spec.number < rollout.spec.number && status?.phase === 'Completed',
    );
    // A set's first Rollout and a rollback release commits of any age.
    if (earlier.length === 0 || isRollback(rollout)) return;
    const released = new Set(earlier.flatMap(({ spec }) => spec.pins ?? []).map(({ revision }) => revision));
    const commits = new Map(rollout.spec.pins?.map(({ revision, committedAt }) => [revision, committedAt]));
    for (const [revision, committedAt] of commits) {
      if (!released.has(revision)) this.#time(this.#leadTime, set, {}, [committedAt, finishedAt]);
    }
  }

  #count(counter: Counter, set: ApplicationSet, own: Labels, by = 1): void {
    if (this.#track(counter, set, own)) counter.inc({ ...labelsOf(set), ...own }, by);
  }

  /** The start may be on another machine's clock, so a span that runs backwards counts as none. */
  #time(histogram: Histogram, set: ApplicationSet, own: Labels, [from, to]: (string | undefined)[]): void {
    const seconds = (Date.parse(to ?? '') - Date.parse(from ?? '')) / 1000;
    if (Number.isNaN(seconds) || !this.#track(histogram, set, own)) return;
    histogram.observe({ ...labelsOf(set), ...own }, Math.max(0, seconds));
  }

  /** Notes a series for removal. False if its set is gone, since a reconcile may end after that. */
  #track(metric: Counter | Histogram, set: ApplicationSet, own: Labels): boolean {
    const metrics = this.#series.get(set.metadata.uid);
    metrics?.set(metric, (metrics.get(metric) ?? new Map<string, Labels>()).set(JSON.stringify(own), own));
    return metrics !== undefined;
  }
}

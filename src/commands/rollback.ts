import type { Application } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import type { Rollout } from '../api/rollout.js';
import { revisionsOf } from '../api/source.js';
import { ticketOf } from '../api/ticket.js';
import { unlessForbidden } from '../kube/api.js';
import { mapLimit } from '../lib/concurrency/map-limit.js';
import { sameJson } from '../lib/json.js';
import { isTaken, type Offer } from '../rollout/changes/offers.js';
import { restoredPlan } from '../rollout/history/plan.js';
import { rollbackTarget, withAncestors } from '../rollout/history/rollback.js';
import { describeLane } from '../rollout/pipeline.js';
import { changesOf, type StepChanges } from './changes.js';
import type { CommandClient } from './client.js';
import { chooseLane, inLane } from './lanes.js';
import { rollingSet } from './set-commands.js';

export interface Reversal {
  application: string;
  step: string;
  from: string[];
  to: string[];
  /** Such as "PreSync Job/migrate". */
  hooks: string[];
  /** The hooks are those that ran when it was last at the target. Otherwise they are those of its last sync. */
  exact: boolean;
}

export interface RollbackPreview {
  from: Rollout;
  to: Rollout;
  /** The Rollouts that it aborts. */
  aborts: number[];
  /** In the order that they happen. */
  reversals: Reversal[];
  /** What the steps were given since, as far as the controller has stored it. In the order that it is taken back. */
  undone: StepChanges[];
}

/** Without the right to list them, a rollback can be asked for all the same. */
const noneIfForbidden = (error: unknown): Map<string, Application> =>
  unlessForbidden(error) ?? new Map<string, Application>();

/** Nothing that goes wrong here may stop a rollback. */
async function undoneBy(commands: CommandClient, set: ApplicationSet, offers: Offer[]): Promise<StepChanges[]> {
  const found = await mapLimit(offers, 8, (offer) => changesOf(commands, set, offer).catch(() => undefined));
  return found.flatMap((one) => (one?.described ? one : []));
}

function hooksAt({ status }: Application, revisions: string[]): Pick<Reversal, 'hooks' | 'exact'> {
  const known = status?.inventory && status.history?.findLast((entry) => sameJson(revisionsOf(entry), revisions));
  if (known) return { hooks: known.hooks ?? [], exact: true };
  const results = status?.operationState?.syncResult?.resources ?? [];
  return {
    hooks: results.flatMap(({ hookType, kind, name }) => (hookType ? `${hookType} ${kind}/${name}` : [])),
    exact: false,
  };
}

/** What a rollback would do. It reads the cluster alone, so it works while Git is down. */
export async function previewRollback(
  commands: CommandClient,
  name: string,
  { to: number, lane: named }: { to?: number; lane?: string } = {},
): Promise<RollbackPreview> {
  const rolling = await rollingSet(commands, name);
  const { set, steps, rollouts, problem } = rolling;
  if (problem) throw new Error(`cannot roll back set ${name}: ${problem}`);
  const { history, name: lane } = chooseLane(rolling, { lane: named, rollout: number });
  const from = history.newest;
  if (!from) throw new Error(`set ${name} has no rollout yet`);
  const to = rollbackTarget(withAncestors(history, rollouts), from, number);
  if ('problem' in to) throw new Error(`cannot roll back set ${name}${inLane(set, lane)}: ${to.problem}`);
  const plan = await restoredPlan(
    await commands.plan(set, to),
    await commands.plan(set, history.newestGenerated ?? from),
    steps,
  );
  const applications = await commands.applicationsOf(set).catch(noneIfForbidden);
  const reversals = steps.toReversed().flatMap(({ name: step }) =>
    plan.applications.flatMap(({ metadata, step: own, target }): Reversal[] => {
      const live = own === step ? applications.get(metadata.name) : undefined;
      const ticket = live && ticketOf(live);
      if (!live || !target || ticket?.digest === target.digest) return [];
      const [from, to] = [ticket?.revisions ?? [], target.revisions];
      return [{ application: metadata.name, step, from, to, ...hooksAt(live, to) }];
    }),
  );
  const aborts = history.rollouts.filter((one) => history.isAlive(one)).map(({ spec }) => spec.number);
  const since = history.rollouts.filter(({ spec }) => spec.number > to.spec.number).reverse();
  const taken = [...new Set(reversals.map(({ step }) => step))].flatMap((step) =>
    since.map((rollout) => ({ history, rollout, step })).filter(isTaken),
  );
  return { from, to, aborts, reversals, undone: await undoneBy(commands, set, taken) };
}

/** Asks for the rollback that was previewed, by number, so that what happens is what was shown. */
export async function requestRollback(
  commands: CommandClient,
  { from, to }: RollbackPreview,
  reason?: string,
): Promise<string> {
  const rollback = { to: to.spec.number, ...(await commands.signature(reason)) };
  await commands.command(from, ({ spec }) => {
    if (spec.rollback)
      throw new Error(`${spec.rollback.by} has already asked for a rollback of rollout ${spec.number}`);
    return { rollback };
  });
  return `rolling back to rollout ${to.spec.number}${from.spec.lane ? ` in ${describeLane(from.spec.lane)}` : ''}`;
}

import type { Application } from '../../../src/api/application.js';
import type { Manifest } from '../../../src/api/object.js';
import type { Rollout } from '../../../src/api/rollout.js';
import { stampOf } from '../world/manifests.js';
import { operationIdIn, ticketOn, type Ledger } from './ledger.js';

/* Promise 4. One operation per application, Rollout and attempt; a restart repeats no finished hook. */

/** For the controller's write of an operation. */
export function operationProblem(ledger: Ledger, before: Application | undefined, after: Application) {
  const { name, uid } = after.metadata;
  if (before?.operation) return `the operation of ${name} was replaced while it ran`;
  const id = operationIdIn(after.operation);
  if (id === undefined) return undefined;
  const { started } = ledger.apps[name];
  if (started.has(`${uid} ${id}`)) return `operation ${id} of ${name} was started twice`;
  started.add(`${uid} ${id}`);

  const [old, ticket] = [ticketOn(before), ticketOn(after)!];
  if (
    old?.set !== ticket.set ||
    old.rollout !== ticket.rollout ||
    old.digest !== ticket.digest ||
    old.kind === 'manual'
  )
    return undefined;
  const { state, reason } = old.outcome ?? {};
  const retried = (ledger.rollouts.get(ticket.rollout)?.spec.retries ?? 0) > 0;
  const earned = state === 'Skipped' || (state === 'Failed' && (retried || reason === 'ClusterUnreachable'));
  return earned ? undefined : `${name} got a second operation in rollout ${ticket.rollout}, which nobody asked for`;
}

/** For the creation of a hook. */
export function hookProblem(ledger: Ledger, job: Manifest) {
  const { name } = job.metadata;
  // One that was on its way during a restore belongs to an operation that the restore has erased.
  const { origin, restoredAt } = ledger.world;
  if (origin && origin.sentAt <= restoredAt) return undefined;
  const { operation } = ledger.apps[stampOf(job).app!];
  if (!operation) return `hook ${name} ran without an operation`;
  const runs = (operation.hooks.get(name) ?? 0) + 1;
  operation.hooks.set(name, runs);
  return runs > operation.attempts ? `hook ${name} ran ${runs} times in one operation` : undefined;
}

/** For a new Rollout: one that repeats the last generated plan undoes an abort or a rollback, as only a promotion may. */
export function repetitionProblem({ rollouts }: Ledger, { spec }: Rollout) {
  const own = [...rollouts.values()].map((one) => one.spec).filter(({ lane }) => lane === spec.lane);
  const last = own.findLast(({ restores }) => restores === undefined);
  if (spec.promotions) {
    const asked = last?.promotions?.filter(({ after }) => after === own.at(-1)!.number).map(({ step }) => step) ?? [];
    const unasked = spec.promotions.find(({ step }) => !asked.includes(step));
    return unasked && `rollout ${spec.number} starts with a promotion to ${unasked.step} that nobody asked for`;
  }
  const same = last?.plan.digest === spec.plan.digest && last.steps.join() === spec.steps.join();
  return same && spec.restores === undefined ? `rollout ${spec.number} repeats rollout ${last.number}` : undefined;
}

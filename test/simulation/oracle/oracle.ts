import type { Application } from '../../../src/api/application.js';
import type { ApplicationSet } from '../../../src/api/application-set.js';
import type { Manifest } from '../../../src/api/object.js';
import type { Rollout } from '../../../src/api/rollout.js';
import type { Request } from '../cluster/client.js';
import type { Change } from '../cluster/server.js';
import { NEIGHBOUR, releaseOf, setOf, stampOf } from '../world/manifests.js';
import { hasSucceeded, imageOf, isUp } from '../world/workloads.js';
import type { Broken, World } from '../world/world.js';
import { capProblem, concurrencyProblem, isInFlight } from './cap.js';
import { leakProblem, lossProblem } from './data.js';
import { applicationDeletionProblem, pruneProblem } from './deletion.js';
import { dependencyProblem, reverseOrderProblem } from './dependencies.js';
import { outcomeProblem, waveProblem } from './evidence.js';
import { changeProblem, departureProblem } from './gates.js';
import { Ledger, operationIdIn, ticketOn } from './ledger.js';
import { hookProblem, operationProblem, repetitionProblem } from './once.js';
import { deliveryProblem, planProblem, ticketOrderProblem, undoneHotfixProblem } from './order.js';
import { lostPinProblem, watchDeadline, watchReasons } from './progress.js';
import { Witness } from './witness.js';

const MAX_BYTES = 256 * 1024;

/** Sees every change to either cluster as it happens, keeps the ledger, and asks each promise that the change concerns. */
export class Oracle {
  readonly ledger: Ledger;
  readonly witness: Witness;
  /** How often each promise was put to the test. */
  readonly checks: Partial<Record<Broken, number>> = {};

  constructor(private readonly world: World) {
    this.ledger = new Ledger(world);
    this.witness = new Witness(world);
    for (const server of world.servers) server.observers.push((change) => this.#changed(change));
    world.writeListeners.add((request) => this.#sent(request));
  }

  #check(promise: Broken, problem: string | undefined | false) {
    this.checks[promise] = (this.checks[promise] ?? 0) + 1;
    if (problem) this.world.violate(promise, problem);
  }

  /** Promise 7, its first half. The second is checked once the fleet is at rest. */
  #sent({ verb, object, name }: Request) {
    if (!object || verb === 'apply') return;
    const text = JSON.stringify(object);
    const bytes = text.length;
    if (this.world.features.data) this.#check('Data', leakProblem(object, text));
    this.#check('Bounded', bytes > MAX_BYTES && `${object.kind} ${name} was written with ${bytes} bytes`);
  }

  /** The user's side of the oracle, which watches both sets. */
  #witness(change: Change) {
    const { witness, world } = this;
    const { before, after } = change as { before?: Application; after?: Application };
    witness.see(change);
    if (change.resource.kind !== 'Application' || !world.origin) return;
    const { name } = (after ?? before)!.metadata;
    const setLives = world.set && !world.set.metadata.deletionTimestamp;
    if (world.origin.request.verb === 'delete' && setLives) this.#check('Gates', departureProblem(witness, name));
    if (world.origin.request.verb === 'delete') this.#checkDependencies(() => reverseOrderProblem(witness, before!));
    if (!operationIdIn(after?.operation) || operationIdIn(before?.operation)) return;
    const release = releaseOf(world.repository, after!.spec)!;
    this.#check('Gates', changeProblem(witness, name, release, !before));
    this.#checkDependencies(() => dependencyProblem(witness, name, release, !before));
    witness.noteStart(name, release);
  }

  #checkDependencies(problem: () => string | undefined | false) {
    if (this.world.era.wiring?.dependencies || this.world.features.neighbourDepends)
      this.#check('Dependencies', problem());
  }

  #changed(change: Change) {
    this.#witness(change);
    const {
      resource: { kind },
      before,
      after,
    } = change;
    const object = (after ?? before)!;
    const { origin } = this.world;
    if (origin && before?.metadata.labels?.data) this.#check('Data', lossProblem(this.world, before, after));
    const owner = kind === 'Rollout' ? object.spec!['set'] : setOf(stampOf(object).app ?? object.metadata.name);
    if (owner === NEIGHBOUR || object.metadata.name === NEIGHBOUR) return;
    if (kind === 'Application') this.#applicationChanged(before as never, after as never);
    else if (kind === 'Rollout' && after) this.#rolloutChanged(before as never, after as never);
    else if (kind === 'ApplicationSet' && after && origin)
      this.#check('Progress', void watchReasons(this.ledger, after as unknown as ApplicationSet));
    else if (stampOf(object).app) this.#workloadChanged(before, after);
  }

  #rolloutChanged(before: Rollout | undefined, after: Rollout) {
    // One that lands after a restore belongs to the former set, and is garbage at once.
    const { origin, set } = this.world;
    const stray = origin && set && after.metadata.ownerReferences?.[0].uid !== set.metadata.uid;
    if (stray || before?.spec === after.spec) return;
    const { number, plan } = after.spec;
    const reused = !before && this.ledger.rollouts.has(number);
    const repeated = !before && repetitionProblem(this.ledger, after);
    const declared = this.ledger.noteRollout(after);
    if (!origin) return;
    this.#check('Once', repeated);
    if (before) this.#check('Order', before.spec.plan !== plan && `the plan of rollout ${number} changed`);
    else if (reused) this.#check('Once', `the number of rollout ${number} was used before`);
    else
      this.#check(
        'Order',
        declared
          ? (planProblem(this.ledger, declared) ?? undoneHotfixProblem(this.ledger, declared))
          : `rollout ${number} came before its chunks`,
      );
  }

  #applicationChanged(before: Application | undefined, after: Application | undefined) {
    const { ledger, world } = this;
    const { name } = (after ?? before)!.metadata;
    const dossier = ledger.apps[name];
    ledger.noteHold(name, before, after);
    if (before?.metadata.deletionTimestamp) dossier.leavingAt = world.scheduler.now();
    if (world.origin?.request.verb === 'delete') {
      dossier.deletedAt = world.scheduler.now();
      this.#check('Deletion', applicationDeletionProblem(ledger, before!));
      if (after && !isInFlight(before) && world.set && !world.set.metadata.deletionTimestamp)
        this.#check('Cap', capProblem(ledger, { ...after, operation: undefined }));
    }
    if (!after) return;

    // A person who points an Application at the branch has asked for whatever is there while that lasts.
    if (before?.spec.source!.targetRevision === 'main' || after.spec.source!.targetRevision === 'main') {
      if (!world.origin && before?.spec !== after.spec) dossier.unpinnedAt = world.scheduler.now();
      for (const { tip } of ledger.erasSince(dossier.unpinnedAt))
        dossier.asked.add(releaseOf(world.repository, (before ?? after).spec, tip.sha)!);
    }
    if (world.origin) this.#controllerWrote(before, after);
    if (after.operation && after.operation !== before?.operation) this.#operationBegan(after);
  }

  #controllerWrote(before: Application | undefined, after: Application) {
    const { ledger } = this;
    const { name } = after.metadata;
    const [old, ticket] = [ticketOn(before), ticketOn(after)];
    const release = releaseOf(this.world.repository, after.spec)!;
    const issued = ticket && ticket.operationId !== old?.operationId;
    if (issued) {
      this.#check('Order', ticketOrderProblem(ledger, before, after));
      ledger.apps[name].ticketed.add(release);
      ledger.noteTicket(name);
      if (ticket.kind === 'adopted') ledger.apps[name].proven.add(release);
      if (isInFlight(after)) watchDeadline(ledger, after);
      if (ticket.kind !== 'adopted') this.#check('Progress', lostPinProblem(ledger, after));
    } else if (before?.spec.source !== after.spec.source) {
      this.#check('Order', deliveryProblem(ledger, name, release, `the spec of ${name}`));
    }
    if (isInFlight(after) && !isInFlight(before))
      this.#check('Cap', capProblem(ledger, after) ?? concurrencyProblem(ledger, after));
    if (after.operation && after.operation !== before?.operation)
      this.#check('Once', operationProblem(ledger, before, after));
    if (ticket?.outcome && (issued || ticket.outcome.state !== old?.outcome?.state))
      this.#check('Evidence', outcomeProblem(ledger, after));
  }

  #operationBegan({ metadata, spec, operation }: Application) {
    const { repository, scheduler, origin } = this.world;
    const dossier = this.ledger.apps[metadata.name];
    const { revision, resources, syncStrategy } = operation!.sync!;
    const release = releaseOf(repository, spec, revision)!;
    if (!origin) dossier.asked.add(release);
    if (resources || syncStrategy) dossier.hookless.add(release);
    dossier.operation = {
      release,
      at: scheduler.now(),
      attempts: 1 + (operation!.retry?.limit ?? 0),
      hooks: new Map(),
    };
  }

  #workloadChanged(before: Manifest | undefined, after: Manifest | undefined) {
    const { ledger } = this;
    const { origin } = this.world;
    if (origin?.request.verb === 'delete') return this.#check('Deletion', pruneProblem(ledger, before!));
    if (!after) return;
    const { kind, metadata } = after;
    const { app, release } = stampOf(after) as { app: string; release?: string };
    if (origin && release && release !== (before && stampOf(before).release)) {
      this.#check('Order', deliveryProblem(ledger, app, release, `${kind} ${metadata.name}`));
      this.#check('Evidence', waveProblem(ledger, after));
    }
    if (kind === 'Deployment' && isUp(after)) ledger.noteFact(app, 'up', imageOf(after));
    if (kind !== 'Job') return;
    const { jobs } = ledger.apps[app].sinceTicket;
    if (!before) {
      jobs.add(metadata.uid!);
      this.#check('Once', hookProblem(ledger, after));
    }
    if (hasSucceeded(after))
      ledger.noteFact(app, metadata.name.slice(app.length + 1), imageOf(after), jobs.has(metadata.uid!));
  }
}

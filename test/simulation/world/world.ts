import { SECRET_TYPE } from '../../../src/api/annotations.js';
import type { ApplicationSet } from '../../../src/api/application-set.js';
import type { Application } from '../../../src/api/application.js';
import { APPLICATION_SETS, APPLICATIONS, NAMESPACES, SECRETS } from '../../../src/api/resources.js';
import { Desk } from '../../../src/controller/controls/desk.js';
import { clientOf, PERFECT_WIRE, type Request } from '../cluster/client.js';
import { startCollector } from '../cluster/collector.js';
import { Server } from '../cluster/server.js';
import { randomStream } from '../random.js';
import { NAMES, type Scenario } from '../scenario.js';
import { Scheduler, SECOND } from '../scheduler.js';
import { inFleet, NAMESPACE, REMOTE, SET, setSpecOf, type Intent } from './manifests.js';
import { Faults, reset, type Peer } from './network.js';
import { startReplica } from './replica.js';
import { Repository, type Commit } from './repository.js';
import { startWorkloads } from './workloads.js';

export type Broken =
  | 'Order'
  | 'Evidence'
  | 'Cap'
  | 'Once'
  | 'Deletion'
  | 'Progress'
  | 'Bounded'
  | 'Convergence'
  | 'Silence'
  | 'Restore'
  | 'Exception';

export interface Violation {
  promise: Broken;
  message: string;
}

/** What people asked for during one stretch of time. */
export interface Era {
  until: number;
  intent: Intent;
  tip: Commit;
  /** What the generator truly yields. */
  fleet: Record<string, string>;
}

/** The clusters, the repository, the faults and the controller of one run. */
export class World {
  readonly scheduler = new Scheduler();
  readonly repository = new Repository();
  readonly faults = new Faults();
  readonly home = new Server(this.scheduler);
  readonly desk = new Desk(clientOf(this.home, PERFECT_WIRE), NAMESPACE, this.scheduler);
  readonly destination: Server;
  readonly features;
  readonly noise;
  readonly eras: Era[] = [];
  /** Told of each write that the controller sends, whatever becomes of it. */
  readonly writeListeners = new Set<(request: Request) => void>();
  writes = 0;
  restoredAt = -Infinity;
  /** Set while a server performs a request of the controller. `late` says that its sender has died. */
  origin?: { request: Request; sentAt: number; late: boolean };
  violation?: Violation;
  trace?: (line: string) => void;
  #replica?: Peer;

  constructor(private readonly scenario: Scenario) {
    this.features = scenario.features;
    this.noise = randomStream(scenario.noise, 'noise');
    this.destination = scenario.features.remote ? new Server(this.scheduler) : this.home;
  }

  start() {
    const { steps, fleet } = this.scenario;
    for (const server of this.servers)
      startCollector(server, (collect) => this.scheduler.after(this.noise.span(2, SECOND), collect));
    startWorkloads(this);
    this.home.create(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
    if (this.features.remote) {
      const data = Object.fromEntries(
        Object.entries({ name: 'remote', server: REMOTE }).map(([key, text]) => [key, btoa(text)]),
      );
      const metadata = { ...inFleet('remote'), labels: { [SECRET_TYPE]: 'cluster' } };
      this.home.create(SECRETS, { apiVersion: 'v1', kind: 'Secret', metadata, data });
    }
    this.repository.push(
      { fleet, contents: Object.fromEntries(NAMES.map((name) => [name, { version: 1 }])) },
      undefined,
    );
    this.#beginEra({ steps, fleet, flavour: 1 });
    const spec = setSpecOf(this.features, this.era.intent);
    this.home.create(APPLICATION_SETS, {
      apiVersion: 'fleetstep.dev/v1alpha1',
      kind: 'ApplicationSet',
      metadata: inFleet(SET),
      spec,
    });
    this.#replica = startReplica(this);
  }

  get servers() {
    return [...new Set([this.home, this.destination])];
  }

  get era() {
    return this.eras.at(-1)!;
  }

  get set() {
    return this.home.get<ApplicationSet>(APPLICATION_SETS, inFleet(SET));
  }

  application(name: string) {
    return this.home.get<Application>(APPLICATIONS, inFleet(name));
  }

  push(files: Partial<Commit>, parent: Commit | undefined = this.repository.tip) {
    this.repository.push(files, parent);
    this.#beginEra(this.era.intent);
    const { sha, contents } = this.repository.tip;
    this.trace?.(
      `  main is ${sha.slice(0, 7)}: ${Object.keys(this.era.fleet)
        .map((app) => `${app}=v${contents[app].version}`)
        .join(' ')}`,
    );
  }

  edit(change: Partial<Intent>) {
    this.#beginEra({ ...this.era.intent, ...change });
    this.home.update(APPLICATION_SETS, { ...this.set!, spec: setSpecOf(this.features, this.era.intent) });
  }

  /** Kills the controller, and starts the next after a while. */
  crash(downtime: number) {
    if (!this.#replica?.alive) return;
    this.#replica.alive = false;
    // The Lease gives requests that are under way this long to land.
    const pause = Math.max(downtime, 500);
    this.disturb(pause);
    this.scheduler.after(pause, () => (this.#replica = startReplica(this)));
  }

  cutWatches(server: Server) {
    for (const [cut, watched] of this.#replica!.cuts) {
      if (watched === server && this.#replica!.cuts.delete(cut) && this.#replica!.alive) cut(reset());
    }
  }

  /** Notes a fault that lasts this long, and returns when it ends. */
  disturb(lasts: number) {
    const until = this.scheduler.now() + lasts;
    this.faults.calmFrom = Math.max(this.faults.calmFrom, until);
    return until;
  }

  noteWrite(request: Request) {
    this.writes += 1;
    for (const listener of this.writeListeners) listener(request);
  }

  violate(promise: Broken, message: string) {
    this.violation ??= { promise, message };
    this.scheduler.halt();
  }

  #beginEra(intent: Intent) {
    const { tip } = this.repository;
    if (this.eras.length > 0) this.era.until = this.scheduler.now();
    this.eras.push({ until: Infinity, intent, tip, fleet: (this.features.gitGenerator ? tip : intent).fleet });
  }
}

import { SECRET_TYPE } from '../../../src/api/annotations.js';
import type { Application } from '../../../src/api/application.js';
import type { ApplicationSet } from '../../../src/api/application-set.js';
import { controllerOf } from '../../../src/api/object.js';
import { PERMIT_ALL } from '../../../src/api/project.js';
import { APPLICATION_SETS, APPLICATIONS, NAMESPACES, PROJECTS, ROLLOUTS, SECRETS } from '../../../src/api/resources.js';
import type { Rollout } from '../../../src/api/rollout.js';
import { CommandClient } from '../../../src/commands/client.js';
import { lanesIn } from '../../../src/commands/lanes.js';
import { clientOf, PERFECT_WIRE, type Request } from '../cluster/client.js';
import { startCollector } from '../cluster/collector.js';
import { DEPLOYMENTS } from '../cluster/kinds.js';
import { Server } from '../cluster/server.js';
import { randomStream } from '../random.js';
import { BASES, type Scenario } from '../scenario.js';
import { Scheduler, SECOND } from '../scheduler.js';
import type { Wiring } from '../wiring.js';
import {
  inApps,
  inFleet,
  NAMESPACE,
  NEIGHBOUR,
  NEIGHBOUR_INTENT,
  NEIGHBOUR_WIRING,
  releaseName,
  REMOTE,
  SET,
  setSpecOf,
  type Intent,
} from './manifests.js';
import { Faults, reset, type Peer } from './network.js';
import { startReplica } from './replica.js';
import { foldersOf, Repository, serviceOf, type Commit } from './repository.js';
import { imageOf, startWorkloads } from './workloads.js';

const API_VERSION = 'fleetstep.dev/v1alpha1';

export type Broken =
  | 'Order'
  | 'Gates'
  | 'Dependencies'
  | 'Evidence'
  | 'Cap'
  | 'Once'
  | 'Deletion'
  | 'Data'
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
  from: number;
  until: number;
  intent: Intent;
  tip: Commit;
  /** What the generator truly yields. */
  fleet: Record<string, string>;
  wiring?: Wiring;
  neighbour: Intent;
}

/** One set in one era. */
export function viewOf({ intent: own, tip, fleet, wiring, neighbour }: Era, set: string) {
  const intent = set === SET ? { ...own, fleet, wiring } : neighbour;
  return {
    ...intent,
    releaseFor: (app: string) => releaseName(tip, app, intent.flavour),
    laneOf: (app: string) => (intent.lanes ? serviceOf(intent.wiring, app) : ''),
    dependenciesOf: (app: string) => intent.wiring?.dependencies?.[app] ?? [],
  };
}

/** The clusters, the repository, the faults and the controller of one run. */
export class World {
  readonly scheduler = new Scheduler();
  readonly repository = new Repository();
  readonly faults = new Faults();
  readonly home = new Server(this.scheduler);
  readonly commands = new CommandClient(clientOf(this.home, PERFECT_WIRE), NAMESPACE, this.scheduler);
  readonly destination: Server;
  readonly features;
  readonly noise;
  readonly eras: Era[] = [];
  /** Told of each write that the controller sends, whatever becomes of it. */
  readonly writeListeners = new Set<(request: Request) => void>();
  /** Told of each release that a check has passed on. */
  readonly sampleListeners = new Set<(app: string, release: string) => void>();
  /** When the project has had a deny window open. */
  readonly freezes: { from: number; until: number }[] = [];
  writes = 0;
  /** Its writes are being listed, for a comparison. */
  recording = false;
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
    const { steps, fleet, lanes, wiring } = this.scenario;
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
    const folders = foldersOf(this.features.bases ? BASES : []);
    this.repository.push(
      { fleet, wiring, contents: Object.fromEntries(folders.map((name) => [name, { version: 1 }])) },
      undefined,
    );
    this.#beginEra({ steps, fleet, lanes, wiring, flavour: 1 });
    const create = (name: string, spec: object) =>
      this.home.create(APPLICATION_SETS, {
        apiVersion: API_VERSION,
        kind: 'ApplicationSet',
        metadata: inFleet(name),
        spec,
      });
    create(SET, setSpecOf(this.features, this.era.intent));
    if (this.features.neighbour)
      create(NEIGHBOUR, setSpecOf({ ...this.features, gitGenerator: false, autoRollback: false }, this.era.neighbour));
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

  get sets() {
    return this.home.all<ApplicationSet>(APPLICATION_SETS);
  }

  /** The lanes of a set, as a person's command finds them. */
  lanesOf(set: ApplicationSet) {
    return lanesIn(
      set,
      this.home.all<Rollout>(ROLLOUTS).filter((rollout) => controllerOf(rollout)?.uid === set.metadata.uid),
    );
  }

  application(name: string) {
    return this.home.get<Application>(APPLICATIONS, inFleet(name));
  }

  push(files: Partial<Commit>, parent: Commit | undefined = this.repository.tip) {
    this.repository.push(files, parent);
    this.#beginEra(this.era.intent);
    const { sha } = this.repository.tip;
    this.trace?.(
      `  main is ${sha.slice(0, 7)}: ${Object.keys(this.era.fleet)
        .map((app) => `${app}=${viewOf(this.era, SET).releaseFor(app)}`)
        .join(' ')}`,
    );
  }

  edit(change: Partial<Intent>) {
    this.#beginEra({ ...this.era.intent, ...change });
    this.home.update(APPLICATION_SETS, { ...this.set!, spec: setSpecOf(this.features, this.era.intent) });
  }

  /** Gives the project a deny window that is always open, for a while. */
  freeze(lasts: number) {
    if (this.home.get(PROJECTS, inFleet('default'))) return;
    const syncWindows = [
      { kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'], manualSync: true },
    ];
    const project = { apiVersion: API_VERSION, kind: 'AppProject', metadata: inFleet('default') };
    const { metadata } = this.home.create(PROJECTS, { ...project, spec: { ...PERMIT_ALL, syncWindows } });
    this.freezes.push({ from: this.scheduler.now(), until: this.scheduler.now() + lasts });
    this.scheduler.after(this.expect(lasts), () => this.home.delete(PROJECTS, metadata, { uid: metadata.uid! }));
  }

  /** The check of a step. It fails while an application of that step and lane runs a release with errors. */
  sample(step: string, lane?: string) {
    const isOfLane = (app: string) =>
      [undefined, viewOf(this.era, SET).laneOf(app), this.application(app)?.metadata.labels?.service].includes(lane);
    const running = Object.keys(this.era.fleet)
      .filter(isOfLane)
      .flatMap((app) => {
        const deployment =
          this.era.fleet[app].replace('~', '') === step && this.destination.get(DEPLOYMENTS, inApps(app));
        return deployment ? [[app, imageOf(deployment)]] : [];
      });
    const passed = !running.some(([, release]) => release.endsWith('.errors'));
    for (const [app, release] of passed ? running : []) this.sampleListeners.forEach((tell) => tell(app, release));
    return { passed, message: passed ? 'status 200' : 'status 500' };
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
    const until = this.scheduler.now() + this.expect(lasts);
    this.faults.blindUntil = Math.max(this.faults.blindUntil, until);
    return until;
  }

  /** Notes trouble that lasts this long and hides nothing from the controller. Returns that span. */
  expect(lasts: number) {
    this.faults.calmFrom = Math.max(this.faults.calmFrom, this.scheduler.now() + lasts);
    return lasts;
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
    this.eras.push({
      from: this.scheduler.now(),
      until: Infinity,
      intent,
      tip,
      fleet: (this.features.gitGenerator ? tip : intent).fleet,
      wiring: (this.features.gitGenerator ? tip : intent).wiring,
      neighbour: { ...NEIGHBOUR_INTENT, wiring: this.features.neighbourDepends ? NEIGHBOUR_WIRING : undefined },
    });
  }
}

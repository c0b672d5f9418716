import { randomBytes } from 'node:crypto';
import { expect, inject } from 'vitest';
import { DEPENDS_ON, SET_REFRESH } from '../../src/api/annotations.js';
import {
  APPLICATION_SETS,
  APPLICATIONS,
  ARGO_APPLICATIONS,
  CONFIG_MAPS,
  PROJECTS,
  ROLLOUTS,
  SECRETS,
} from '../../src/api/resources.js';
import { ticketOf } from '../../src/api/ticket.js';
import { HASTY_SYNC, TEST_NAMESPACES } from './argocd-settings.js';
import { test as base, type Fixture } from './fixture.js';
import { clusterSecret } from './launchers/clusters.js';

/** The same scenarios run in two projects, one for each engine. */
export const ARGO = inject('argo');

export interface Release {
  /** Adds a Deployment. Its pods behave as this word says: ok, hold, unpullable, crash. */
  pods?: string;
  /** Adds a PostSync Job, which behaves likewise: ok, hold, fail. */
  smoke?: string;
  /** Default: every member. */
  only?: string[];
  /** Further files, or null to delete one. */
  files?: Record<string, string | null>;
}

export const step = (name: string, fields = {}) => ({
  name,
  matchExpressions: [{ key: 'env', operator: 'In', values: [name] }],
  ...fields,
});

/**
 * One set and its repository, as a user has them. A member called `prod-cart` is in step `prod`, and of service `cart`. Objects in the cluster
 * are named `<set>-<member>`; the methods take the member alone.
 */
export class Fleet {
  readonly name = `s${randomBytes(3).toString('hex')}`;
  resource = ARGO ? ARGO_APPLICATIONS : APPLICATIONS;
  sets = APPLICATION_SETS;
  members = ['dev', 'prod'];
  /** By member: fields of its row, such as another `service`, or the names that it comes `after`. */
  rows = {};
  controller;
  #applied;

  constructor(readonly t: Fixture) {}

  full = (member: string) => `${this.name}-${member}`;
  #address = (name: string) => ({ namespace: this.t.namespace, name });

  async startController(options = {}) {
    const args = [`--engine=${ARGO ? 'argocd' : 'builtin'}`, ...(options.args ?? [])];
    return (this.controller = await this.t.startController({ ...options, args }));
  }

  /** Each test's controller has a namespace of its own, so the shared Argo CD needs a copy of its settings. */
  get #settingsNamespaces() {
    return ARGO ? [ARGO.namespace, this.t.namespace] : [this.t.namespace];
  }

  async addCluster(name: string, access, labels?: Record<string, string>) {
    for (const namespace of this.#settingsNamespaces)
      await this.t.api.apply(SECRETS, clusterSecret(access, { name, namespace, labels }));
  }

  async removeCluster(name: string) {
    for (const namespace of this.#settingsNamespaces) {
      const { metadata } = await this.t.api.get(
        SECRETS,
        clusterSecret(this.t.plane.access, { name, namespace }).metadata,
      );
      await this.t.api.delete(SECRETS, metadata, { uid: metadata.uid });
    }
  }

  /** Writes the project that is named like the set. */
  async applyProject(spec: object) {
    const { group } = this.resource;
    for (const namespace of this.#settingsNamespaces) {
      await this.t.api.apply(
        { ...PROJECTS, group },
        {
          apiVersion: `${group}/v1alpha1`,
          kind: 'AppProject',
          metadata: { namespace, name: this.name },
          spec: { ...spec, ...(ARGO && { sourceNamespaces: [TEST_NAMESPACES] }) },
        },
      );
    }
  }

  /** Kills the controller outright, and starts another. */
  async crash() {
    await this.controller.kill();
    await this.controller.restart();
  }

  #manifests(member: string, version: string, { pods, smoke }: Release) {
    const name = this.full(member);
    const template = (labels: object, word: string, restartPolicy: string) => ({
      metadata: { labels },
      spec: { restartPolicy, containers: [{ name: 'main', image: `example.test/web:${version}-${word}` }] },
    });
    const deployment = pods && {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name },
      spec: { selector: { matchLabels: { app: name } }, template: template({ app: name, version }, pods, 'Always') },
    };
    // Argo CD can take a failed Job for the new one of the same name, and fail the next sync with it.
    const named = ARGO && smoke !== 'ok' ? { generateName: `${name}-smoke-` } : { name: `${name}-smoke` };
    const job = smoke && {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { ...named, annotations: { 'argocd.argoproj.io/hook': 'PostSync' } },
      spec: { backoffLimit: 0, template: template({ app: name, version }, smoke, 'Never') },
    };
    const config = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { version } };
    return [config, deployment, job]
      .filter(Boolean)
      .map((object) => JSON.stringify(object))
      .join('\n---\n');
  }

  commit(version: string, release: Release = {}): Promise<string> {
    const files = (release.only ?? this.members).map((member) => [
      `${member}/all.yaml`,
      `---\n${this.#manifests(member, version, release)}\n`,
    ]);
    return this.t.repo.commit({ ...Object.fromEntries(files), ...release.files }, `Release ${version}`);
  }

  /** Commits, and returns once the controller has seen the commit. */
  async push(version: string, release: Release = {}): Promise<string> {
    const sha = await this.commit(version, release);
    await this.refresh();
    return sha;
  }

  /** Returns once the controller has looked at the sources anew and acted on what it found. */
  async refresh() {
    await this.annotate({ [SET_REFRESH]: randomBytes(4).toString('hex') });
    await this.t.eventually(async () => (await this.set()).metadata.annotations?.[SET_REFRESH] === undefined);
  }

  annotate(annotations: object) {
    return this.t.api.patch(this.sets, this.#address(this.name), { merge: { metadata: { annotations } } });
  }

  get #isWired() {
    return Object.keys(this.rows).length > 0 || this.members.some((member) => /-(cart|search)/.test(member));
  }

  #rowOf(member: string) {
    const [env, service = ''] = member.split('-');
    return { member, env, ...(this.#isWired && { service, after: '' }), ...this.rows[member] };
  }

  manifest({
    steps = [step('dev'), step('prod')],
    onFailure,
    deletionOrder,
    lanes,
    application = {},
    labels,
    spec = {},
  } = {}) {
    const wired = this.#isWired || undefined;
    return {
      apiVersion: `${this.sets.group}/v1alpha1`,
      kind: 'ApplicationSet',
      metadata: this.#address(this.name),
      spec: {
        generators: [{ list: { elements: this.members.map((member) => this.#rowOf(member)) } }],
        strategy: steps ? { type: 'RollingSync', deletionOrder, rollingSync: { steps, onFailure, lanes } } : undefined,
        template: {
          metadata: {
            name: this.full('{{member}}'),
            labels: { env: '{{env}}', ...(wired && { service: '{{service}}' }), ...labels },
            annotations: wired && { [DEPENDS_ON]: '{{after}}' },
          },
          spec: {
            project: 'default',
            source: { repoURL: this.t.repo.url, targetRevision: 'main', path: '{{member}}' },
            destination: { server: 'https://kubernetes.default.svc', namespace: this.t.namespace },
            syncPolicy: { automated: { prune: true, selfHeal: true }, ...(ARGO && HASTY_SYNC) },
            ...application,
          },
        },
        ...spec,
      },
    };
  }

  /** Applies the set. Options are kept from one call to the next; `steps: null` leaves the strategy out. */
  apply(options = {}) {
    this.#applied = { ...this.#applied, ...options };
    return this.t.api.apply(this.sets, this.manifest(this.#applied), { fieldManager: 'test' });
  }

  /** Rolls v1 out to every member with no gates, then applies the given steps. Returns the commit. */
  async establish({ members, release, controller, ...options } = {}) {
    this.members = members ?? this.members;
    const sha = await this.commit('v1', release);
    const ungated = options.steps?.map(({ name, matchExpressions }) => ({ name, matchExpressions }));
    await this.apply({ ...options, ...(ungated && { steps: ungated }) });
    await this.startController(controller);
    await this.reaches('Ready');
    if (ungated) {
      await this.apply(options);
      await this.reaches('Ready');
    }
    return sha;
  }

  set = () => this.t.api.get(this.sets, this.#address(this.name));
  application = (member: string) => this.t.api.get(this.resource, this.#address(this.full(member)));
  rollout = (number: number) => this.t.api.get(ROLLOUTS, this.#address(`${this.name}-${number}`));
  ticket = async (member: string) => ticketOf(await this.application(member));
  patch = (member: string, merge: object) =>
    this.t.api.patch(this.resource, this.#address(this.full(member)), { merge });

  async remove(member: string) {
    const { metadata } = await this.application(member);
    await this.t.api.delete(this.resource, metadata, { uid: metadata.uid });
    return metadata.uid;
  }

  /** What each member runs, read from the cluster and not from any status. */
  async versions() {
    const read = async (member: string) =>
      (await this.t.api.get(CONFIG_MAPS, this.#address(this.full(member))))?.data.version;
    return Object.fromEntries(await Promise.all(this.members.map(async (member) => [member, await read(member)])));
  }

  runs = (expected: object) => this.t.eventually(async () => expect(await this.versions()).toMatchObject(expected));

  /** Lets a member's held pods and jobs of one version go on, or changes what they do. */
  pods = (member: string, version: string, behavior = 'ok') =>
    this.t.setPods(behavior, { labelSelector: `app=${this.full(member)},version=${version}` });

  /** Waits until the set's present generation is Ready, Reconciling or Stalled, and returns that condition. */
  reaches(type: string, reason?: string) {
    return this.t.eventually(async () => {
      const { metadata, status } = await this.set();
      const trueConditions = status?.conditions.filter(
        (one) => ['Ready', 'Reconciling', 'Stalled'].includes(one.type) && one.status === 'True',
      );
      expect(trueConditions).toMatchObject([
        { type, observedGeneration: metadata.generation, ...(reason && { reason }), message: expect.any(String) },
      ]);
      return trueConditions[0];
    });
  }

  stepIs(name: string, expected: object) {
    return this.t.eventually(async () => {
      const summary = (await this.set()).status?.steps?.find((one) => one.name === name);
      expect(summary).toMatchObject(expected);
      return summary;
    });
  }

  laneIs(name: string, expected: object) {
    return this.t.eventually(async () => {
      const summary = (await this.set()).status?.lanes?.find((one) => one.name === name);
      expect(summary).toMatchObject(expected);
      return summary;
    });
  }

  /** The operation on each member's ticket. While these stay the same, nothing has been synced. */
  async operations() {
    return Promise.all(this.members.map(async (member) => (await this.ticket(member))?.operationId));
  }

  memberIs(member: string, expected: object) {
    return this.t.eventually(async () => {
      const summary = (await this.set()).status?.applicationStatus?.find(
        (one) => one.application === this.full(member),
      );
      expect(summary).toMatchObject(expected);
      return summary;
    });
  }

  /** Runs a command on the set, or on a member, and returns what it printed. It must succeed. */
  async command(name: string, args: string[] = [], member?: string) {
    const result = await this.t.fleetstep([name, member ? this.full(member) : this.name, ...args]);
    expect(result, result.stderr).toMatchObject({ code: 0 });
    return result.stdout;
  }

  /** Argo CD can miss a write that lands just after one of its own, so each look at it is also a new write. */
  insist(member: string, check: () => Promise<unknown>) {
    return this.t.eventually(async () => {
      if (ARGO) await this.patch(member, { status: { observedAt: new Date().toISOString() } });
      return check();
    });
  }

  /** Starts a sync as a person would, and returns once it has ended. */
  async syncByHand(member: string, sync: object = {}) {
    await this.patch(member, {
      operation: { sync, initiatedBy: { username: 'someone' } },
      status: { operationState: null },
    });
    await this.insist(member, async () => (await this.application(member)).operation === undefined);
  }
}

export const test = base.extend<{ fleet: Fleet }>({ fleet: ({ t }, use) => use(new Fleet(t)) });

import { z } from 'zod';
import type { Resource } from '../api/object.js';
import { mapLimit } from '../lib/concurrency/map-limit.js';
import { clip, compareText, messageOf } from '../lib/json.js';
import type { Clock } from '../lib/time.js';
import { ApiError, hasStatus, type KubeApi } from './api.js';

export type Lookup = { kind: 'served'; resource: Resource } | { kind: 'absent' } | { kind: 'unknown'; cause: string };

/** A cluster as Helm sees it. */
export interface ClusterCapabilities {
  kubeVersion: string;
  /** Each `group/version` and each `group/version/Kind`, sorted. */
  apiVersions: string[];
}

/** How long an answer stands. Anything but "served" may change at any moment, so it only spares a burst of requests. */
const SERVED_FOR = 600_000;
const MISSING_FOR = 1000;
const CAPABILITIES_FOR = 60_000;

const API_VERSION = /^([a-z0-9]([-a-z0-9.]*[a-z0-9])?\/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

const resourceList = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })).nullish(),
});
const groupList = z.object({
  groups: z.array(z.object({ versions: z.array(z.object({ groupVersion: z.string() })) })),
});
const versionInfo = z.object({ gitVersion: z.string() });

interface Answer {
  at: number;
  /** After a failure, the kinds that were last known. */
  kinds: Map<string, Resource>;
  failure?: string;
}

/** Which kinds a cluster serves. It asks per group version, so one broken API affects only those who use it. */
export class Discovery {
  readonly #api: KubeApi;
  readonly #clock: Clock;
  #answers = new Map<string, Answer>();
  #asking = new Map<string, Promise<Answer>>();
  #capabilities?: { at: number; value: Promise<ClusterCapabilities> };

  constructor({ api, clock }: { api: KubeApi; clock: Clock }) {
    this.#api = api;
    this.#clock = clock;
  }

  async lookup(apiVersion: string, kind: string): Promise<Lookup> {
    if (!API_VERSION.test(apiVersion)) return { kind: 'absent' };
    const known = this.#answers.get(apiVersion);
    const served = known?.failure === undefined && known?.kinds.has(kind);
    const { kinds, failure } = await this.#answer(apiVersion, served ? SERVED_FOR : MISSING_FOR);
    if (failure !== undefined) return { kind: 'unknown', cause: `cannot discover ${apiVersion}: ${failure}` };
    const resource = kinds.get(kind);
    return resource ? { kind: 'served', resource } : { kind: 'absent' };
  }

  /** Forgets every answer, as after writing a CRD. */
  invalidate(): void {
    this.#answers = new Map(
      [...this.#answers].map(([apiVersion, answer]) => [apiVersion, { ...answer, at: -Infinity }]),
    );
    this.#asking = new Map();
    this.#capabilities = undefined;
  }

  /** A group version that does not answer keeps the kinds last known, so that a transient gap changes no render. */
  capabilities(): Promise<ClusterCapabilities> {
    const at = this.#clock.now();
    if (this.#capabilities && at - this.#capabilities.at < CAPABILITIES_FOR) return this.#capabilities.value;
    const value = this.#readCapabilities();
    this.#capabilities = { at, value };
    value.catch(() => (this.#capabilities = undefined));
    return value;
  }

  /** One version of every kind that can be in a namespace. Throws while a group does not answer. */
  async namespacedKinds(): Promise<Resource[]> {
    const answers = await mapLimit(await this.#apiVersions(), 8, async (apiVersion) => {
      const { kinds, failure } = await this.#answer(apiVersion, MISSING_FOR);
      if (failure !== undefined)
        throw new ApiError(503, 'ServiceUnavailable', `cannot discover ${apiVersion}: ${failure}`);
      return [...kinds.values()].filter(({ namespaced }) => namespaced);
    });
    // Each group lists its preferred version first.
    const byKind = answers
      .flat()
      .reverse()
      .map((resource) => [`${resource.group}/${resource.kind}`, resource] as const);
    return [...new Map(byKind).values()];
  }

  async #apiVersions(): Promise<string[]> {
    const { groups } = groupList.parse(await this.#api.read('/apis'));
    return ['v1', ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
  }

  async #readCapabilities(): Promise<ClusterCapabilities> {
    const [version, served] = await Promise.all([this.#api.read('/version'), this.#apiVersions()]);
    const { gitVersion } = versionInfo.parse(version);
    const names = await mapLimit(served, 8, async (apiVersion) => {
      const { kinds } = await this.#answer(apiVersion, CAPABILITIES_FOR);
      return [apiVersion, ...[...kinds.keys()].map((kind) => `${apiVersion}/${kind}`)];
    });
    return {
      kubeVersion: /\d+\.\d+\.\d+/.exec(gitVersion)?.[0] ?? gitVersion,
      apiVersions: names.flat().sort(compareText),
    };
  }

  async #answer(apiVersion: string, maxAge: number): Promise<Answer> {
    // Held here, so that an answer asked for before invalidate() is not kept after it.
    const [answers, asking] = [this.#answers, this.#asking];
    const known = answers.get(apiVersion);
    if (known && this.#clock.now() - known.at < maxAge) return known;
    const pending =
      asking.get(apiVersion) ??
      this.#ask(apiVersion, known).then((answer) => {
        answers.set(apiVersion, answer);
        asking.delete(apiVersion);
        return answer;
      });
    asking.set(apiVersion, pending);
    return pending;
  }

  async #ask(apiVersion: string, known: Answer | undefined): Promise<Answer> {
    try {
      const document = await this.#api.read(`${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`);
      return { at: this.#clock.now(), kinds: kindsIn(apiVersion, document) };
    } catch (error) {
      const at = this.#clock.now();
      if (hasStatus(error, 404)) return { at, kinds: new Map() };
      return { at, kinds: known?.kinds ?? new Map<string, Resource>(), failure: clip(messageOf(error), 300) };
    }
  }
}

function kindsIn(apiVersion: string, document: unknown): Map<string, Resource> {
  const resources = resourceList.safeParse(document).data?.resources;
  // An aggregated API that is starting answers with an empty list.
  if (!resources?.length) throw new Error('the server lists no resources for it');
  const slash = apiVersion.indexOf('/');
  const [group, version] = [apiVersion.slice(0, Math.max(0, slash)), apiVersion.slice(slash + 1)];
  const whole = resources.filter(({ name }) => !name.includes('/'));
  return new Map(whole.map(({ name, kind, namespaced }) => [kind, { group, version, kind, plural: name, namespaced }]));
}

import { randomBytes } from 'node:crypto';
import { COMMANDS } from '../api/annotations.js';
import type { Application } from '../api/application.js';
import type { ApplicationSet } from '../api/application-set.js';
import { fromServer } from '../api/argo-set.js';
import { controllerOf, type KubeObject, type Resource } from '../api/object.js';
import { openPlan, storedPlan, type Plan } from '../api/plan.js';
import { MAX_REASON, withSignature, type RecordEntry } from '../api/record.js';
import {
  APPLICATION_SETS,
  APPLICATIONS,
  ARGO_APPLICATION_SETS,
  ARGO_APPLICATIONS,
  ROLLOUTS,
  STRATEGIES,
} from '../api/resources.js';
import type { Rollout, RolloutSpec } from '../api/rollout.js';
import type { RolloutStrategy } from '../api/rollout-strategy.js';
import { isObjectName } from '../generate/names.js';
import { hasStatus, type ApiError, type KubeApi } from '../kube/api.js';
import { ChunkStore } from '../kube/chunks.js';
import { clip } from '../lib/json.js';
import { timestamp, type Clock } from '../lib/time.js';
import { resolveStrategy, strategyRefOf, type ResolvedSet } from '../rollout/step/shared-strategy.js';

const SELF_REVIEWS: Resource = {
  group: 'authentication.k8s.io',
  version: 'v1',
  kind: 'SelfSubjectReview',
  plural: 'selfsubjectreviews',
  namespaced: false,
};
const CONFLICT_TRIES = 20;

export type SignedCommand = Pick<RecordEntry, 'action' | 'reason' | 'lane' | 'detail'>;

export interface Found<T> {
  resource: Resource;
  object: T;
}

/**
 * A person's access to one namespace, with their own credentials. Every command is a small write through this, so
 * Kubernetes RBAC decides who may do what, and no command needs the controller to be running.
 */
export class CommandClient {
  constructor(
    readonly api: KubeApi,
    readonly namespace: string,
    readonly clock: Clock,
  ) {}

  async set(name: string): Promise<Found<ApplicationSet>> {
    const { resource, object } = await this.#find<ApplicationSet>([APPLICATION_SETS, ARGO_APPLICATION_SETS], name);
    return { resource, object: fromServer(object) };
  }

  application(name: string): Promise<Found<Application>> {
    return this.#find([APPLICATIONS, ARGO_APPLICATIONS], name);
  }

  /** A set as it reads with its RolloutStrategy. */
  async resolve(set: ApplicationSet): Promise<ResolvedSet> {
    const name = strategyRefOf(set);
    const address = name !== undefined && isObjectName(name) && { namespace: this.namespace, name };
    const strategy = address ? await this.api.get<RolloutStrategy>(STRATEGIES, address) : undefined;
    return resolveStrategy(set, () => strategy);
  }

  /** The Rollouts of all its lanes. */
  async rollouts({ metadata }: ApplicationSet): Promise<Rollout[]> {
    const { items } = await this.api.list<Rollout>(ROLLOUTS, { namespace: this.namespace });
    return items
      .filter((rollout) => controllerOf(rollout)?.uid === metadata.uid)
      .sort((a, b) => a.spec.number - b.spec.number);
  }

  /** By name: the Applications that a set owns, and those of their API group that it could adopt. */
  async applicationsBeside({ metadata }: ApplicationSet): Promise<Map<string, Application>> {
    const lists = await Promise.all(
      [ARGO_APPLICATIONS, APPLICATIONS].map((resource) =>
        this.api.list<Application>(resource, { namespace: this.namespace }).catch((error: unknown) => {
          if (hasStatus(error, 403, 404)) return error;
          throw error;
        }),
      ),
    );
    const listed = lists.flatMap((one) => ('items' in one ? [one.items] : []));
    if (listed.length === 0) throw lists.at(-1) as ApiError;
    const owning = listed.filter((items) => items.some((one) => controllerOf(one)?.uid === metadata.uid));
    return new Map((owning.length > 0 ? owning : listed).flat().map((one) => [one.metadata.name, one]));
  }

  /** By name. */
  async applicationsOf(set: ApplicationSet): Promise<Map<string, Application>> {
    const beside = await this.applicationsBeside(set);
    return new Map([...beside].filter(([, one]) => controllerOf(one)?.uid === set.metadata.uid));
  }

  async plan(set: ApplicationSet, rollout: Rollout): Promise<Plan> {
    return openPlan(storedPlan.parse(await new ChunkStore(this.api).get(set, rollout.spec.plan)));
  }

  /** Who is asking, as the API server knows them, and when. */
  async signature(reason?: string): Promise<{ by: string; at: string; reason?: string }> {
    type Review = KubeObject & { status?: { userInfo?: { username?: string } } };
    const request = { apiVersion: 'authentication.k8s.io/v1', kind: SELF_REVIEWS.kind, metadata: { name: '' } };
    const { status } = await this.api.create<Review>(SELF_REVIEWS, request);
    return { by: status?.userInfo?.username ?? '', at: timestamp(this.clock.now()), reason };
  }

  /** Null takes the annotation off. */
  async annotate({ resource, object }: Found<KubeObject>, key: string, value: string | null): Promise<void> {
    const { uid } = object.metadata;
    await this.api.patch(resource, object.metadata, { merge: { metadata: { uid, annotations: { [key]: value } } } });
  }

  /** A command as an entry of the record. */
  async entryFor({ reason, ...command }: SignedCommand): Promise<RecordEntry> {
    const signature = await this.signature(reason && clip(reason, MAX_REASON));
    return { id: randomBytes(8).toString('hex'), ...command, ...signature };
  }

  /** Changes an object's annotations, and signs that in the same write. Null takes one off. */
  async annotateSigned<T extends KubeObject>(
    found: Found<T>,
    entry: RecordEntry,
    change: (current: T) => Record<string, string | null>,
  ): Promise<void> {
    await this.revise(found, (current) => ({
      metadata: {
        uid: found.object.metadata.uid,
        annotations: { ...change(current), [COMMANDS]: withSignature(current, entry) },
      },
    }));
  }

  /** Patches an object, deciding again if the controller has written to it meanwhile. */
  async revise<T extends KubeObject>(
    { resource, object }: Found<T>,
    change: (current: T) => { metadata?: object; spec?: object },
  ): Promise<void> {
    for (let current = object, tries = 1; ; tries += 1) {
      const { resourceVersion } = current.metadata;
      const { metadata, spec } = change(current);
      try {
        await this.api.patch(resource, current.metadata, {
          merge: { metadata: { ...metadata, resourceVersion }, spec },
        });
        return;
      } catch (error) {
        if (!hasStatus(error, 409) || tries === CONFLICT_TRIES) throw error;
        current = (await this.#find<T>([resource], object.metadata.name)).object;
      }
    }
  }

  /** Changes a Rollout's spec. */
  command(rollout: Rollout, change: (current: Rollout) => Partial<RolloutSpec>): Promise<void> {
    return this.revise({ resource: ROLLOUTS, object: rollout }, (current) => ({ spec: change(current) }));
  }

  async #find<T extends KubeObject>(resources: Resource[], name: string): Promise<Found<T>> {
    let refusal: Error | undefined;
    for (const resource of resources) {
      const object = await this.api.get<T>(resource, { namespace: this.namespace, name }).catch((error: unknown) => {
        // A person may have rights to only one of the two API groups.
        if (!hasStatus(error, 403)) throw error;
        if (resource === resources[0]) refusal = error;
      });
      if (object) return { resource, object };
    }
    throw refusal ?? new Error(`${resources[0]?.kind} "${name}" not found in namespace ${this.namespace}`);
  }
}

/** What a person may do to a set, so that a page offers nothing that would be refused. */
import { apiVersionOf, type KubeObject, type Resource } from '../api/object.js';
import { ROLLOUTS } from '../api/resources.js';
import type { Rollout } from '../api/rollout.js';
import { hasStatus } from '../kube/api.js';
import type { CommandClient } from './client.js';

const SELF_ACCESS_REVIEWS: Resource = {
  group: 'authorization.k8s.io',
  version: 'v1',
  kind: 'SelfSubjectAccessReview',
  plural: 'selfsubjectaccessreviews',
  namespaced: false,
};

/** Why the person may not do each thing. Absent if they may. */
export interface Refusals {
  pause?: string;
  /** Retry and roll back. */
  steer?: string;
  approve?: string;
}

async function refusalOf(
  { api, namespace }: CommandClient,
  verb: string,
  { group, plural }: Resource,
  name?: string,
): Promise<string | undefined> {
  type Review = KubeObject & { spec: object; status?: { allowed?: boolean } };
  const { status } = await api.create<Review>(SELF_ACCESS_REVIEWS, {
    apiVersion: apiVersionOf(SELF_ACCESS_REVIEWS),
    kind: SELF_ACCESS_REVIEWS.kind,
    metadata: { name: '' },
    spec: { resourceAttributes: { verb, group, resource: plural, namespace, name } },
  });
  return status?.allowed ? undefined : `You may not do this: it takes the verb ${verb} on ${plural}`;
}

/** Only the chart's admission policy asks for the verb `approve`, and a dry run tells whether that is installed. */
async function isApprovalRefused(commands: CommandClient, rollout: Rollout | undefined): Promise<boolean> {
  if (!rollout) return false;
  const approvals = [
    ...(rollout.spec.approvals ?? []),
    { step: rollout.spec.steps[0], ...(await commands.signature()) },
  ];
  return commands.api.patch(ROLLOUTS, rollout.metadata, { merge: { spec: { approvals } } }, { dryRun: true }).then(
    () => false,
    (error: unknown) => hasStatus(error, 403),
  );
}

export async function refusalsFor(commands: CommandClient, name: string): Promise<Refusals> {
  const { resource, object: set } = await commands.set(name);
  const newest = (await commands.rollouts(set)).at(-1);
  const [pause, steer, approve] = await Promise.all([
    refusalOf(commands, 'patch', resource, name),
    refusalOf(commands, 'patch', ROLLOUTS, newest?.metadata.name),
    refusalOf(commands, 'approve', ROLLOUTS, newest?.metadata.name),
  ]);
  const isRefused = approve !== undefined && steer === undefined && (await isApprovalRefused(commands, newest));
  return { pause, steer, approve: steer ?? (isRefused ? approve : undefined) };
}

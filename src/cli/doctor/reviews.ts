import type { KubeObject, Resource } from '../../api/object.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { compareText } from '../../lib/json.js';
import { groupBy, someOf } from '../../lib/lists.js';
import type { Diagnosis } from './diagnosis.js';
import type { Installation } from './installation.js';

export interface Right {
  /** A ServiceAccount's user name. Absent for the person who asks. */
  user?: string;
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  name?: string;
  /** Absent for the whole cluster. */
  namespace?: string;
}

type Review = KubeObject & { spec: object; status?: { allowed?: boolean } };

const GROUP = 'authorization.k8s.io';
const PARALLEL_REVIEWS = 8;

export const controllerUser = ({ namespace, serviceAccount }: Installation): string | undefined =>
  serviceAccount && `system:serviceaccount:${namespace}:${serviceAccount}`;

/** One right for each of the verbs, which stand between spaces. */
export function rightsTo(
  verbs: string,
  { group, plural }: Pick<Resource, 'group' | 'plural'>,
  rest: Omit<Right, 'verb' | 'group' | 'resource'>,
): Right[] {
  return verbs.split(' ').map((verb) => ({ verb, group, resource: plural, ...rest }));
}

async function isAllowed(api: KubeApi, { user, ...resourceAttributes }: Right): Promise<boolean> {
  // A local review needs no right outside its namespace.
  const namespace = user && resourceAttributes.namespace;
  const kind = `${user ? (namespace ? 'Local' : '') : 'Self'}SubjectAccessReview`;
  const groups = user && [
    'system:authenticated',
    'system:serviceaccounts',
    `system:serviceaccounts:${user.split(':')[2]}`,
  ];
  const { status } = await api.create<Review>(
    { group: GROUP, version: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: Boolean(namespace) },
    { apiVersion: `${GROUP}/v1`, kind, metadata: { name: '', namespace }, spec: { user, groups, resourceAttributes } },
  );
  return status?.allowed === true;
}

const grouped = <T>(items: T[], keyOf: (item: T) => string): [string, T[]][] => [...groupBy(items, keyOf)];

/** A right that is needed in many namespaces is first asked for in all, which mostly settles it in one request. */
async function lackingOf(api: KubeApi, rights: Right[]): Promise<Right[]> {
  const distinct = [...new Map(rights.map((right) => [JSON.stringify(right), right])).values()];
  const alike = grouped(distinct, (right) => JSON.stringify({ ...right, namespace: undefined }));
  const unsettled = await mapLimit(alike, PARALLEL_REVIEWS, async ([everywhere, each]) => {
    if (each.length === 1) return each;
    const settled = await isAllowed(api, JSON.parse(everywhere) as Right).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
    return settled ? [] : each;
  });
  const open = unsettled.flat();
  const allowed = await mapLimit(open, PARALLEL_REVIEWS, (right) => isAllowed(api, right));
  return open.filter((_, index) => !allowed[index]);
}

function describeTarget({ group, resource, subresource, name }: Right): string {
  return `${resource}${group && `.${group}`}${subresource ? `/${subresource}` : ''}${name ? ` "${name}"` : ''}`;
}

function describePlaces(rights: Right[]): string {
  const names = rights.flatMap(({ namespace }) => namespace ?? []).sort(compareText);
  return names.length < rights.length ? 'cluster-wide' : `in ${someOf(names)}`;
}

/** As in "create, patch deployments.apps in dev, prod". */
function describeRights(rights: Right[]): string {
  const phrases = grouped(rights, describeTarget).flatMap(([target, own]) => {
    const verbs = grouped(own, ({ verb }) => verb);
    return grouped(verbs, ([, each]) => describePlaces(each)).map(
      ([places, alike]) => `${alike.map(([verb]) => verb).join(', ')} ${target} ${places}`,
    );
  });
  return phrases.join('; ');
}

const subjectOf = (user: string | undefined): string =>
  user ? `ServiceAccount ${user.split(':').slice(2).join('/')}` : 'your own user';

/** One line for each user who lacks some of the rights, or else one that says what they are good for. */
export async function review(installation: Installation, rights: Right[], purpose: string): Promise<Diagnosis[]> {
  const lacking = await lackingOf(installation.api, rights);
  if (lacking.length === 0)
    return [{ subject: subjectOf(controllerUser(installation)), outcome: 'ok', detail: `has what ${purpose}` }];
  return grouped(lacking, ({ user }) => subjectOf(user)).map(([subject, own]) => {
    const detail = `may not ${describeRights(own)}`;
    if (own[0]?.user) return { subject, outcome: 'failed', detail };
    const advice = "could not run the controller (for another's rights, pass --service-account)";
    return { subject, outcome: 'warning', detail: `${advice}: it ${detail}` };
  });
}

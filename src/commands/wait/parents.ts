/** A commit that changes a set's spec arrives through the Application that applies the set, and whatever makes that one. */
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { isComparedToSpec } from '../../api/application-state.js';
import type { ResourceStatus } from '../../api/application-status.js';
import { fromServer, isArgoSet } from '../../api/argo-set.js';
import { keyOfInstance } from '../../api/instance.js';
import { controllerOf, type KubeObject } from '../../api/object.js';
import {
  APPLICATION_SETS,
  APPLICATIONS,
  ARGO_APPLICATION_SETS,
  ARGO_APPLICATIONS,
  STRATEGIES,
} from '../../api/resources.js';
import type { Pin } from '../../api/rollout.js';
import { ticketOf } from '../../api/ticket.js';
import { isObjectName } from '../../generate/names.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { getKey } from '../../lib/json.js';
import { comparisonFault } from '../../rollout/application/problem.js';
import { historiesOf } from '../../rollout/history/history.js';
import { strategyRefOf } from '../../rollout/step/shared-strategy.js';
import { laneFor, lanesOf } from '../../rollout/step/strategy.js';
import { ownerOf, trackingFor } from '../../sync/tracking.js';
import { CommandClient, type Found } from '../client.js';
import { pending, verdictOf, type Verdict } from '../verdict.js';
import { currentSyncFailure } from './applications.js';
import { pinsOn, type Sightings } from './sightings.js';

const MAX_DEPTH = 8;
const INSTANCE_LABELS = ['app.kubernetes.io/instance', 'argocd.argoproj.io/instance'];

/** An Application that applies `child`, or a set that generates it. */
export interface Parent {
  found: Found<Application | ApplicationSet>;
  child: KubeObject;
}

const isSet = (object: KubeObject): object is ApplicationSet => object.kind === APPLICATION_SETS.kind;

const ignoringAbsence = (error: unknown): undefined => {
  if (hasStatus(error, 403, 404)) return undefined;
  throw error;
};

const entryFor = ({ status }: Application, { kind, metadata }: KubeObject): ResourceStatus | undefined =>
  status?.resources?.find(
    (one) => one.kind === kind && one.name === metadata.name && one.namespace === metadata.namespace,
  );

/** A tracking ID does not say which namespace is its engine's own, so the child's is tried first, and then all. */
async function findApplier(api: KubeApi, instance: string, child: KubeObject): Promise<Found<Application> | undefined> {
  const [namespace, name = ''] = keyOfInstance(instance, child.metadata.namespace ?? '').split('/');
  if (!isObjectName(name)) return undefined;
  for (const scope of [{ namespace }, {}]) {
    for (const resource of [APPLICATIONS, ARGO_APPLICATIONS]) {
      const listed = await api
        .list<Application>(resource, { ...scope, fieldSelector: `metadata.name=${name}` })
        .catch(ignoringAbsence);
      const object = listed?.items.find((one) => entryFor(one, child) ?? one.status?.resourceCounts);
      if (object) return { resource, object };
    }
  }
  return undefined;
}

async function parentOf(
  api: KubeApi,
  child: KubeObject,
  warn: (message: string) => void,
): Promise<Parent['found'] | undefined> {
  const { namespace = '', labels, name } = child.metadata;
  const owner = controllerOf(child);
  if (owner?.kind === APPLICATION_SETS.kind) {
    const resource = isArgoSet({ ...child, apiVersion: owner.apiVersion }) ? ARGO_APPLICATION_SETS : APPLICATION_SETS;
    const object = await api.get<ApplicationSet>(resource, { namespace, name: owner.name }).catch(ignoringAbsence);
    return object && { resource, object };
  }
  const tracked = ownerOf(child, trackingFor('', namespace));
  // Helm sets the same label, so there it proves no parent.
  const instance = tracked ?? INSTANCE_LABELS.map((label) => getKey(labels, label)).find(Boolean);
  const found = instance === undefined ? undefined : await findApplier(api, instance, child);
  if (!found && tracked !== undefined)
    warn(
      `${child.kind} ${name} is applied by application ${tracked}, which you cannot read here, so a change to it is not awaited`,
    );
  return found;
}

/** The outermost first. */
export async function findParents(
  api: KubeApi,
  set: ApplicationSet,
  warn: (message: string) => void,
): Promise<Parent[]> {
  const parents: Parent[] = [];
  for (let child: KubeObject = set; parents.length < MAX_DEPTH;) {
    const found = await parentOf(api, child, warn);
    const isKnown = (object: KubeObject): boolean => object.metadata.uid === found?.object.metadata.uid;
    if (!found || [set, ...parents.map((one) => one.found.object)].some(isKnown)) break;
    parents.unshift({ found, child });
    child = found.object;
  }
  return parents;
}

/** A parent as it is now. */
export interface ParentState {
  object: Application | ApplicationSet;
  child: KubeObject;
  pins: Pin[];
  /** For a set with steps: the digest of its newest target for the child. */
  wanted?: string;
}

async function newestDigest(
  commands: CommandClient,
  set: ApplicationSet,
  child: KubeObject,
): Promise<string | undefined> {
  const own = new CommandClient(commands.api, set.metadata.namespace ?? '', commands.clock);
  const lane = laneFor(lanesOf((await own.resolve(set)).set.spec)?.by, child.metadata.labels);
  const newest = historiesOf(await own.rollouts(set)).get(lane)?.newestGenerated;
  return newest && (await own.plan(set, newest)).applications.get(child.metadata.name)?.target?.digest;
}

/** Reads the outermost first, so that whatever a parent has done by then shows in its child. */
export async function readParents(commands: CommandClient, parents: Parent[]): Promise<ParentState[]> {
  const states = await mapLimit(parents, 1, async ({ found, child }): Promise<ParentState[]> => {
    const read = await commands.api.get<Application | ApplicationSet>(found.resource, found.object.metadata);
    if (!read) return [];
    if (!isSet(read)) return [{ object: read, child, pins: pinsOn(read) }];
    const object = fromServer(read);
    const wanted = object.status?.steps && (await newestDigest(commands, object, child));
    return [{ object, child, pins: object.status?.sources ?? [], wanted }];
  });
  return states.flat();
}

function verdictOfGenerator({ object, wanted }: ParentState, child: ParentState | undefined): Verdict | undefined {
  const set = object as ApplicationSet;
  // Argo CD's own controller says nothing of generations.
  if (!set.status) return undefined;
  const overall = verdictOf(set);
  const isWritten = set.status.steps
    ? child && ticketOf(child.object)?.digest === wanted
    : overall.reason !== 'Progressing';
  if (isWritten && set.status.observedGeneration === set.metadata.generation) return undefined;
  return overall.state === 'Stalled' ? overall : pending(`it has not updated ${child?.object.metadata.name} yet`);
}

/** A parent's health waits for its child's rollout, so only its entry for the child counts. */
function verdictOfApplier({ object, child }: ParentState): Verdict | undefined {
  const parent = object as Application;
  const stalled = (message: string): Verdict => ({ state: 'Stalled', reason: 'SyncFailed', message });
  if (!isComparedToSpec(parent)) return pending('it has not been compared with its source yet');
  const fault = comparisonFault(parent);
  if (fault !== undefined) return stalled(fault);
  const strategy = isSet(child) && {
    ...child,
    kind: STRATEGIES.kind,
    metadata: { ...child.metadata, name: strategyRefOf(child) ?? '' },
  };
  const entries = [child, strategy].map((one) => (one ? entryFor(parent, one) : undefined));
  if (entries.every((entry) => (entry?.status ?? 'Synced') === 'Synced')) return undefined;
  const failure = currentSyncFailure(parent);
  return failure === undefined
    ? pending(`it has not applied ${child.kind} ${child.metadata.name} yet`)
    : stalled(failure);
}

/** Undefined once the parents have passed on all that the revision does to the set. */
export function parentsVerdict(parents: ParentState[], sightings: Sightings): Verdict | undefined {
  const first = parents.findIndex(({ pins }) => sightings.concerns(pins));
  for (const [index, parent] of parents.entries()) {
    if (first < 0 || index < first) continue;
    const { object, pins } = parent;
    const judged = isSet(object) ? verdictOfGenerator(parent, parents[index + 1]) : verdictOfApplier(parent);
    const verdict = sightings.isAheadOf(pins) ? pending(`it has not seen ${sightings.revision} yet`) : judged;
    if (verdict) return { ...verdict, message: `parent ${object.kind} ${object.metadata.name}: ${verdict.message}` };
  }
  return undefined;
}

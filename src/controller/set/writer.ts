import type { Application } from '../../api/application.js';
import { controllerOf } from '../../api/object.js';
import { ApiError, hasStatus } from '../../kube/api.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { clip } from '../../lib/json.js';
import type { SetReconcile, SetScope } from './context.js';
import { confirmOwner, expectOwner } from './owner.js';

const PARALLEL_WRITES = 16;
/** How long an application rests after the API server has refused a write to it. */
const AFTER_REFUSAL = 10_000;

/**
 * Makes one change to each of several applications. A conflict only means that the application is assessed again, and
 * a refusal concerns that application alone. An outage fails the reconcile, once every request has ended.
 */
export async function changeEach(
  { context, state }: Pick<SetScope, 'context' | 'state'>,
  applications: Application[],
  change: (application: Application) => Promise<void>,
): Promise<void> {
  const outages: unknown[] = [];
  await mapLimit(applications, PARALLEL_WRITES, async (application) => {
    const { name, uid } = application.metadata;
    if (outages.length > 0) return;
    try {
      await change(application);
      state.refusals.delete(name);
    } catch (error) {
      if (hasStatus(error, 409) || (uid !== undefined && hasStatus(error, 404)))
        outages.push(...unchanged(application, error));
      else if (!(error instanceof ApiError) || error.transient) outages.push(error);
      else refuse(application, error);
    }
    state.markChanged(name);
  });
  if (outages.length > 0) throw outages[0];

  /** The cache reads the object again after a conflict. If that did not help, trying again at once would not either. */
  function unchanged({ metadata }: Application, error: unknown): unknown[] {
    const cached = context.applications.get(`${metadata.namespace}/${metadata.name}`);
    return cached?.metadata.resourceVersion === metadata.resourceVersion ? [error] : [];
  }

  function refuse({ metadata: { name } }: Application, error: ApiError): void {
    const message = clip(`the API server refuses to write Application ${name}: ${error.message}`, 512);
    state.refusals.set(name, { message, retryAt: context.clock.now() + AFTER_REFUSAL });
  }
}

export async function writeApplications(reconcile: SetReconcile, applications: Application[]): Promise<void> {
  const { context, set, state } = reconcile;
  const isNewToSet = ({ metadata }: Application): boolean => {
    const live = state.assessmentOf(metadata.name)?.live;
    return !live || !controllerOf(live);
  };
  if (applications.some(isNewToSet)) await confirmOwner(reconcile);
  else expectOwner(reconcile);
  return changeEach(reconcile, applications, async (application) => {
    const before = state.assessmentOf(application.metadata.name)?.live;
    state.fenced.delete(application.metadata.name);
    const after = await (before ? context.applications.update(application) : context.applications.create(application));
    state.fenced.add(application.metadata.name);
    context.setEvents.applicationWritten(set, before, after);
  });
}

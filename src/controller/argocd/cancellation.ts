import { operationIdOf, type Application } from '../../api/application.js';
import { keyOf } from '../../api/object.js';
import { hasStatus } from '../../kube/api.js';
import { WorkQueue, type Outcome } from '../../kube/queue.js';
import { terminateOperation } from '../../rollout/application/writes.js';
import type { Context, Runnable } from '../context.js';

const isStranded = (application: Application | undefined): application is Application =>
  application?.metadata.deletionTimestamp !== undefined && operationIdOf(application.operation) !== undefined;

/**
 * Argo CD finishes an Application's operation before it deletes anything, however long a hook takes. So a rollout's
 * operation is terminated once its Application is deleted. No set does this, since the set may be gone by then.
 */
export function startArgoCancellation({ applications, clock, log, registry }: Context): Promise<Runnable> {
  async function reconcile(key: string): Promise<Outcome> {
    const application = applications.get(key);
    const write = isStranded(application) ? terminateOperation(application) : undefined;
    try {
      if (write) await applications.update(write);
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
    return { kind: 'done' };
  }

  const queue = new WorkQueue({ name: 'cancellation', clock, log, registry, concurrency: 4, reconcile });
  const unsubscribe = applications.onChange((key, _, after) => {
    if (isStranded(after)) queue.add(key);
  });
  for (const application of applications.values().filter(isStranded)) queue.add(keyOf(application));
  return Promise.resolve({
    stop() {
      unsubscribe();
      return queue.stop();
    },
  });
}

import type { Application } from '../../api/application.js';
import type { KubeApi } from '../../kube/api.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import type { SetContext } from '../set/context.js';

const PARALLEL_READS = 8;

export interface Reader<Answer> {
  read(api: KubeApi, live: Application): Promise<Answer>;
  /** The answer for an application whose read failed, or whose cluster cannot be reached. */
  unreadable(error: unknown, live: Application): Answer;
  note(live: Application, answer: Answer): void;
}

/** Reads something of each application from the cluster that they share. Each gets an answer, whatever fails. */
export async function readOnCluster<Answer>(
  context: SetContext,
  server: string,
  applications: Application[],
  reader: Reader<Answer>,
): Promise<void> {
  try {
    const cluster = context.settings.clusters().find({ server });
    if ('problem' in cluster) throw new Error(cluster.problem);
    const connection = context.connectCluster(cluster);
    await mapLimit(applications, PARALLEL_READS, async (live) => {
      const answer = await reader.read(connection.api, live).catch((error: unknown) => reader.unreadable(error, live));
      reader.note(live, answer);
    });
    await connection.close();
  } catch (error) {
    for (const live of applications) reader.note(live, reader.unreadable(error, live));
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { mapLimit } from '../src/lib/concurrency/map-limit.js';
import { startControlPlane } from '../src/sandbox/control-plane.js';
import { createSetOf, namesOf, plainFiles, settled, threeSteps, timePush, versionWatch } from './fleet.js';
import { startRelay } from './relay.js';
import { AUDITED, WORKLOADS, writesIn, type Rig } from './rig.js';

export const PER_CLUSTER = 20;
const API_SERVERS = 3;
/** Longer than the controller's poll interval. */
const WHOLE_POLL = 75_000;

/** Each cluster is one namespace of one of a few API servers, and its Secret confines Fleetstep to that namespace. */
async function addClusters(rig: Rig, count: number) {
  const planes = [];
  for (let index = 0; index < API_SERVERS; index++) {
    planes.push(await startControlPlane({ ...AUDITED, workloads: false }));
    rig.defer(planes[index].stop);
  }
  await mapLimit([...Array(count).keys()], 8, async (index) => {
    const plane = planes[index % API_SERVERS];
    const server = await startRelay(rig.defer, plane.access.server);
    await rig.addCluster(plane, server, `${WORKLOADS}-${index}`, { step: String(threeSteps(index, count)) });
  });
  return planes;
}

/** One commit through the same applications on every cluster, then a restart and a whole poll. */
export async function acrossClusters(rig: Rig, size: number): Promise<Record<string, number>> {
  const planes = await addClusters(rig, size / PER_CLUSTER);
  const names = namesOf(PER_CLUSTER);
  const reach = await versionWatch(
    rig,
    planes.map(({ api }) => api),
  );
  const generators = [
    { clusters: { selector: { matchExpressions: [{ key: 'step', operator: 'Exists' }] } } },
    { list: { elements: names.map((app) => ({ app })) } },
  ];
  const template = {
    name: '{{name}}-{{app}}',
    step: '{{metadata.labels.step}}',
    source: { path: 'apps/{{app}}' },
    destination: { server: '{{server}}', namespace: '{{name}}' },
  };
  await rig.repo.commit(plainFiles(names, 'v1'), 'Start');
  await Promise.all([reach('v1', size), createSetOf(rig, ['1', '2', '3'], { matrix: { generators } }, template)]);
  await settled(rig);
  const cpu = rig.cpuSeconds();
  const seconds = await timePush(rig, names, plainFiles(names, 'v2'), () => reach('v2', size));
  await settled(rig);
  const cost = { 'CPU seconds': rig.cpuSeconds() - cpu, 'peak MiB': rig.peakMemory() };
  const { heap } = await rig.holdings();

  const written = () => rig.writes().length + planes.flatMap(({ auditLog }) => writesIn(auditLog)).length;
  await rig.processes[0].stop();
  const before = written();
  await rig.restart();
  await sleep(WHOLE_POLL);
  return {
    seconds,
    ...cost,
    'heap MiB at rest': heap,
    'writes after a restart': written() - before,
    'peak MiB after a restart': rig.peakMemory(),
  };
}

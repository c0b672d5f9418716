import { ROLLOUTS } from '../src/api/resources.js';
import { configMap, createSetOf, median, namesOf, SET, settled, threeSteps, timePush, versionWatch } from './fleet.js';
import { CONTROL, type Rig } from './rig.js';
import type { Figures } from './workloads.js';

const PER_LANE = 20;
const COMMITS = 5;

const membersOf = (service: string) => namesOf(PER_LANE).map((site) => `${service}-${site}`);

const filesOf = (service: string, version: string) =>
  Object.fromEntries(
    membersOf(service).map((name) => [`apps/${service}/${name}/config.yaml`, configMap(name, version)]),
  );

/** A matrix of services and sites, in three steps. */
function createLanedSet(rig: Rig, services: string[]) {
  const sites = namesOf(PER_LANE).map((site, index) => ({ site, step: String(threeSteps(index, PER_LANE)) }));
  const generators = [{ list: { elements: services.map((service) => ({ service })) } }, { list: { elements: sites } }];
  return createSetOf(
    rig,
    ['1', '2', '3'],
    { matrix: { generators } },
    {
      name: '{{service}}-{{site}}',
      source: { path: 'apps/{{service}}/{{service}}-{{site}}' },
      lanes: { by: 'service' },
      labels: { service: '{{service}}' },
    },
  );
}

/** The contender `alone` has the same repository, and a set of only the lane that changes. */
export async function oneLaneOf(rig: Rig, lanes: number): Promise<Figures> {
  const all = Array.from({ length: lanes }, (_, index) => `s${index}`);
  const [changing] = all.slice(-1);
  const services = rig.contender === 'alone' ? [changing] : all;
  const reach = await versionWatch(rig);
  await rig.repo.commit(Object.assign({}, ...all.map((service) => filesOf(service, 'v0'))), 'Start');
  await Promise.all([reach('v0', services.length * PER_LANE), createLanedSet(rig, services)]);
  await settled(rig);

  const audited = rig.writes().length;
  const times = [];
  for (let commit = 1; commit <= COMMITS; commit += 1) {
    times.push(await timePush(rig, [], filesOf(changing, `v${commit}`), () => reach(`v${commit}`, PER_LANE)));
    await settled(rig);
  }
  const { items } = await rig.api.list(ROLLOUTS, { namespace: CONTROL });
  const own = [
    ...membersOf(changing),
    ...items.filter(({ spec }) => spec.lane === changing).map(({ metadata }) => metadata.name),
  ];
  const others = rig
    .writes()
    .slice(audited)
    .filter(
      ({ resource, name }) => /^(applications|rollouts|configmaps)$/.test(resource) && name && !own.includes(name),
    );
  const { status } = await rig.api.get(rig.sets, { namespace: CONTROL, name: SET });
  return {
    seconds: median(times),
    'writes for other lanes': others.length,
    'KiB of status': JSON.stringify(status).length / 1024,
  };
}

import type { Application } from '../../../src/api/application.js';
import type { Manifest } from '../../../src/api/object.js';
import { APPLICATIONS, CONFIG_MAPS } from '../../../src/api/resources.js';
import { DEPLOYMENTS, JOBS, WIDGETS } from '../cluster/kinds.js';
import { inApps, manifestsOf, releaseOf, setOf, stampOf } from '../world/manifests.js';
import { viewOf } from '../world/world.js';
import { ticketOn, type Ledger } from './ledger.js';

const RESOURCES = { Deployment: DEPLOYMENTS, ConfigMap: CONFIG_MAPS, Widget: WIDGETS };

function gapOf(ledger: Ledger, app: string) {
  const { era, repository, destination, features } = ledger.world;
  const { fleet, releaseFor } = viewOf(era, setOf(app));
  const wanted = releaseFor(app);
  const application = ledger.world.application(app);
  if (!application || application.metadata.deletionTimestamp) return `Application ${app} does not exist`;
  if (application.operation) return `Application ${app} has an operation`;
  if (application.metadata.labels?.env !== fleet[app]) return `Application ${app} has an old label`;
  const pinned = releaseOf(repository, application.spec);
  if (pinned !== wanted || application.spec.source!.targetRevision === 'main')
    return `Application ${app} is not pinned to ${wanted}`;
  const passed = ticketOn(application)?.outcome?.state === 'Healthy';
  if (passed && application.spec.syncPolicy?.automated?.enabled === false)
    return `Application ${app} has passed, and still does not sync by itself`;
  if (ledger.running(app) !== wanted) return `${app} runs ${ledger.running(app) ?? 'nothing'}, and not ${wanted}`;
  const missing = manifestsOf(features, app, wanted).find(
    ({ kind, metadata }) => kind !== 'Job' && !destination.get(RESOURCES[kind], inApps(metadata.name)),
  );
  return missing && `${missing.kind} ${missing.metadata.name} is missing`;
}

/** How the clusters still differ from what Git and the set ask for, if they do. */
export function divergence(ledger: Ledger) {
  const { era, home, destination, sets } = ledger.world;
  const wanted = sets.flatMap(({ metadata }) => Object.keys(viewOf(era, metadata.name).fleet));
  const gap = wanted.map((app) => gapOf(ledger, app)).find(Boolean);
  if (gap) return gap;
  // One that lost its owner in a restore, and was never generated again, is nobody's to delete.
  const extra = home
    .all<Application>(APPLICATIONS)
    .find(
      ({ metadata }) =>
        metadata.ownerReferences?.some(({ controller }) => controller) && !wanted.includes(metadata.name),
    );
  if (extra) return `Application ${extra.metadata.name} is still there`;
  // A restore erases the record of a running hook, and an Application that goes right then never looks for it.
  const forgotten = (job: Manifest) => ledger.world.restoredAt >= 0 && !ledger.world.application(stampOf(job).app!);
  const held = destination.all(JOBS).find((job) => job.metadata.finalizers && !forgotten(job));
  if (held) return `Job ${held.metadata.name} still has a finalizer`;
  const readiness = sets.map(({ status }) => status?.conditions?.find(({ type }) => type === 'Ready'));
  const index = readiness.findIndex((ready) => ready?.status !== 'True');
  const { reason, message } = readiness[index] ?? {};
  return index < 0
    ? undefined
    : `the fleet is as it should be, but ${sets[index].metadata.name} says ${reason}: ${message}`;
}

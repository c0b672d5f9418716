import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { holdOn } from '../../api/hold.js';
import { pausesOn } from '../../api/pause.js';
import { strategyRefOf } from '../../rollout/step/shared-strategy.js';
import type { Journal } from './journal.js';
import type { MigrationWriter } from './writer.js';

/** A pause, a hold and a RolloutStrategy mean nothing to Argo CD, so a move to it would end them. Only a person may do that. */
export function stopsThatArgoLacks(set: ApplicationSet, applications: Application[], now: number): string[] {
  const { metadata } = set;
  const paused = pausesOn(set, now).length > 0;
  const strategy = strategyRefOf(set);
  const held = applications.filter((application) => holdOn(application, now)).map((one) => one.metadata.name);
  return [
    ...(paused ? [`the set is paused, and Argo CD has no pause; first run "fleetstep resume ${metadata.name}"`] : []),
    ...(strategy
      ? [`Argo CD has no RolloutStrategy; first copy the steps of ${strategy} into the set's strategy.rollingSync`]
      : []),
    ...held.map((name) => `application ${name} is held, and Argo CD has no hold; first run "fleetstep unhold ${name}"`),
  ];
}

/** For a stop that was placed after the set was examined. */
export function refuseToEndStops(
  { commands }: MigrationWriter,
  { to, manifest }: Journal,
  applications: Application[],
): void {
  const [stop] = to === 'argoproj' ? stopsThatArgoLacks(manifest, applications, commands.clock.now()) : [];
  if (stop !== undefined) throw new Error(stop);
}

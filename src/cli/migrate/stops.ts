import { PAUSED } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { holdOn } from '../../api/hold.js';
import type { Journal } from './journal.js';
import type { MigrationWriter } from './writer.js';

/** A pause and a hold mean nothing to Argo CD, so a move to it would end them. Only a person may do that. */
export function stopsThatArgoLacks({ metadata }: ApplicationSet, applications: Application[], now: number): string[] {
  const paused = metadata.annotations?.[PAUSED] !== undefined;
  const held = applications.filter((application) => holdOn(application, now)).map((one) => one.metadata.name);
  return [
    ...(paused ? [`the set is paused, and Argo CD has no pause; first run "fleetstep resume ${metadata.name}"`] : []),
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

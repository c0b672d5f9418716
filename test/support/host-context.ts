import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import type { Outbound } from '../../src/controller/context.js';
import { Settings } from '../../src/controller/settings.js';
import { systemClock } from '../../src/kube/clock.js';
import type { Fixture } from './fixture.js';

export const secret = (name: string, stringData: Record<string, string>, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, ...metadata },
  stringData,
});

export const configMap = (name: string, data: Record<string, string>) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data,
});

/** What generators and checks need of a controller, on the fixture's namespace as it is now. `skip` moves its clock. */
export async function hostContext({ api, namespace }: Pick<Fixture, 'api' | 'namespace'>, outbound?: Outbound) {
  let skipped = 0;
  const settings = new Settings({ api, namespace, clock: systemClock, log: pino({ level: 'silent' }) });
  onTestFinished(() => settings.stop());
  await settings.start();
  const clock = { now: () => Date.now() + skipped, after: systemClock.after };
  return { api, namespace, settings, clock, outbound, skip: (milliseconds: number) => (skipped += milliseconds) };
}

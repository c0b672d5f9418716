import type { Fixture } from './fixture.js';
import { secret } from './host-context.js';
import { serve } from './loopback-server.js';

/** A server that takes every notification, and the Secret by whose name a set can notify it. */
export async function webhookReceiver(t: Fixture, name: string, whenFinished) {
  const receiver = await serve((_, response) => response.end(), undefined, whenFinished);
  await t.apply({ ...secret(name, { url: receiver.url }), type: 'fleetstep.dev/webhook' });
  return receiver;
}

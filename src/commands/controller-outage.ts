/** Whether a controller is at work, going by its Lease. At rest that is all that it writes. */
import { LEASES } from '../api/resources.js';
import { LEASE_NAME } from '../controller/process/sharding/leases.js';
import type { KubeApi } from '../kube/api.js';
import { pause } from '../kube/clock.js';
import type { Lease } from '../kube/lease.js';
import { mapLimit } from '../lib/concurrency/map-limit.js';
import { timestamp, type Clock } from '../lib/time.js';

/** A leader renews every two seconds. */
const RENEWAL_WAIT = 5000;
const RECHECK = 500;

/**
 * Says why no controller serves a namespace. Undefined if one does, and also if nothing tells: it runs without an
 * election, or the caller may not read its Lease. The Lease's time is from another clock, so it only raises the suspicion.
 */
export async function controllerOutage(api: KubeApi, clock: Clock, namespace: string): Promise<string | undefined> {
  const read = async (): Promise<Lease['spec']> =>
    (await api.get<Lease>(LEASES, { namespace, name: LEASE_NAME }).catch(() => undefined))?.spec;
  const first = await read();
  if (!first?.renewTime) return undefined;
  const age = clock.now() - Date.parse(first.renewTime);
  if (first.holderIdentity && Math.abs(age) < RENEWAL_WAIT) return undefined;
  for (let waited = 0; waited < RENEWAL_WAIT; waited += RECHECK) {
    await pause(clock, RECHECK);
    const now = await read();
    if (!now || (now.holderIdentity && now.renewTime !== first.renewTime)) return undefined;
  }
  const since = timestamp(Date.parse(first.renewTime));
  return `the controller in namespace ${namespace} is not running: it last renewed its Lease at ${since}. Nothing moves, and every status is as it was then`;
}

/** Calls back at first and whenever the answer changes, until the signal aborts. */
export async function followOutage(
  find: () => Promise<string | undefined>,
  { clock, signal }: { clock: Clock; signal?: AbortSignal },
  show: (outage: string | undefined) => void,
): Promise<void> {
  for (let known: string | undefined | null = null; !signal?.aborted; await pause(clock, 2000, signal)) {
    const outage = await find();
    if (outage !== known && !signal?.aborted) show((known = outage));
  }
}

/** For the namespaces of some sets. Those of tenants have no Lease, and so say nothing. */
export async function outagesIn(api: KubeApi, clock: Clock, namespaces: string[]): Promise<string | undefined> {
  const outages = await mapLimit([...new Set(namespaces)].sort(), 8, (namespace) =>
    controllerOutage(api, clock, namespace),
  );
  return outages.filter(Boolean).join('; ') || undefined;
}

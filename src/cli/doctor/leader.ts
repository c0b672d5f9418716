import { LEASES } from '../../api/resources.js';
import { LEASE_NAME } from '../../controller/process/run.js';
import { pause, systemClock } from '../../kube/clock.js';
import type { Lease } from '../../kube/lease.js';
import type { Diagnosis } from './diagnosis.js';
import type { Installation } from './installation.js';

/** It waits for a renewal, since the time in a Lease is on another machine's clock. */
export async function checkLeader({ api, namespace, serviceAccount }: Installation): Promise<Diagnosis[]> {
  const subject = `Lease ${namespace}/${LEASE_NAME}`;
  const read = async (): Promise<Lease['spec']> =>
    (await api.get<Lease>(LEASES, { namespace, name: LEASE_NAME }))?.spec;
  const first = await read();
  if (!first?.holderIdentity) {
    const detail = 'no controller leads here; check -n, unless it runs with --leader-elect=false';
    return [{ subject, outcome: serviceAccount ? 'failed' : 'warning', detail }];
  }
  const { leaseDurationSeconds: seconds = 15 } = first;
  for (let waited = 0; waited < Math.min(seconds, 15); waited += 0.5) {
    await pause(systemClock, 500);
    const now = await read();
    if (now?.holderIdentity && now.renewTime !== first.renewTime)
      return [{ subject, outcome: 'ok', detail: `${now.holderIdentity} leads` }];
  }
  return [
    { subject, outcome: 'failed', detail: `${first.holderIdentity} has stopped renewing it; see the controller's log` },
  ];
}

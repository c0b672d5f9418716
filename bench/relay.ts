import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { NAMESPACES, SECRETS } from '../src/api/resources.js';
import { clusterSecret } from '../test/support/launchers/clusters.js';
import { CONTROL, type Rig } from './rig.js';

/** A port of its own that leads to an API server, since a cluster is known by its address. */
async function addressFor(rig: Rig, server: string, roundTrip: number): Promise<string> {
  const sockets = new Set<Socket>();
  const later = (act: () => void) => (roundTrip > 0 ? setTimeout(act, roundTrip / 2) : act());
  const relay = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(server).port), noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(
        from.on('error', () => undefined).on('close', () => sockets.delete(from) && later(() => to.destroySoon())),
      );
      from.on('data', (data) => later(() => to.write(data)));
    }
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  rig.defer(() => relay.close() && sockets.forEach((socket) => socket.destroy()));
  return `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
}

/** A cluster that is one namespace of an API server, to which its Secret confines the contender. `roundTrip` is in milliseconds. */
export async function addCluster(rig: Rig, { api, access }, name: string, { labels = {}, roundTrip = 0 } = {}) {
  await api.apply(NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const server = await addressFor(rig, access.server, roundTrip);
  const secret = clusterSecret({ ...access, server }, { name, namespace: CONTROL, labels });
  await rig.api.create(SECRETS, { ...secret, stringData: { ...secret.stringData, namespaces: name } });
  return { server, namespace: name };
}

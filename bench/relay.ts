import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** A port of its own that leads to an API server, since a cluster is known by its address. `roundTrip` is in milliseconds. */
export async function startRelay(defer: (stop: () => unknown) => void, server: string, roundTrip = 0): Promise<string> {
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
  defer(() => relay.close() && sockets.forEach((socket) => socket.destroy()));
  return `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
}

import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { scratchFolder, withCleanup } from '../../../src/sandbox/cleanup.js';
import { LOOPBACK } from '../../../src/sandbox/ports.js';
import { run } from '../../../src/sandbox/run.js';

const ENTER = [
  '--user',
  '--map-root-user',
  '--net',
  'sh',
  '-c',
  'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"',
  'sh',
];

/** Runs inside the network: offers each port there, relayed to its Unix socket, and then runs the program. */
const RELAY = `
const net = require('node:net');
const [folder, ports, program, ...args] = process.argv.slice(1);
for (const port of ports.split(',')) {
  net.createServer({ noDelay: true }, (near) => {
    const far = net.connect(folder + '/' + port);
    near.on('error', () => far.destroy()).pipe(far).on('error', () => near.destroy()).pipe(near);
  }).listen(Number(port), '${LOOPBACK}');
}
require('node:child_process').spawn(program, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1));
`;

/** Linux, with unshare and ip, where users may make namespaces. */
export function privateNetworksWork(): Promise<boolean> {
  return run('unshare', [...ENTER, 'true']).then(
    () => true,
    () => false,
  );
}

export interface PrivateNetwork {
  /** The program and arguments that run this command inside. */
  wrap: (program: string, args: string[]) => [string, string[]];
  stop: () => Promise<void>;
}

/** For a program that insists on listening on every address: a network with only loopback, from which `ports` of ours can be reached. */
export function startPrivateNetwork(ports: number[]): Promise<PrivateNetwork> {
  return withCleanup(async (defer) => {
    const folder = await scratchFolder('net');
    defer(folder.remove);
    const distinct = [...new Set(ports)];
    for (const port of distinct) {
      const server = createServer((near) => splice(near, connect({ host: LOOPBACK, port, noDelay: true })));
      await once(server.listen(join(folder.path, String(port))), 'listening');
      defer(() => server.close());
    }
    const relay = [process.execPath, '--input-type=commonjs', '-e', RELAY, '--', folder.path, distinct.join(',')];
    return {
      wrap: (program: string, args: string[]): [string, string[]] => [
        'unshare',
        [...ENTER, ...relay, program, ...args],
      ],
    };
  });
}

function splice(near: Socket, far: Socket): void {
  near.on('error', () => far.destroy()).pipe(far);
  far.on('error', () => near.destroy()).pipe(near);
}

/** The simulated API server, in a process of its own. Its objects would otherwise lengthen the controller's collections. */
import * as kinds from '../../src/api/resources.js';
import { LargeSetServer } from '../../test/support/large-set-server.js';

const PAGE = 500;
const STORED = [kinds.APPLICATION_SETS, kinds.ROLLOUTS, kinds.APPLICATIONS, kinds.CONTROLLER_REVISIONS, kinds.SECRETS];
const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

let fleet: LargeSetServer;
let stopEngine: () => void;
let largest = 0;
const lists = new Map<number, unknown[]>();
const watches = new Map<number, () => void>();

const calls = {
  start(size, repoURL, options, sample) {
    fleet = new LargeSetServer(size, repoURL, options);
    stopEngine = fleet.imitateEngine(sample);
    fleet.server.observers.push(({ after }) => (largest = Math.max(largest, after ? bytesOf(after) : 0)));
  },
  stopEngine() {
    stopEngine();
    const stored = STORED.flatMap((kind) => fleet.server.all(kind)).reduce((sum, object) => sum + bytesOf(object), 0);
    return { largest, stored };
  },
  request: (verb, ...args) => fleet.api[verb](...args),
  list(id, resource, scope) {
    const { items, resourceVersion } = fleet.server.list(resource, scope);
    lists.set(id, items);
    return resourceVersion;
  },
  page: (id) => lists.get(id).splice(0, PAGE),
  watch(id, resource, scope) {
    watches.set(
      id,
      fleet.server.watch(resource, scope, (event) => process.send({ id, event })),
    );
  },
  unwatch: (id) => watches.get(id)?.(),
};

process.on('message', async ({ id, call, args }) => {
  try {
    process.send({ id, result: await calls[call](...args.map((one) => one ?? undefined)) });
  } catch ({ status, reason, message }) {
    process.send({ id, error: [status, reason, message] });
  }
});

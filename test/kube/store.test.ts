import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keyOf } from '../../src/api/object.js';
import { Store } from '../../src/kube/store.js';

const KEY = 'ns/a';

/** One name on a server, and a Store that hears of it through requests whose every stage can be delayed. */
function race(moves: [move: string, pick: number][]) {
  /** The state at each resource version. */
  const history = [undefined];
  const requests = [];
  const shown = [];
  const store = new Store((changes) => shown.push(...changes.map(([, , after]) => after)));
  store.position = '0';
  let listing = false;

  const write = () => {
    const [resourceVersion, uid] = [String(history.length), history.at(-1)?.metadata.uid];
    history.push({ metadata: { namespace: 'ns', name: 'a', resourceVersion, uid: uid ?? `uid-${resourceVersion}` } });
    return history.at(-1);
  };
  const remove = () => history.at(-1) && history.push(undefined);
  const deliver = () => {
    const version = Number(store.position) + 1;
    if (listing || version >= history.length) return false;
    const { metadata } = history[version] ?? history[version - 1];
    if (history[version]) store.watched('MODIFIED', history[version]);
    else store.watched('DELETED', { metadata: { ...metadata, resourceVersion: String(version) } });
    return true;
  };
  function* request(kind: string) {
    const [flight, known] = [store.begin(kind === 'list' ? undefined : KEY), store.objects.get(KEY)];
    listing ||= kind === 'list';
    yield;
    if (kind === 'write') write();
    if (kind === 'delete' && known && known.metadata.uid === history.at(-1)?.metadata.uid) remove();
    const [answer, version] = [history.at(-1), String(history.length - 1)];
    yield;
    if (kind === 'list') {
      shown.push(
        ...store.replace(new Map(answer ? [[keyOf(answer), answer]] : []), version, flight).map(([, , after]) => after),
      );
      listing = false;
    } else if (answer && kind !== 'delete') store.answered(answer, flight);
    else if (known) store.gone(known);
    flight.end();
  }
  const advance = (index: number) => requests[index]?.next().done && requests.splice(index, 1);

  for (const [move, pick] of moves) {
    if (move === 'other writes') write();
    else if (move === 'other deletes') remove();
    else if (move === 'event') deliver();
    else if (move === 'advance') advance(pick % requests.length);
    else if (move !== 'list' || !listing) advance(requests.push(request(move)) - 1);
  }
  while (requests.length > 0) advance(0);
  while (deliver());
  return { history, shown, final: store.objects.get(KEY) };
}

test('in any order of lists, events and replies, an object only moves forward and ends as the server has it', () => {
  const own = ['write', 'delete', 'read', 'list'];
  const move = fc.constantFrom('other writes', 'other deletes', 'event', 'event', ...own, ...Array(6).fill('advance'));
  const property = fc.property(fc.array(fc.tuple(move, fc.nat(5)), { maxLength: 60, size: 'max' }), (moves) => {
    const { history, shown, final } = race(moves);
    expect(final).toBe(history.at(-1));
    let reached = 0;
    for (const state of shown) {
      reached = history.indexOf(state, reached + 1);
      if (reached === -1) throw new Error(`went back to ${JSON.stringify(state)}`);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 10_000 });
});

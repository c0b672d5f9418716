import { useEffect, useState } from 'preact/hooks';
import type { ApplicationRow, Changes, Named, RolloutRow, Rows, Update } from '../protocol.js';
import { authorization } from './client.js';

const RETRY_AFTER = 1000;
/** Three missed heartbeats: a tunnel can die without closing. */
const SILENCE = 30_000;

export type Link = 'connecting' | 'live' | 'lost' | 'locked';

export type Fleet = { [Table in keyof Rows]: ReadonlyMap<string, Rows[Table]> } & {
  link: Link;
  loaded: boolean;
  problems: string[];
  outage?: string;
};

const EMPTY: Fleet = {
  sets: new Map(),
  rollouts: new Map(),
  applications: new Map(),
  link: 'connecting',
  loaded: false,
  problems: [],
};

export const keyOf = ({ namespace, name }: Named): string => `${namespace}/${name}`;

export function rolloutOf(fleet: Fleet, set: Named, number: number | undefined): RolloutRow | undefined {
  return rolloutsOf(fleet, set).find((rollout) => rollout.number === number);
}

/** The applications of a set, or of the lane that stands in its place. */
export function rowsOf(
  { applications }: Pick<Fleet, 'applications'>,
  { namespace, name, lane }: Named & { lane?: string },
): ApplicationRow[] {
  return [...applications.values()].filter(
    (row) => row.set === name && row.namespace === namespace && (lane === undefined || row.lane === lane),
  );
}

const bySet = new WeakMap<Fleet['rollouts'], Map<string, RolloutRow[]>>();

/** Newest first. */
export function rolloutsOf({ rollouts }: Fleet, set: Named): RolloutRow[] {
  const groups =
    bySet.get(rollouts) ??
    Map.groupBy(
      [...rollouts.values()].sort((a, b) => b.number - a.number),
      ({ namespace, set: name }) => keyOf({ namespace, name }),
    );
  bySet.set(rollouts, groups);
  return groups.get(keyOf(set)) ?? [];
}

/** A table with no changes keeps its identity, so nothing that is derived from it is made again. */
function changed<Row>(rows: ReadonlyMap<string, Row>, changes: Changes<Row>): ReadonlyMap<string, Row> {
  if (changes.length === 0) return rows;
  const next = new Map(rows);
  for (const [key, row] of changes) {
    if (row) next.set(key, row);
    else next.delete(key);
  }
  return next;
}

function updated(fleet: Fleet, update: Update): Fleet {
  return {
    sets: changed(fleet.sets, update.sets),
    rollouts: changed(fleet.rollouts, update.rollouts),
    applications: changed(fleet.applications, update.applications),
    problems: update.problems,
    outage: update.outage,
    link: 'live',
    loaded: true,
  };
}

/** Reads server-sent events until they end. EventSource would do, but it cannot send the key in a header. */
async function listen(signal: AbortSignal, show: (fleet: Fleet) => void): Promise<Link> {
  const response = await fetch('/api/events', { headers: authorization(), signal });
  if (!response.ok || !response.body) return response.status === 401 ? 'locked' : 'lost';
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [fleet, unfinished] = [EMPTY, ''];
  for (;;) {
    const watchdog = setTimeout(() => void reader.cancel(), SILENCE);
    const { value } = await reader.read().finally(() => clearTimeout(watchdog));
    if (value === undefined) return 'lost';
    const [first = '', ...rest] = value.split('\n');
    const lines = [unfinished + first, ...rest];
    unfinished = lines.pop() ?? '';
    for (const line of lines.filter((one) => one.startsWith('data: '))) {
      fleet = updated(fleet, JSON.parse(line.slice('data: '.length)) as Update);
      show(fleet);
    }
  }
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const note = (): void => setVisible(!document.hidden);
    document.addEventListener('visibilitychange', note);
    return () => document.removeEventListener('visibilitychange', note);
  }, []);
  return visible;
}

/** The fleet, live. A hidden tab lets go of its stream, since a browser allows six connections to one server. */
export function useFleet(): Fleet {
  const [fleet, setFleet] = useState(EMPTY);
  const visible = useVisible();
  useEffect(() => {
    if (!visible) return undefined;
    const stopped = new AbortController();
    const follow = async (): Promise<void> => {
      while (!stopped.signal.aborted) {
        const link = await listen(stopped.signal, setFleet).catch((): Link => 'lost');
        if (!stopped.signal.aborted) setFleet((last) => ({ ...last, link }));
        await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER));
      }
    };
    void follow();
    return () => {
      stopped.abort();
      setFleet((last) => ({ ...last, link: 'connecting' }));
    };
  }, [visible]);
  return fleet;
}

import { useEffect, useRef, useState } from 'preact/hooks';
import type { Answer, CallName, Request } from '../calls.js';

const KEY = 'fleetstep.key';

/** Moves the key out of the address bar, so that what is there can be shared. */
export function adoptKey(): void {
  if (!location.hash.startsWith('#key=')) return;
  localStorage.setItem(KEY, location.hash.slice('#key='.length));
  history.replaceState(null, '', '#/');
}

export function authorization(): Record<string, string> {
  return { authorization: `Bearer ${encodeURIComponent(localStorage.getItem(KEY) ?? '')}` };
}

/** Rejects with a sentence for the person. */
export async function call<Name extends CallName>(name: Name, request: Request<Name>): Promise<Answer<Name>> {
  const response = await fetch(`/api/${name}`, {
    method: 'POST',
    headers: { ...authorization(), 'content-type': 'application/json' },
    body: JSON.stringify(request),
  }).catch(() => {
    throw new Error('"fleetstep ui" did not answer');
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Answer<Name>;
}

export interface Asked<T> {
  answer?: T;
  error?: string;
  /** Something has changed since this answer, and the next is on its way. */
  stale?: boolean;
}

/** Asks again whenever `version` or `turn` changes. The last answer stays up meanwhile, and a late one never replaces a newer. */
export function useCall<Name extends CallName>(
  name: Name,
  request: Request<Name>,
  { version, turn: round }: { version?: unknown; turn?: number } = {},
): Asked<Answer<Name>> {
  const subject = JSON.stringify(request);
  const [state, setState] = useState<Asked<Answer<Name>> & { subject?: string; version?: unknown }>({});
  const turns = useRef({ asked: 0, shown: 0 }).current;
  useEffect(() => {
    const turn = (turns.asked += 1);
    const show = (asked: Asked<Answer<Name>>): void => {
      if (turn < turns.shown) return;
      turns.shown = turn;
      setState({ ...asked, subject, version });
    };
    call(name, request).then(
      (answer) => show({ answer }),
      (error: Error) => show({ error: error.message }),
    );
  }, [name, subject, version, round]);
  return state.subject === subject ? { ...state, stale: state.version !== version } : {};
}

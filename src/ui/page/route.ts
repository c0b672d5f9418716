import { useEffect, useState } from 'preact/hooks';
import type { Named } from '../protocol.js';
import { adoptKey } from './client.js';

/** Everything that a link must carry to show someone else the same thing. */
export interface Route {
  /** `/`, `/applications`, `/versions` or `/sets/NAMESPACE/NAME`. */
  path: string;
  tab?: string;
  /** The open application, as `namespace/name`. */
  application?: string;
  q?: string;
  state?: string;
  step?: string;
  /** The lane that a set's page shows. `-` is the default lane, since an empty value is left out of a link. */
  lane?: string;
  density?: string;
  /** The columns of the table of versions: `clusters`, or else steps. */
  by?: string;
}

const NAVIGATED = 'navigated';

export const setPath = ({ namespace, name }: Named): string => `/sets/${namespace}/${name}`;

export function hrefOf({ path, ...rest }: Route): string {
  const query = new URLSearchParams(Object.entries(rest).filter(([, value]) => value));
  return `#${path}${query.size > 0 ? `?${query.toString().replaceAll('%2F', '/')}` : ''}`;
}

function currentRoute(): Route {
  adoptKey();
  const [path, query] = location.hash.slice(1).split('?');
  return { ...Object.fromEntries(new URLSearchParams(query)), path: path || '/' };
}

export function go(route: Route): void {
  history.pushState(null, '', hrefOf(route));
  dispatchEvent(new Event(NAVIGATED));
}

export function openApplication(application: string | undefined): void {
  go({ ...currentRoute(), application });
}

/** Changes the present route without a new entry in the browser's history. */
export function refine(change: Partial<Route>): void {
  history.replaceState(null, '', hrefOf({ ...currentRoute(), ...change }));
  dispatchEvent(new Event(NAVIGATED));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const stopped = new AbortController();
    for (const type of ['hashchange', NAVIGATED]) addEventListener(type, () => setRoute(currentRoute()), stopped);
    return () => stopped.abort();
  }, []);
  return route;
}

import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { useCall } from './client.js';
import { Dialog } from './dialog.js';
import { SHORTCUTS, useKeys } from './keys.js';
import type { Fleet } from './live.js';
import { Icon, type Tone } from './marks.js';
import { go, type Route } from './route.js';

const THEME = 'fleetstep.theme';

export function restoreTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? '';
}

/** Switching back to the system's theme follows the system again. */
function switchTheme(): void {
  const opposite = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
  localStorage.setItem(THEME, localStorage.getItem(THEME) === opposite ? '' : opposite);
  restoreTheme();
}

function linkOf({ link, problems, outage }: Fleet): [Tone, string] {
  if (link === 'connecting') return ['idle', 'Connecting'];
  if (link !== 'live') return ['bad', 'Disconnected'];
  if (outage) return ['bad', 'No controller'];
  return problems.length > 0 ? ['person', 'Incomplete'] : ['good', 'Live'];
}

function Shortcuts({ close }: { close: () => void }): JSX.Element {
  return (
    <Dialog title="Keys" close={close}>
      <dl class="fields">
        {SHORTCUTS.flatMap(([keys, effect]) => [
          <dt>
            {keys.split(' ').map((key) => (
              <kbd>{key}</kbd>
            ))}
          </dt>,
          <dd>{effect}</dd>,
        ])}
      </dl>
      <div class="buttons">
        <button onClick={close}>Close</button>
      </div>
    </Dialog>
  );
}

/** Always says which cluster this is and who is acting on it. */
export function Masthead({ fleet, route }: { fleet: Fleet; route: Route }): JSX.Element {
  const { answer: session } = useCall('session', {}, { version: fleet.link });
  const [helping, setHelping] = useState(false);
  useKeys({ f: () => go({ path: '/' }), t: switchTheme, '?': () => setHelping(true) });
  const [tone, word] = linkOf(fleet);
  return (
    <header class="masthead">
      <a class="brand" href="#/">
        <img src="/icon.svg" alt="" /> Fleetstep
      </a>
      <nav class="tabs" aria-label="Pages">
        <a href="#/" aria-current={route.path === '/' || route.path.startsWith('/sets/')}>
          Sets
        </a>
        <a href="#/applications" aria-current={route.path === '/applications'}>
          All applications
        </a>
        <a href="#/versions" aria-current={route.path === '/versions'}>
          Versions
        </a>
      </nav>
      <span class="session quiet">
        {session && [session.user, session.server, session.namespace ?? 'all namespaces'].filter(Boolean).join(' · ')}
      </span>
      <span class={`badge ${tone}`}>
        <Icon tone={tone} />
        {word}
      </span>
      <button onClick={switchTheme}>Theme</button>
      <button onClick={() => setHelping(true)}>Keys</button>
      {helping && <Shortcuts close={() => setHelping(false)} />}
    </header>
  );
}

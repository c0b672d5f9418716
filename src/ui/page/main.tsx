import { render, type JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { ApplicationPanel } from './application-panel.js';
import { Applications } from './applications.js';
import { FleetPage } from './fleet-page.js';
import { useFleet, type Fleet, type Link } from './live.js';
import { Failure } from './marks.js';
import { Masthead, restoreTheme } from './masthead.js';
import { useRoute, type Route } from './route.js';
import { SetPage } from './set-page.js';
import { Versions } from './versions.js';

const TOLD_FOR = 10_000;

const OUTAGES: Partial<Record<Link, string>> = {
  lost: '"fleetstep ui" does not answer, so this page is out of date. It reconnects by itself.',
  locked: 'Open the address that "fleetstep ui" printed, in another tab. This one then carries on by itself.',
};

interface Props {
  fleet: Fleet;
  route: Route;
  tell: (sentence: string) => void;
}

function AllApplications({ fleet, route }: Props): JSX.Element {
  const rows = useMemo(() => [...fleet.applications.values()], [fleet.applications]);
  return (
    <>
      <div class="title">
        <h1>All applications</h1>
      </div>
      <Applications rows={rows} route={route} by="set" order={[]} />
    </>
  );
}

function AllVersions({ fleet, route }: Props): JSX.Element {
  const rows = useMemo(() => [...fleet.applications.values()], [fleet.applications]);
  const steps = [...fleet.sets.values()].map((set) => set.steps?.map(({ name }) => name) ?? []);
  return (
    <>
      <div class="title">
        <h1>Versions</h1>
      </div>
      <Versions rows={rows} route={route} steps={steps} />
    </>
  );
}

function Page(props: Props): JSX.Element {
  const { fleet, route } = props;
  const key = route.path.replace(/^\/sets\//, '');
  const set = fleet.sets.get(key);
  useEffect(() => {
    document.title = set ? `${set.name}: ${set.verdict.state} · Fleetstep` : 'Fleetstep';
  }, [set]);
  if (set) return <SetPage key={key} {...props} set={set} />;
  if (route.path === '/') return <FleetPage fleet={fleet} route={route} />;
  if (route.path === '/applications') return <AllApplications {...props} />;
  if (route.path === '/versions') return <AllVersions {...props} />;
  return (
    <p class="card empty">
      There is no set {key} here. Check the cluster and namespace above, or see <a href="#/">the fleet</a>.
    </p>
  );
}

function Dashboard(): JSX.Element {
  const route = useRoute();
  const fleet = useFleet();
  const [told, tell] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => tell(''), TOLD_FOR);
    return () => clearTimeout(timer);
  }, [told]);
  const outage = OUTAGES[fleet.link] ?? (fleet.outage && `${fleet.outage.replace(/^t/, 'T')}.`);
  return (
    <>
      <Masthead fleet={fleet} route={route} />
      <div class="alerts">
        {[...(outage ? [outage] : []), ...(fleet.link === 'live' ? fleet.problems : [])].map((message) => (
          <Failure key={message} message={message} />
        ))}
      </div>
      <div class={outage ? 'columns stale' : 'columns'}>
        <main>{fleet.loaded && <Page fleet={fleet} route={route} tell={tell} />}</main>
        {fleet.loaded && route.application && (
          <ApplicationPanel
            key={route.application}
            fleet={fleet}
            row={fleet.applications.get(route.application)}
            route={route}
          />
        )}
      </div>
      <output class="told">{told}</output>
    </>
  );
}

restoreTheme();
render(<Dashboard />, document.body);

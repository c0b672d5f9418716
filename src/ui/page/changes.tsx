import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { affectedBy, isDiffSection, SECTION_NAMES, SECTIONS, type Section } from '../../api/change-sections.js';
import type { ChangedCommit, Changes, SharedChange } from '../../api/changes.js';
import { shortRevisions } from '../../api/revisions.js';
import type { StepChanges } from '../../commands/changes.js';
import type { ChangesAnswer, Named } from '../protocol.js';
import { useCall, type Asked } from './client.js';
import { rolloutsOf, rowsOf, type Fleet } from './live.js';
import { Failure, Icon, plural } from './marks.js';
import { ObjectDiff } from './object-diff.js';

/** What a step would receive, as `fleetstep changes` prints it. */

const ASK_AGAIN = { awaited: 1000, known: 30_000 };
const OPEN_DIFFS = 20;
const TONES: Partial<Record<Section, string>> = { gaps: 'notice person', deleted: 'notice bad' };

export interface Question extends Named {
  lane?: string;
  step: string;
  rollout?: number;
}

/** Asks again whenever something changes that the answer rests on, and keeps asking until the controller has one. */
export function useChanges(fleet: Fleet, question: Question): Asked<ChangesAnswer | null> {
  const applications = useMemo(
    () =>
      rowsOf(fleet, question)
        .filter((row) => row.leaving || row.step === question.step)
        .map((row) => [row.name, row.state, row.revisions, row.awaited].join())
        .join(),
    [fleet.applications],
  );
  const rollouts = rolloutsOf(fleet, question).map(({ number, status }) =>
    [number, status?.steps.map(({ phase }) => phase)].join(),
  );
  const basis = `${applications} ${rollouts.join()}`;
  const [turn, setTurn] = useState(0);
  const asked = useCall('changes', question, { version: basis, turn });
  const isAwaited = asked.error !== undefined || (asked.answer?.expected && !asked.answer.described);
  useEffect(() => {
    const timer = setTimeout(() => setTurn(turn + 1), isAwaited ? ASK_AGAIN.awaited : ASK_AGAIN.known);
    return () => clearTimeout(timer);
  }, [asked.answer, asked.error]);
  return asked;
}

function Entries({ section, entries }: { section: Section; entries: SharedChange[] }): JSX.Element {
  return (
    <section aria-label={SECTIONS[section]} class={TONES[section]}>
      <h3>{SECTIONS[section]}</h3>
      {isDiffSection(section) ? (
        entries.map((one, index) => <ObjectDiff text={one.text} note={affectedBy(one)} open={index < OPEN_DIFFS} />)
      ) : (
        <ul>
          {entries.map((one) => (
            <li>
              <code>
                <bdi>{one.text}</bdi>
              </code>{' '}
              <span class="quiet">{affectedBy(one)}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

function Commit({ commit: { revision, subject, author, link, withdrawn } }: { commit: ChangedCommit }): JSX.Element {
  const short = <code>{shortRevisions([revision])}</code>;
  return (
    <li>
      {link ? (
        <a href={link} target="_blank" rel="noreferrer">
          {short}
        </a>
      ) : (
        short
      )}{' '}
      <bdi>{subject}</bdi> <bdi class="quiet">{author}</bdi>
      {withdrawn && <b class="bad mark"> is taken back</b>}
    </li>
  );
}

function ChangedApplications({ applications }: Pick<Changes, 'applications'>): JSX.Element {
  return (
    <section aria-label="Applications">
      <h3>Applications</h3>
      <ul>
        {applications.map(({ name, action, from, to }) => (
          <li>
            {name} <b class={action === 'delete' ? 'bad mark' : ''}>is {action}d</b>{' '}
            <code class="quiet">{[from, to].map(shortRevisions).filter(Boolean).join(' → ')}</code>
          </li>
        ))}
      </ul>
    </section>
  );
}

const Caution = ({ text }: { text: string }): JSX.Element => (
  <p class="notice person">
    <Icon tone="person" />
    <bdi>{text}</bdi>
  </p>
);

function missingFrom({ described, expected, taken }: StepChanges): string | undefined {
  if (described) return undefined;
  if (expected)
    return 'Incomplete: the controller has not worked out the commits, images and manifests for the present state yet.';
  return taken
    ? 'The controller has not stored what this changes.'
    : 'Incomplete: so many newer rollouts wait that the controller has not worked this one out.';
}

export function ChangeLists({ found }: { found: StepChanges }): JSX.Element {
  const { commits, applications, sections, cut } = found.changes;
  const cautions = [
    missingFrom(found),
    ...cut.map((text) => `Incomplete, since it is too large. ${text}.`),
    ...found.remarks.map((text) => `Note: ${text}.`),
  ];
  const entries = (section: Section): JSX.Element | undefined =>
    sections[section] && <Entries section={section} entries={sections[section]} />;
  const [diffs, lists] = [SECTION_NAMES.filter(isDiffSection), SECTION_NAMES.filter((one) => !isDiffSection(one))];
  return (
    <>
      {cautions.map((text) => text && <Caution text={text} />)}
      {lists.map(entries)}
      {commits.length > 0 && (
        <section aria-label="Commits">
          <h3>{plural(commits.length, 'commit')}</h3>
          <ul>
            {commits.map((commit) => (
              <Commit commit={commit} />
            ))}
          </ul>
        </section>
      )}
      {applications.length > 0 && <ChangedApplications applications={applications} />}
      {diffs.map(entries)}
    </>
  );
}

/** One application's share. An entry that names only some of its applications may be about this one, so it stays. */
function narrowedTo(name: string, found: ChangesAnswer): ChangesAnswer {
  const { applications, sections } = found.changes;
  const isAbout = (one: SharedChange): boolean =>
    one.applications.includes(name) || one.count !== one.applications.length || one.count === 0;
  const own = SECTION_NAMES.map((section) => [section, sections[section]?.filter(isAbout) ?? []] as const);
  const changes = {
    ...found.changes,
    applications: applications.filter((one) => one.name === name),
    sections: Object.fromEntries(own.filter(([, { length }]) => length > 0)),
  };
  return { ...found, changes };
}

export function ChangesView({
  asked,
  application,
}: {
  asked: Asked<ChangesAnswer | null>;
  application?: string;
}): JSX.Element {
  const { answer, error, stale } = asked;
  if (error) return <Failure message={error} />;
  if (answer === undefined) return <p class="quiet">Reading what it changes…</p>;
  if (answer === null) return <p class="quiet">No rollout is on its way to its step.</p>;
  const { rollout, step, taken, described, effect } = answer;
  return (
    <div class={stale ? 'changes stale' : 'changes'} aria-label="Changes" aria-busy={stale}>
      <p>
        {taken
          ? `Step ${step} has already taken rollout ${rollout}.`
          : `Rollout ${rollout} is on its way to step ${step}.`}{' '}
        {(described || !taken) && <b>It {effect}.</b>}
      </p>
      <ChangeLists found={application === undefined ? answer : narrowedTo(application, answer)} />
    </div>
  );
}

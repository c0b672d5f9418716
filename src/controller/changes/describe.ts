/** Works out what a step would receive. What cannot be rendered in time is named as a gap, and never left out. */
import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { StoredChanges } from '../../api/changes.js';
import { sourcesOf } from '../../api/source.js';
import { pause, settlesWithin } from '../../kube/clock.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { clip, messageOf } from '../../lib/json.js';
import { formatDuration } from '../../lib/time.js';
import {
  leftoversOf,
  outlineChanges,
  releaseAfter,
  type AffectedApplication,
  type Release,
} from '../../rollout/changes/subjects.js';
import { EMPTY_RENDER } from '../../sync/automation.js';
import {
  chartEntries,
  compareRenders,
  describeDeletion,
  specEntries,
  type ChangeEntry,
  type ChartName,
  type Side,
} from '../../sync/changes/compare-renders.js';
import { refFrom } from '../../sync/identity.js';
import type { Context } from '../context.js';
import { isTenant, projectRefusal } from '../tenancy.js';
import {
  rangesOfGenerators,
  rangesOfSources,
  readCommits,
  type CommitLog,
  type CommitRange,
  type PinsOf,
} from './commits.js';
import { Findings } from './findings.js';
import { Renders } from './renders.js';

/** Few, since syncs wait for the same tools. */
const PARALLEL_RENDERS = 2;
const TIME_LIMIT = 120_000;

export interface Question {
  set: ApplicationSet;
  subjects: AffectedApplication[];
  plan: PinsOf;
  released: PinsOf | undefined;
}

interface Compared {
  application: GeneratedApplication;
  entries: ChangeEntry[];
  /** The objects that it declares afterwards, by `placeOf`. */
  declares: string[];
  /** Another try may get further. */
  provisional?: boolean;
}

const gap = (text: string): ChangeEntry => ({ section: 'gaps', text });

const placeOf = ({ settings }: Context, { spec }: GeneratedApplication, id: string): string =>
  `${settings.clusters().identify(spec.destination)} ${id}`;

const applicationOf = ({ metadata, target, live }: AffectedApplication): GeneratedApplication => ({
  metadata,
  spec: (target ?? (live as Application)).spec,
});

/** A chart's repository tells its version even if it cannot be rendered. */
function chartsInSpec({ before: [running], target }: AffectedApplication): ChangeEntry[] {
  const named = (release?: Release): ChartName[] =>
    sourcesOf(release?.spec ?? {}).flatMap(({ chart }, index) =>
      chart ? { name: chart, version: release?.revisions[index] ?? '' } : [],
    );
  return target ? chartEntries(named(running), named(target)) : [];
}

async function compareSubject(
  context: Context,
  renders: Renders,
  set: ApplicationSet,
  subject: AffectedApplication,
): Promise<Compared> {
  const { metadata, live, before, target } = subject;
  const { engine } = context;
  const application = applicationOf(subject);
  const sides = await mapLimit(before, 1, (release) => renders.of(subject, release));
  if (!target)
    return {
      application,
      entries: sides.flatMap((side) => describeDeletion(engine, live as Application, side)),
      declares: [],
    };
  const after = await renders.of(subject, releaseAfter(set, subject, target));
  const pair = { engine, name: metadata.name, after, leftovers: leftoversOf(live).map(refFrom) };
  const entries = (sides.length > 0 ? sides : [undefined]).flatMap((side) => compareRenders({ ...pair, before: side }));
  const fault = after.syncObjects.problems[0] ?? (isRefusedAsEmpty(sides, after) ? EMPTY_RENDER : undefined);
  return {
    application,
    entries: fault === undefined ? entries : [gap(`its sync will fail: ${fault}`)],
    declares: [...after.syncObjects.declared].flatMap((id) =>
      sides[0]?.syncObjects.declared.has(id) ? [] : placeOf(context, application, id),
    ),
  };
}

function isRefusedAsEmpty(before: Side[], { spec, syncObjects }: Side): boolean {
  const had = before.some((side) => side.syncObjects.objects.length > 0);
  return had && syncObjects.objects.length === 0 && !spec.syncPolicy?.automated?.allowEmpty;
}

function notCompared(subject: AffectedApplication, cause: string): Compared {
  const entries = [gap(`its manifests are not compared: ${clip(cause, 400)}`), ...chartsInSpec(subject)];
  const { metadata, before, target } = subject;
  if (before[0] && target) entries.push(...specEntries(metadata.name, before[0].spec, target.spec, undefined));
  return { application: applicationOf(subject), entries, declares: [], provisional: true };
}

/** The built-in engine leaves an object to the application that declares it next. */
function gather(context: Context, compared: Compared[]): Findings {
  const findings = new Findings();
  const heirs = new Map(
    compared.flatMap(({ application, declares }) =>
      declares.map((place) => [place, application.metadata.name] as const),
    ),
  );
  for (const { application, entries } of compared) {
    for (const entry of entries) {
      const heir =
        entry.leaves && context.engine === 'builtin' && heirs.get(placeOf(context, application, entry.leaves));
      if (!heir) findings.add(application, entry);
      else if (entry.section === 'deleted')
        findings.add(application, { section: 'kept', text: `${entry.text} (application ${heir} takes it over)` });
    }
  }
  return findings;
}

/** A tenant can write Rollouts too, so no repository is read on a plan's word alone. */
function rangesOf(context: Context, { set, subjects, plan, released }: Question): CommitRange[] {
  const { namespace = '' } = set.metadata;
  const { project = '' } = set.spec.template.spec;
  const ofGenerators = rangesOfGenerators(project.includes('{{') ? '' : project, plan, released);
  return [...rangesOfSources(subjects, plan, released), ...(subjects.length > 0 ? ofGenerators : [])].filter(
    (range) =>
      !isTenant(context, namespace) ||
      !projectRefusal(context, namespace, range.project || 'default', range.source.repoURL),
  );
}

export async function describeChanges(
  context: Context,
  question: Question,
): Promise<Pick<StoredChanges, 'changes' | 'provisional'>> {
  const { set, subjects } = question;
  const renders = new Renders(context, set.metadata.namespace ?? '');
  const done = new Map<AffectedApplication, Compared>();
  let log: CommitLog = {
    commits: [],
    cut: [],
    failures: [{ source: 'a repository', error: new Error('it did not answer in time') }],
  };
  let late = false;
  const comparing = mapLimit(subjects, PARALLEL_RENDERS, async (subject) => {
    if (late) return;
    const failed = (error: unknown): Compared => notCompared(subject, messageOf(error));
    done.set(subject, await compareSubject(context, renders, set, subject).catch(failed));
    // Renders that are cached never leave the microtask queue.
    await pause(context.clock, 0);
  });
  const logging = readCommits(context.sources, rangesOf(context, question)).then((found) => (log = found));
  const working = Promise.all([comparing.finally(() => renders.close()), logging]);
  late = !(await settlesWithin(context.clock, TIME_LIMIT, working));

  const overtime = `there was no time for them in ${formatDuration(TIME_LIMIT)}`;
  const compared = subjects.map((subject) => done.get(subject) ?? notCompared(subject, overtime));
  const findings = gather(context, compared);
  for (const { source, error } of log.failures)
    findings.note('gaps', `the commits of ${source} are not listed: ${clip(messageOf(error), 400)}`);
  return {
    changes: { ...outlineChanges(subjects), commits: log.commits, sections: findings.sections(), cut: log.cut },
    provisional: log.failures.length > 0 || compared.some(({ provisional }) => provisional),
  };
}

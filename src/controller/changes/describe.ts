/** Works out what a step would receive. What cannot be rendered in time is named as a gap, and never left out. */
import type { GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { StoredChanges } from '../../api/changes.js';
import { settlesWithin } from '../../kube/clock.js';
import { giveWay } from '../../lib/concurrency/turns.js';
import { clip, messageOf } from '../../lib/json.js';
import { formatDuration } from '../../lib/time.js';
import { outlineChanges, type AffectedApplication } from '../../rollout/changes/subjects.js';
import type { ChangeEntry } from '../../sync/changes/compare-renders.js';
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
import { compareApplication, notCompared, placeOf, type ComparedApplication } from './compare-application.js';
import { Findings } from './findings.js';
import { Renders } from './renders.js';

/** Few, since syncs wait for the same tools. */
const PARALLEL_RENDERS = 2;
const TIME_LIMIT = 120_000;

const UNANSWERED: CommitLog = {
  commits: [],
  cut: [],
  failures: [{ source: 'a repository', error: new Error('it did not answer in time') }],
};

export interface Question {
  set: ApplicationSet;
  subjects: AffectedApplication[];
  plan: PinsOf;
  released: PinsOf | undefined;
}

/** A tenant can write Rollouts too, so no repository is read on a plan's word alone. */
async function rangesOf(context: Context, { set, subjects, plan, released }: Question): Promise<CommitRange[]> {
  const { namespace = '' } = set.metadata;
  const { project = '' } = set.spec.template.spec;
  const ofGenerators = rangesOfGenerators(project.includes('{{') ? '' : project, plan, released);
  return [...(await rangesOfSources(subjects, plan, released)), ...(subjects.length > 0 ? ofGenerators : [])].filter(
    (range) =>
      !isTenant(context, namespace) ||
      !projectRefusal(context, namespace, range.project || 'default', range.source.repoURL),
  );
}

/** Takes in one application after another, and keeps of each only what the answer needs. */
class Gathering {
  readonly findings = new Findings();
  provisional = false;
  /** By `placeOf` an object: the application that begins to declare it. */
  readonly #heirs = new Map<string, string>();
  readonly #leaving: { application: GeneratedApplication; entry: ChangeEntry; place: string }[] = [];

  constructor(private readonly context: Context) {}

  add({ application, entries, declares, provisional = false }: ComparedApplication): void {
    this.provisional ||= provisional;
    for (const place of declares) this.#heirs.set(place, application.metadata.name);
    for (const entry of entries) {
      if (entry.leaves === undefined) this.findings.add(application, entry);
      else this.#leaving.push({ application, entry, place: placeOf(this.context, application, entry.leaves) });
    }
  }

  /** The built-in engine leaves an object to the application that declares it next. */
  end(): Findings {
    for (const { application, entry, place } of this.#leaving) {
      const heir = this.context.engine === 'builtin' ? this.#heirs.get(place) : undefined;
      if (heir === undefined) this.findings.add(application, entry);
      else if (entry.section === 'deleted' || entry.section === 'kept')
        this.findings.add(application, { section: 'kept', text: `${entry.text} (application ${heir} takes it over)` });
    }
    return this.findings;
  }
}

/** In the order of their names, so that the same question gets the same answer. */
async function compareAll(context: Context, { set, subjects }: Question, deadline: number): Promise<Gathering> {
  const { clock } = context;
  const [renders, gathering] = [new Renders(context, set.metadata.namespace ?? ''), new Gathering(context)];
  const overtime = `there was no time for them in ${formatDuration(TIME_LIMIT)}`;
  const compare = async (subject: AffectedApplication): Promise<ComparedApplication> => {
    const comparing = clock.now() < deadline && compareApplication(context, renders, set, subject);
    if (!comparing || !(await settlesWithin(clock, deadline - clock.now(), comparing)))
      return notCompared(subject, overtime);
    return comparing.catch((error: unknown) => notCompared(subject, messageOf(error)));
  };
  for (let first = 0; first < subjects.length; first += PARALLEL_RENDERS) {
    for (const compared of await Promise.all(subjects.slice(first, first + PARALLEL_RENDERS).map(compare)))
      gathering.add(compared);
    // Renders that are cached never leave the microtask queue.
    await giveWay();
  }
  void renders.close();
  return gathering;
}

export async function describeChanges(
  context: Context,
  question: Question,
): Promise<Pick<StoredChanges, 'changes' | 'provisional'>> {
  const { clock, sources } = context;
  const logging = readCommits(sources, await rangesOf(context, question));
  const [isLogged, gathering] = await Promise.all([
    settlesWithin(clock, TIME_LIMIT, logging),
    compareAll(context, question, clock.now() + TIME_LIMIT),
  ]);
  const { commits, cut, failures } = isLogged ? await logging : UNANSWERED;
  const findings = gathering.end();
  for (const { source, error } of failures)
    findings.note('gaps', `the commits of ${source} are not listed: ${clip(messageOf(error), 400)}`);
  return {
    changes: {
      ...outlineChanges(question.subjects),
      commits,
      sections: findings.sections(),
      cut: [...cut, ...findings.cut()],
    },
    provisional: failures.length > 0 || gathering.provisional,
  };
}

/** Renders one application before and after, and lists what differs. */
import type { Application, GeneratedApplication } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { sourcesOf } from '../../api/source.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { clip } from '../../lib/json.js';
import { leftoversOf, releaseAfter, type AffectedApplication, type Release } from '../../rollout/changes/subjects.js';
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
import type { Renders } from './renders.js';

export interface ComparedApplication {
  application: GeneratedApplication;
  entries: ChangeEntry[];
  /** The objects that it declares afterwards, by `placeOf`. */
  declares: string[];
  /** Another try may get further. */
  provisional?: boolean;
}

const gap = (text: string): ChangeEntry => ({ section: 'gaps', text });

export const placeOf = ({ settings }: Context, { spec }: GeneratedApplication, id: string): string =>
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

export async function compareApplication(
  context: Context,
  renders: Renders,
  set: ApplicationSet,
  subject: AffectedApplication,
): Promise<ComparedApplication> {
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
  const clusterOf = ({ spec }: Side): string => context.settings.clusters().identify(spec.destination);
  const pair = { engine, name: metadata.name, after, leftovers: leftoversOf(live).map(refFrom) };
  const entries = (sides.length > 0 ? sides : [undefined]).flatMap((side) =>
    compareRenders({ ...pair, before: side, moved: side && clusterOf(side) !== clusterOf(after) }),
  );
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

export function notCompared(subject: AffectedApplication, cause: string): ComparedApplication {
  const entries = [gap(`its manifests are not compared: ${clip(cause, 400)}`), ...chartsInSpec(subject)];
  const { metadata, before, target } = subject;
  if (before[0] && target) entries.push(...specEntries(metadata.name, before[0].spec, target.spec, undefined));
  return { application: applicationOf(subject), entries, declares: [], provisional: true };
}

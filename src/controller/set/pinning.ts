import type { Application, GeneratedApplication } from '../../api/application.js';
import type { Plan, Target } from '../../api/plan.js';
import { comesAfter, type Pin } from '../../api/rollout.js';
import { sourcesOf, type Source } from '../../api/source.js';
import { ticketOf } from '../../api/ticket.js';
import type { Problem } from '../../generate/generation.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { forEachInTurns } from '../../lib/concurrency/turns.js';
import { clip, compareText, digestOf, messageOf } from '../../lib/json.js';
import {
  pinKey,
  refKey,
  UNPINNED,
  withoutCredentials,
  type Desired,
  type DesiredApplication,
} from '../../rollout/desired.js';
import type { Inputs, Resolved, Snapshot, Sources } from '../../source/sources.js';
import { untouchedTargets } from './untouched-targets.js';

const PARALLEL_LOOKUPS = 16;

/** The digest of a target: its spec, and all that rendering reads at these revisions. */
export async function digestAt(
  sources: Sources,
  application: GeneratedApplication,
  revisions: string[],
): Promise<Inputs> {
  const inputs = await sources.inputs(application, revisions);
  return { ...inputs, digest: digestOf([application.spec, inputs.digest]) };
}

function pinOf({ repoURL, chart, targetRevision }: Source, resolved: Resolved): Pin {
  const { revision, subject, committedAt, ancestors } = resolved;
  const ref = { repoURL: withoutCredentials(repoURL), chart, targetRevision: targetRevision || 'HEAD' };
  return { ...ref, revision, subject: subject && clip(subject, 120), committedAt, ancestors };
}

const inOrder = (pins: Map<string, Pin>): Pin[] =>
  [...pins].sort(([a], [b]) => compareText(a, b)).map(([, pin]) => pin);

/** A snapshot for generators, which tells afterwards which commits they have read. */
export function notingTrees(snapshot: Snapshot): Snapshot & { pins(): Pin[] | undefined } {
  const pins = new Map<string, Pin>();
  return {
    ...snapshot,
    async tree(repoURL, targetRevision, project) {
      const tree = await snapshot.tree(repoURL, targetRevision, project);
      pins.set(refKey({ repoURL, targetRevision }), pinOf({ repoURL, targetRevision }, tree.resolved));
      return tree;
    },
    pins: () => (pins.size > 0 ? inOrder(pins) : undefined),
  };
}

export interface Pinned {
  applications: DesiredApplication[];
  problems: Problem[];
  pins: Pin[];
  warnings: string[];
}

/** Gives each application its target. One whose sources cannot be read is a problem for itself alone. */
export async function pinAll(
  sources: Sources,
  snapshot: Snapshot,
  generated: GeneratedApplication[],
  before?: Desired,
): Promise<Pinned> {
  const pins = new Map<string, Pin>();
  const unpinned = new Set<string>();
  const resolve = async (source: Source, project: string): Promise<string> => {
    const resolved = await snapshot.resolve(source, project);
    const key = refKey(source);
    if (!pins.has(key)) pins.set(key, pinOf(source, resolved));
    return resolved.revision;
  };
  const known = await untouchedTargets(sources, resolve, generated, before);
  const pinned = await mapLimit(
    generated.filter(({ metadata }) => !known.has(metadata.name)),
    PARALLEL_LOOKUPS,
    async (application): Promise<DesiredApplication> => {
      const { spec } = application;
      try {
        if (spec.sourceHydrator) throw new Error('sourceHydrator is not supported in a RollingSync set');
        if (sourcesOf(spec).length === 0) throw new Error('it has no source');
        const revisions = await Promise.all(sourcesOf(spec).map((source) => resolve(source, spec.project)));
        const inputs = await digestAt(sources, application, revisions);
        for (const input of inputs.unpinned) unpinned.add(input);
        return {
          ...application,
          target: { spec, revisions, digest: inputs.digest, reads: inputs.reads },
          scope: inputs.scope,
        };
      } catch (error) {
        return { ...application, unreadable: messageOf(error) };
      }
    },
  );
  for (const one of pinned) known.set(one.metadata.name, one);
  return {
    applications: generated.map(({ metadata }) => known.get(metadata.name) as DesiredApplication),
    problems: pinned
      .filter(({ unreadable }) => unreadable !== undefined)
      .map(({ metadata: { name }, unreadable }): Problem => ({
        reason: 'ApplicationValidationError',
        message: `application ${name}: ${unreadable}`,
        application: { name },
      })),
    pins: inOrder(pins),
    warnings: [...unpinned].sort().map((input) => `${UNPINNED}: ${input}`),
  };
}

/** New commits on top of the last ones take no pin away. A look that finds no new commit still makes sure. */
export function isFastForward(before: Desired | undefined, pins: Pin[]): boolean {
  if (!before || before.lost.size + before.problems.length > 0 || before.pins.length !== pins.length) return false;
  const pairs = pins.map((pin, index) => [before.pins[index] as Pin, pin] as const);
  const moved = pairs.filter(([was, is]) => refKey(was) !== refKey(is) || was.revision !== is.revision);
  return moved.length > 0 && moved.every(([was, is]) => refKey(was) === refKey(is) && comesAfter(is, was.revision));
}

/**
 * The pins that a force-push has taken away, and a warning for each on a ticket that cannot move to an equal commit.
 * Those of plans count too: a later step, or an application that catches up, has yet to get them.
 */
export async function lostPins(
  snapshot: Snapshot,
  pinned: Pinned,
  liveOf: (name: string) => Application | undefined,
  plans: Plan[],
): Promise<{ lost: Set<string>; warnings: string[] }> {
  const inUse = new Map<string, { source: Source; revision: string; project: string; stranded?: string }>();
  await forEachInTurns(pinned.applications, ({ metadata, target }) => {
    if (!target) return;
    const note = ({ spec, revisions, digest }: Target): void =>
      sourcesOf(spec).forEach((source, index) => {
        const revision = revisions[index];
        if (revision === undefined || revision === target.revisions[index]) return;
        const use = inUse.get(pinKey(source, revision)) ?? { source, revision, project: spec.project };
        if (digest !== target.digest) use.stranded ??= metadata.name;
        inUse.set(pinKey(source, revision), use);
      });
    const live = liveOf(metadata.name);
    const ticket = live && ticketOf(live);
    if (live && ticket) note({ spec: live.spec, revisions: ticket.revisions, digest: ticket.digest });
    for (const { applications } of plans) {
      const planned = applications.get(metadata.name)?.target;
      if (planned?.digest === target.digest) note(planned);
    }
  });
  // A repository that does not answer has lost nothing that we know of.
  const held = await mapLimit([...inUse.values()], PARALLEL_LOOKUPS, ({ source, revision, project }) =>
    snapshot.holds(source, revision, project).catch(() => true),
  );
  const lost = [...inUse].filter((_, index) => !held[index]);
  return {
    lost: new Set(lost.map(([key]) => key)),
    warnings: lost.flatMap(([, { source, revision, stranded }]) =>
      stranded ? `${stranded} is pinned to ${revision}, which ${withoutCredentials(source.repoURL)} no longer has` : [],
    ),
  };
}

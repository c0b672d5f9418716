/** Allow and deny windows, for a step and for an AppProject alike. */
import { DAY, parseSchedule, spansOf, zoneNamed, type Span } from '../lib/cron.js';
import { matchesGlob } from '../lib/glob.js';
import { clip, messageOf } from '../lib/json.js';
import { memoized } from '../lib/memo.js';
import { parseDuration } from '../lib/time.js';
import type { ApplicationSpec } from './application-spec.js';
import type { ProjectSpec, SyncWindow } from './project.js';

export interface WindowState {
  open: boolean;
  /** When `open` next flips. Absent if it does not in the next four years. */
  until?: number;
  /** Why a window cannot be read. It keeps everything shut. */
  problem?: string;
}

export interface WindowOptions {
  /** A person asked for the sync. */
  manual?: boolean;
  /** When the sync began, if it has. */
  startedAt?: number;
}

/** Long enough to reach the next 29 February. */
const HORIZON = 1500 * DAY;
const MAX_DURATION = 3660 * DAY;
/** Bounds the search when windows that open and close by the minute cancel each other out. */
const MAX_EDGES = 100_000;
const REMEMBERED_ANSWERS = 8;

type Spans = (range: Span) => Iterator<Span, undefined>;

const compiled = memoized(1000, (key): Spans | string => {
  const [line, length, timeZone] = JSON.parse(key) as [string, string, string];
  const duration = parseDuration(length);
  if (!duration || duration > MAX_DURATION)
    return `duration "${length}" must be a span such as 30m or 8h, above zero and at most ten years`;
  let fault = `timeZone "${timeZone}" is not an IANA time zone such as Europe/Berlin`;
  try {
    const zone = zoneNamed(timeZone);
    fault = '';
    const schedule = parseSchedule(line);
    return (range) => spansOf(schedule, zone, duration, range);
  } catch (error) {
    return fault || `schedule "${clip(line, 128)}" is not valid: ${messageOf(error)}`;
  }
});

function compile({ kind = '', schedule = '', duration = '', timeZone }: SyncWindow): Spans | string {
  if (kind !== 'allow' && kind !== 'deny') return `kind "${kind}" must be allow or deny`;
  return compiled(JSON.stringify([schedule, duration, timeZone || 'UTC']));
}

export function windowProblem(window: SyncWindow): string | undefined {
  const result = compile(window);
  return typeof result === 'string' ? result : undefined;
}

interface Question {
  windows: readonly SyncWindow[];
  manual: boolean;
  overrun: boolean;
}

function isOpen({ windows, manual, overrun }: Question, active: boolean[]): boolean {
  const denying = windows.filter(({ kind }, index) => kind === 'deny' && active[index]);
  const allowed = windows.some(({ kind }, index) => kind === 'allow' && active[index]);
  const blocking = denying.length > 0 || allowed ? denying : windows.filter(({ kind }) => kind === 'allow');
  return (
    blocking.length === 0 ||
    (manual && blocking.every((window) => window.manualSync)) ||
    (overrun && blocking.every((window) => window.syncOverrun))
  );
}

/** Walks from one window's edge to the next until the verdict changes. */
function search(question: Question, now: number): WindowState {
  const range = { start: now, end: now + HORIZON };
  const cursors = [];
  for (const window of question.windows) {
    const spans = compile(window);
    if (typeof spans === 'string') return { open: false, problem: spans };
    const rest = spans(range);
    cursors.push({ rest, span: rest.next().value });
  }
  let open: boolean | undefined;
  for (let time = now, edges = 0; time < range.end && edges < MAX_EDGES; edges += 1) {
    for (const cursor of cursors) {
      while (cursor.span && cursor.span.end <= time) cursor.span = cursor.rest.next().value;
    }
    const active = cursors.map(({ span }) => span !== undefined && span.start <= time);
    const verdict = isOpen(question, active);
    open ??= verdict;
    if (verdict !== open) return { open, until: time };
    time = Math.min(...cursors.map(({ span }, index) => (active[index] ? span?.end : span?.start) ?? Infinity));
  }
  return { open: open ?? false };
}

const answersTo = memoized(1000, (): (Span & { state: WindowState })[] => []);

function stateAt(question: Question, now: number): WindowState {
  const answers = answersTo(JSON.stringify(question));
  const known = answers.find(({ start, end }) => start <= now && now < end);
  if (known) return known.state;
  const state = Object.freeze(search(question, now));
  answers.unshift({ start: now, end: state.until ?? now + DAY, state });
  answers.splice(REMEMBERED_ANSWERS);
  return state;
}

/** An active deny blocks; else an active allow permits; else any allow blocks; else all is open. */
export function windowState(
  windows: readonly SyncWindow[] | undefined,
  now: number,
  { manual = false, startedAt }: WindowOptions = {},
): WindowState {
  if (!windows?.length) return { open: true };
  const overrun =
    startedAt !== undefined &&
    Number.isFinite(startedAt) &&
    windows.some((window) => window.syncOverrun) &&
    stateAt({ windows, manual, overrun: false }, startedAt).open;
  return stateAt({ windows, manual, overrun }, now);
}

/** The project's windows that cover an application. */
export function windowsFor(
  project: ProjectSpec,
  { metadata, spec }: { metadata: { name: string }; spec: Pick<ApplicationSpec, 'destination'> },
): SyncWindow[] {
  const { name, server, namespace = '' } = spec.destination;
  return (project.syncWindows ?? []).filter(({ applications = [], namespaces = [], clusters = [], andOperator }) => {
    const lists: [string[], string[]][] = [
      [applications, [metadata.name]],
      [namespaces, [namespace]],
      [clusters, [name, server].flatMap((written) => (written ? [written] : []))],
    ];
    const results = lists
      .filter(([globs]) => globs.length > 0)
      .map(([globs, values]) => globs.some((glob) => values.some((value) => matchesGlob(glob, value))));
    return results.includes(true) && !(andOperator && results.includes(false));
  });
}

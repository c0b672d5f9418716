import type { GeneratedApplication } from '../../api/application.js';
import type { Manifest } from '../../api/object.js';
import { digestOf } from '../../lib/json.js';
import { diffText } from '../../sync/diff-text.js';

/** A difference that one or more applications have in common. */
export interface DiffGroup {
  applications: string[];
  /** The unified diff of the first of them. */
  diff: string;
}

/** One object's identity within an application. Its API version may change. */
export function identityOf({ apiVersion, kind, metadata }: Manifest): string {
  const group = apiVersion.includes('/') && apiVersion.split('/')[0];
  return JSON.stringify([group, kind, metadata.namespace, metadata.name]);
}

/** Outside the changed lines, line numbers and an application's own name and namespace do not set a diff apart. */
function keyOfDiff(diff: string, { metadata, spec }: GeneratedApplication): string {
  const own = [metadata.name, spec.destination.namespace ?? metadata.name];
  const general = (word: string): string => {
    const name = own.find((it) => word === it || word.startsWith(`${it}-`));
    return name ? `*${word.slice(name.length)}` : word;
  };
  const [, subject = '', ...lines] = diff.split('\n').filter((line) => !line.startsWith('@@'));
  const generalise = (line: string): string => line.replace(/[a-z0-9][a-z0-9.-]*/g, general);
  return digestOf([generalise(subject), ...lines.map((line) => (line.startsWith(' ') ? generalise(line) : line))]);
}

/** The diff of two manifests of which neither is live. */
export function renderDiff(before: Manifest | undefined, after: Manifest | undefined): string {
  return diffText(before, after).replace(
    /^--- live\/(.*)\n\+\+\+ wanted\//,
    (_, name: string) => `--- before/${name}\n+++ after/`,
  );
}

/** Gathers diffs, and groups those that change the same lines among the same surroundings. */
export class Diffs {
  readonly #groups = new Map<string, { applications: Set<string>; diff: string }>();

  /** How many diffs there was no room for. */
  dropped = 0;

  /** `room` is in characters, for the diffs of all groups. */
  constructor(private room = Infinity) {}

  /** Whether there is a difference. */
  add(application: GeneratedApplication, diff: string): boolean {
    if (diff === '') return false;
    const key = keyOfDiff(diff, application);
    if (!this.#groups.has(key) && (this.room -= diff.length) >= 0)
      this.#groups.set(key, { applications: new Set(), diff });
    if (!this.#groups.get(key)?.applications.add(application.metadata.name)) this.dropped += 1;
    return true;
  }

  /** The most widely shared come first. */
  groups(): DiffGroup[] {
    return [...this.#groups.values()]
      .map(({ applications, diff }) => ({ applications: [...applications], diff }))
      .sort((a, b) => b.applications.length - a.applications.length);
  }
}

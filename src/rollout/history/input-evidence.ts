/** An input is a folder, file or chart that a render reads, or a value in an application's spec. */
import type { Target } from '../../api/plan.js';
import { sourcesOf } from '../../api/source.js';
import { isObject } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import { oncePer } from '../../lib/memo.js';

interface Input {
  /** `path`: a folder, file or chart. `repository`: all of one, for a render of which we cannot tell more. */
  kind: 'path' | 'repository' | 'value';
  name: string;
  /** The name with the version. */
  id: string;
}

/** An application of an earlier step, as evidence about the inputs of its target. */
export interface Reader {
  name: string;
  target: Target;
  /** `left`: unproven, and no longer in the step. `frozen`: generation has missed it, so its target is an old one. */
  verdict: 'passed' | 'unproven' | 'left' | 'frozen';
  /** Its cluster does not answer, which says nothing about its target. */
  unreachable?: boolean;
  /** What became of it, for messages. */
  fate: string;
}

/** What an application of a later step would get, and the inputs that have been released to it. */
export interface TargetChange {
  target: Target;
  known: readonly Target[];
  /** What it has a ticket for, if nothing has been released to it yet. */
  runs?: Target;
}

/** Members of a list go by their names, and each line of a text is a value, so that environments can differ in the rest. */
function valuesIn(value: unknown, name: string): [name: string, version: string][] {
  if (Array.isArray(value)) {
    const nameOf = (member: unknown): string =>
      isObject(member) && typeof member['name'] === 'string' ? `${name}[${member['name']}]` : name;
    return value.flatMap((member) => valuesIn(member, nameOf(member)));
  }
  if (isObject(value)) return Object.entries(value).flatMap(([key, member]) => valuesIn(member, `${name}.${key}`));
  return value === undefined ? [] : `${value as string}`.split('\n').map((line) => [name, line]);
}

const inputsOf = oncePer(({ spec, reads = {} }: Target): ReadonlyMap<string, Input> => {
  const { source, sources, destination, ...rest } = spec;
  // The cluster is where an application is, and no part of what it gets.
  const values = valuesIn(
    { ...rest, source: sourcesOf(spec), destination: { namespace: destination.namespace } },
    'spec',
  );
  const input = (kind: Input['kind'], [name, version]: [string, string]): [string, Input] => {
    const id = `${name}\n${version}`;
    return [id, { kind, name, id }];
  };
  return new Map([
    ...Object.entries(reads).map((read) => input(/[^:]\/\//.test(read[0]) ? 'path' : 'repository', read)),
    ...values.map((value) => input('value', value)),
  ]);
});

const namesOf = oncePer((target: Target) => new Set([...inputsOf(target).values()].map(({ name }) => name)));

const pathsOf = oncePer((target: Target) => [...inputsOf(target).values()].filter(({ kind }) => kind === 'path'));

const sharePath = (a: Target, b: Target): boolean => pathsOf(a).some(({ name }) => namesOf(b).has(name));

const readsAllOf = (a: Target, b: Target): boolean =>
  [...inputsOf(b).values()].every(({ kind, id }) => kind === 'value' || inputsOf(a).has(id));

const LABELS: Record<Input['kind'], (name: string) => string> = {
  path: (name) => name,
  repository: (name) => `${name} as a whole`,
  value: (name) => `the value ${name}`,
};

const contains = (folder: string, path: string): boolean =>
  path !== folder && path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);

function changedInputs({ target, known }: TargetChange): Input[] {
  const comparable = known.filter(({ reads }) => reads && target.reads);
  return [...inputsOf(target).values()].filter(({ id }) => !comparable.some((other) => inputsOf(other).has(id)));
}

/** The values that a change takes away without putting others in their place. */
function removedValues({ target, known: [before, ...others] }: TargetChange, changed: Input[]): Input[] {
  if (!before || others.length > 0) return [];
  return [...inputsOf(before).values()].filter(
    ({ kind, name, id }) => kind === 'value' && !inputsOf(target).has(id) && !changed.some((one) => one.name === name),
  );
}

export interface Unproven {
  /** The input, for people. A value is named and never shown, since it may be a secret. */
  input: string;
  reader: Reader;
}

/** What the applications of one step have shown about the inputs that they read. */
export class InputEvidence {
  readonly #passed: Reader[];
  readonly #unproven: Reader[];
  readonly #frozen: Reader[];
  #byInput: Map<string, { reader: Reader }[]> | undefined;
  readonly #hasPassedPeer = oncePer(({ target }: Reader) =>
    this.#passed.some((peer) => readsAllOf(peer.target, target)),
  );

  constructor(readers: Reader[]) {
    const byVerdict = groupBy(readers, ({ verdict }) => verdict);
    this.#passed = byVerdict.get('passed') ?? [];
    this.#unproven = [...(byVerdict.get('unproven') ?? []), ...(byVerdict.get('left') ?? [])];
    this.#frozen = byVerdict.get('frozen') ?? [];
  }

  /** The first changed input that some of the step read, and none has passed on. Only readers that `counts` can object. */
  objectionTo(change: TargetChange, counts: (reader: Reader) => boolean): Unproven | undefined {
    const [unproven, frozen] = [this.#unproven.filter(counts), this.#frozen.filter(counts)];
    if (unproven.length + frozen.length === 0) return undefined;
    const changed = changedInputs(change);
    const named = ({ kind, name }: Input, reader: Reader): Unproven => ({ input: LABELS[kind](name), reader });
    for (const input of changed) {
      const reader =
        this.#against(input, change, unproven) ?? frozen.find(({ target }) => namesOf(target).has(input.name));
      if (reader) return named(input, reader);
    }
    for (const input of removedValues(change, changed)) {
      const lacks = ({ target }: Reader): boolean =>
        !inputsOf(target).has(input.id) && sharePath(target, change.target);
      const reader = unproven.find(lacks) ?? frozen.find(({ target }) => inputsOf(target).has(input.id));
      if (reader && !this.#passed.some(lacks)) return named(input, reader);
    }
    return undefined;
  }

  #provers(id: string): { reader: Reader }[] {
    this.#byInput ??= groupBy(
      this.#passed.flatMap((reader) => [...inputsOf(reader.target).keys()].map((id) => ({ id, reader }))),
      (read) => read.id,
    );
    return this.#byInput.get(id) ?? [];
  }

  #against(input: Input, change: TargetChange, unproven: Reader[]): Reader | undefined {
    switch (input.kind) {
      case 'path':
        return this.#againstPath(input, change, unproven);
      case 'repository':
        return this.#againstRepository(input, unproven);
      case 'value':
        return this.#againstValue(input, change, unproven);
    }
  }

  /** Two plugins may read quite different parts of a repository, so only one with the same folder speaks for another. */
  #againstRepository({ id }: Input, unproven: Reader[]): Reader | undefined {
    const isAnswered = (reader: Reader): boolean =>
      reader.unreachable ? this.#provers(id).length > 0 : this.#hasPassedPeer(reader);
    return unproven.find((reader) => inputsOf(reader.target).has(id) && !isAnswered(reader));
  }

  /** A folder around a path, or a path inside a folder, can fail it but not prove it: a render may skip subfolders. */
  #againstPath({ name, id }: Input, change: TargetChange, unproven: Reader[]): Reader | undefined {
    const overlaps = (other: Input): boolean =>
      (contains(name, other.name) || contains(other.name, name)) &&
      (inputsOf(change.target).has(other.id) || !namesOf(change.target).has(other.name)) &&
      this.#provers(other.id).length === 0;
    // Where both read a path, its version tells whether they read the same. Of one that has left, nothing else does.
    const reads = ({ target, verdict }: Reader): boolean =>
      namesOf(target).has(name) || verdict === 'left' ? inputsOf(target).has(id) : pathsOf(target).some(overlaps);
    const reader = unproven.find(reads);
    return reader && this.#provers(id).length === 0 ? reader : undefined;
  }

  /** Two services may have a value in common by chance, so those that render the same files speak first. */
  #againstValue({ id }: Input, { target, known, runs }: TargetChange, unproven: Reader[]): Reader | undefined {
    // To a new application even its project is a changed value, and no commit would ever clear that of one that has left.
    const isChange = known.length > 0 || (runs !== undefined && !inputsOf(runs).has(id));
    const readers = unproven.filter((one) => inputsOf(one.target).has(id) && (one.verdict !== 'left' || isChange));
    if (readers.length === 0) return undefined;
    const provers = this.#provers(id);
    if (provers.length === 0) return readers[0];
    const related = readers.find((reader) => sharePath(reader.target, target));
    return related && !provers.some(({ reader }) => sharePath(reader.target, target)) ? related : undefined;
  }
}

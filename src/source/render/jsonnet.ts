import { digestOf } from '../../lib/json.js';
import { parentOf, within, type File } from '../files.js';
import { Memo } from '../memo.js';
import { SourceError } from '../sources.js';
import { filesUnder } from './checkouts.js';
import { importsIn, type Import } from './jsonnet-imports.js';
import type { Reads } from './reads.js';
import type { RenderInput } from './recipe.js';

export interface JsonnetPlan {
  options: unknown;
  evaluate: (path: string) => Promise<string>;
}

const scanned = new Memo<Import[]>(50_000);

/** Follows the imports of some scripts. Jsonnet allows only literal paths there, so all of them can be known. */
export async function planJsonnet(input: RenderInput, scripts: string[]): Promise<JsonnetPlan> {
  const { reads, toolRunner } = input;
  const { extVars = [], tlas = [], libs = [] } = input.source.directory?.jsonnet ?? {};
  const libraries = [input.path, ...libs.map((library) => within('', library.replace(/^\/+/, '')))];
  const follower = new Follower(reads, libraries.toReversed());
  const args = libraries.flatMap((library) => ['--jpath', `./${library}`]);
  for (const [flag, variables] of [
    ['--ext', extVars],
    ['--tla', tlas],
  ] as const) {
    for (const { name, value, code } of variables) {
      if (!/^[^=]+$/.test(name)) throw new SourceError(`${JSON.stringify(name)} is not a name for a Jsonnet variable`);
      const expanded = input.expand(value);
      if (code) await follower.follow(importsIn(expanded, `the Jsonnet variable ${name}`), '');
      args.push(`${flag}-${code ? 'code' : 'str'}`, `${name}=${expanded}`);
    }
  }
  // The programs take a word such as -ab for two flags wherever it stands.
  if (args.some((arg, index) => index % 2 === 1 && arg.startsWith('-'))) {
    throw new SourceError('the name of a Jsonnet variable cannot start with a dash');
  }
  for (const script of scripts) await follower.script(script);
  const given = args.filter((_, index) => /^--(ext|tla)/.test(args[index - 1] ?? ''));
  const confidential = () => Promise.resolve(given.map((text) => ({ name: 'the Jsonnet variables', text })));
  const evaluate = async (path: string): Promise<string> => {
    const key = digestOf(['jsonnet', await reads.summary(), input.application.spec.project]);
    const checkout = { key, files: () => filesUnder(reads.root, reads.covered()) };
    return toolRunner.inCheckout(input.application.spec.project, checkout, (cwd) =>
      toolRunner.run({ program: 'jsonnet', args: [...args, `./${path}`], cwd }, { confidential }),
    );
  };
  return { options: args, evaluate };
}

class Follower {
  private readonly seen = new Set<string>();

  /** `libraries` are in the order in which they are searched. */
  constructor(
    private readonly reads: Reads,
    private readonly libraries: string[],
  ) {}

  /** `path` is as Jsonnet would open it: links in it are not resolved, since its imports start from there. */
  async script(path: string): Promise<void> {
    const folder = await this.reads.find(parentOf(path));
    const file = await this.reads.find(path);
    if (!folder || file?.node.kind !== 'file') return;
    const key = `${folder.path}\0${file.path}\0${lexicalDepth(parentOf(path))}`;
    if (this.seen.has(key)) return;
    this.seen.add(key);
    await this.follow(await scan(file.node, file.path), parentOf(path));
  }

  async follow(imports: Import[], folder: string): Promise<void> {
    for (const { path, code } of imports) {
      const found = await this.locate(path, folder);
      if (code) for (const candidate of found) await this.script(candidate);
    }
  }

  /** One implementation of Jsonnet folds `..` before it opens a file and the other does not, so both must be safe. */
  private async locate(path: string, folder: string): Promise<string[]> {
    for (const base of [folder, ...this.libraries]) {
      const candidates = [...new Set([within(base, path), base === '' ? path : `${base}/${path}`])];
      const taken = await Promise.all(candidates.map((candidate) => this.reads.take(candidate)));
      if (taken.every(Boolean)) return candidates;
      if (taken.some(Boolean))
        throw new SourceError(`the Jsonnet import ${path} has .. after a symlink or a missing directory`);
    }
    // Jsonnet would go on to the machine's own library directories.
    if (path.split('/').includes('..')) throw new SourceError(`the Jsonnet import ${path} does not exist`);
    return [];
  }
}

function lexicalDepth(path: string): number {
  return within('', path).split('/').length;
}

async function scan(file: File, path: string): Promise<Import[]> {
  return scanned.get(await file.id(), async () => importsIn((await file.read()).toString(), path));
}

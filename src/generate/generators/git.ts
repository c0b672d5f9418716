import { posix } from 'node:path';
import type { GitGenerator, PathPattern } from '../../api/generators.js';
import { describeValue, type FieldPath } from '../../api/validate.js';
import { compareText, isObject, messageOf, type JsonObject } from '../../lib/json.js';
import { normalize } from '../../template/names.js';
import { stringList } from '../../template/values.js';
import { decodeText } from '../../yaml/decode.js';
import { parseFirstYamlDocument } from '../../yaml/read.js';
import { checkRowCount, type Evaluation } from '../evaluation.js';
import { faultOf } from '../fault.js';
import type { GitTree } from '../inputs.js';
import { addValues } from '../render.js';
import { flatten, type Row } from '../rows.js';
import { directoryPattern, fileGlob, pathspec } from './git-paths.js';

interface Repository {
  key: string[];
  tree: GitTree;
}

function open(evaluation: Evaluation, { repoURL, revision }: GitGenerator): Promise<Repository> {
  const key = [repoURL, revision || 'HEAD'] as const;
  const { project } = evaluation.set.spec.template.spec;
  return evaluation.once(['tree', ...key], async () => ({
    key: [...key],
    tree: await evaluation.inputs.tree(...key, project === '' || project.includes('{{') ? undefined : project),
  }));
}

const isVisible = (directory: string): boolean => directory !== '' && !/(^|\/)\./.test(directory);

/** The matching paths, in order. A submodule is fetched only if a pattern leads into it. */
async function choose(
  evaluation: Evaluation,
  { key, tree }: Repository,
  kind: 'files' | 'directories',
  patterns: PathPattern[],
): Promise<string[]> {
  const read = kind === 'directories' ? directoryPattern : evaluation.inputs.newFileGlobbing ? fileGlob : pathspec;
  const includes = patterns.filter(({ exclude }) => !exclude).map(({ path }) => read(path));
  const excludes = patterns.filter(({ exclude }) => exclude).map(({ path }) => read(path));
  const isChosen = (path: string): boolean =>
    includes.some(({ matches }) => matches(path)) && !excludes.some(({ matches }) => matches(path));
  const chooseIn = async (top: string): Promise<string[]> => {
    const { submodules = [], [kind]: paths } = await evaluation.once(['list', ...key, top], () => tree.list(top));
    evaluation.spend((paths.length + submodules.length) * patterns.length);
    const entered = submodules.filter(
      (path) => (kind === 'files' || isVisible(path)) && includes.some(({ mayMatchBelow }) => mayMatchBelow(path)),
    );
    return paths.filter(isChosen).concat(...(await Promise.all(entered.map(chooseIn))));
  };
  return (await chooseIn('')).filter((path) => kind === 'files' || isVisible(path)).sort(compareText);
}

function pathParams(
  evaluation: Evaluation,
  { pathParamPrefix }: GitGenerator,
  directory: string,
  filename?: string,
): JsonObject {
  const basename = posix.basename(directory);
  const segments = directory.split('/');
  const names = {
    basename,
    basenameNormalized: normalize(basename),
    ...(filename === undefined ? {} : { filename, filenameNormalized: normalize(filename) }),
  };
  if (evaluation.go) {
    const path = { path: directory, segments: stringList(segments), ...names };
    return pathParamPrefix ? { [pathParamPrefix]: { path } } : { path };
  }
  const key = pathParamPrefix ? `${pathParamPrefix}.path` : 'path';
  const positions = Object.fromEntries(segments.map((segment, index) => [`${key}[${index}]`, segment]));
  return { [key]: directory, ...flatten({ [key]: names }), ...positions };
}

/** One mapping for each row of a file. */
function contentOf(evaluation: Evaluation, { key, tree }: Repository, file: string): Promise<JsonObject[]> {
  return evaluation.once(['file', ...key, file], async () => {
    const bytes = await tree.read(file);
    evaluation.meter.steps += bytes.length >> 1;
    const content = parseFirstYamlDocument(decodeText(bytes), { integers: 'float' });
    return (Array.isArray(content) ? content : [content]).map((item: unknown) => {
      if (item !== null && !isObject(item)) {
        // Only the kind of value is named: the file may hold a secret.
        const found = describeValue(item).replace(/^the (\w+) .*/s, 'a $1');
        throw new Error(`must hold a mapping or a list of mappings, but holds ${found}`);
      }
      return evaluation.go ? (item ?? {}) : flatten(item ?? {});
    });
  });
}

async function fileRows(
  evaluation: Evaluation,
  generator: GitGenerator,
  repository: Repository,
  path: FieldPath,
): Promise<Row[]> {
  const files = await choose(evaluation, repository, 'files', generator.files ?? []);
  checkRowCount(files.length, path);
  const rows = await evaluation.ask(files, async (file): Promise<Row[]> => {
    const params = pathParams(evaluation, generator, posix.dirname(file), posix.basename(file));
    try {
      const items = await contentOf(evaluation, repository, file);
      return items.map((item) => ({ params: { ...item, ...params }, origin: `file ${file}` }));
    } catch (error) {
      return [{ params, origin: '', fault: faultOf(`file ${file}: ${messageOf(error)}`, path) }];
    }
  });
  return rows.flat();
}

export async function gitRows(evaluation: Evaluation, generator: GitGenerator, path: FieldPath): Promise<Row[]> {
  const { directories = [] } = generator;
  const repository = await open(evaluation, generator);
  const rows =
    directories.length === 0
      ? await fileRows(evaluation, generator, repository, path)
      : await evaluation.map(await choose(evaluation, repository, 'directories', directories), (directory) => ({
          params: pathParams(evaluation, generator, directory),
          origin: `directory ${directory}`,
        }));
  return addValues(evaluation, rows, generator.values, path);
}

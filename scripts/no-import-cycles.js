// An ESLint rule. It counts imports of types too, which the published rules leave out.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

function fileOf(from, specifier) {
  if (!specifier.startsWith('.')) return undefined;
  const base = resolve(dirname(from), specifier).replace(/\.js$/, '');
  return [`${base}.ts`, `${base}.tsx`].find(existsSync);
}

const graph = new Map();

function importsOf(file) {
  if (!graph.has(file)) {
    const { importedFiles } = ts.preProcessFile(readFileSync(file, 'utf8'));
    graph.set(
      file,
      importedFiles.flatMap(({ fileName }) => fileOf(file, fileName) ?? []),
    );
  }
  return graph.get(file);
}

function pathBetween(from, to, seen) {
  if (from === to) return [to];
  if (seen.has(from)) return undefined;
  seen.add(from);
  for (const next of importsOf(from)) {
    const rest = pathBetween(next, to, seen);
    if (rest) return [from, ...rest];
  }
  return undefined;
}

export const noImportCycles = {
  create(context) {
    const seen = new Set();
    return {
      'ImportDeclaration, ExportNamedDeclaration[source], ExportAllDeclaration'(node) {
        const imported = fileOf(context.filename, node.source.value);
        const cycle = imported && pathBetween(imported, context.filename, seen);
        if (cycle)
          context.report({
            node,
            message: `Import cycle: ${cycle.map((file) => relative(context.cwd, file)).join(' → ')}`,
          });
      },
    };
  },
};

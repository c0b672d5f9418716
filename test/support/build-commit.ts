import { readdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { attempt, run } from '../../src/sandbox/run.js';

const ROOT = join(import.meta.dirname, '../..');

export const hasCommit = async (commit: string) =>
  (await attempt('git', ['-C', ROOT, 'cat-file', '-e', commit])).code === 0;

/** The path of an earlier commit's `fleetstep`, made from its own source and today's packages. */
export async function buildCommit(commit: string, folder: string) {
  const archive = join(folder, 'commit.tar');
  await run('git', ['-C', ROOT, 'archive', `--output=${archive}`, commit, 'src', 'package.json', 'tsconfig.json']);
  await run('tar', ['-xf', archive, '-C', folder]);
  await symlink(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const files = (await readdir(join(folder, 'src'), { recursive: true })).filter((file) => /(?<!\.d)\.ts$/.test(file));
  const entryPoints = files.map((file) => join(folder, 'src', file));
  await build({ entryPoints, outdir: join(folder, 'dist'), format: 'esm', platform: 'node', target: 'node20' });
  return join(folder, 'dist/cli/main.js');
}

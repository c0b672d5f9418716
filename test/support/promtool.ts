import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { onTestFinished, type TestContext } from 'vitest';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { attempt } from '../../src/sandbox/run.js';
import { ensurePrograms } from './launchers/programs.js';

/** promtool cannot be installed on demand, so without it a test is skipped. In CI, which provides it, it fails. */
export async function openPromtool({ skip }: Pick<TestContext, 'skip'>) {
  const { paths } = await ensurePrograms(['promtool']).catch((error) => {
    if (process.env.CI) throw error;
    return skip('promtool is not on PATH');
  });
  const folder = await scratchFolder('promtool');
  onTestFinished(folder.remove);
  return async (args: string[], files: Record<string, object>) => {
    for (const [name, value] of Object.entries(files)) await writeFile(join(folder.path, name), JSON.stringify(value));
    const { code, stdout, stderr } = await attempt(paths.promtool, args, { cwd: folder.path });
    return code === 0 ? 'passed' : stdout + stderr;
  };
}

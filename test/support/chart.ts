import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { run } from '../../src/sandbox/run.js';
import type { Fixture } from './fixture.js';
import { ensurePrograms } from './launchers/programs.js';

export const CHART = fileURLToPath(new URL('../../charts/fleetstep', import.meta.url));

export async function helm(t: Fixture, args: string[], values: object = {}): Promise<string> {
  const { paths } = await ensurePrograms(['helm']);
  const env = { HOME: t.folder, KUBECONFIG: t.kubeconfig };
  if (args[0] === 'uninstall') return run(paths.helm, args, { env });
  const file = join(t.folder, 'values.json');
  await writeFile(file, JSON.stringify(values));
  return run(paths.helm, [...args, `--values=${file}`], { env });
}

/** A kubeconfig with a real token of the release's ServiceAccount. */
export async function serviceAccountKubeconfig(t: Fixture): Promise<string> {
  return t.kubeconfigFor({ ...t.plane.access, token: (await t.kubectl(['create', 'token', 'fleetstep'])).trim() });
}

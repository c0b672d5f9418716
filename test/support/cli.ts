import { join } from 'node:path';
import { inject } from 'vitest';
import { attempt, type RunOptions, type RunResult } from '../../src/sandbox/run.js';
import { ensurePrograms } from './launchers/programs.js';
import { quickEnvironment, quickFlags } from './quick-start.js';

/** The `fleetstep` program, for `node` to run. */
export const cliPath = () => join(inject('dist'), 'cli', 'main.js');

let programs: Promise<{ PATH: string }> | undefined;

/** For child processes: helm and kustomize on PATH, and no way to find a cluster that the test did not start. */
export async function childEnvironment(env: NodeJS.ProcessEnv = {}): Promise<NodeJS.ProcessEnv> {
  const { PATH } = await (programs ??= ensurePrograms(['helm', 'kustomize']));
  const KUBECONFIG = join(inject('dist'), 'no-kubeconfig');
  return {
    ...process.env,
    ...quickEnvironment(inject('dist')),
    KUBERNETES_SERVICE_HOST: undefined,
    KUBECONFIG,
    PATH,
    ...env,
  };
}

/** Runs the CLI to its end, whatever its exit code. */
export async function fleetstep(args: string[], options: RunOptions = {}): Promise<RunResult> {
  return attempt(process.execPath, [...quickFlags(inject('dist')), cliPath(), ...args], {
    ...options,
    env: await childEnvironment(options.env),
  });
}

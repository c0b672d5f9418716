import { readdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect } from 'vitest';
import { attempt, run } from '../../src/sandbox/run.js';
import { cliPath } from '../support/cli.js';
import { step, test } from '../support/fleet.js';

/** The first release. */
const RELEASE = 'c9d5f33';
const ROOT = join(import.meta.dirname, '../..');
const inHistory = (await attempt('git', ['-C', ROOT, 'cat-file', '-e', RELEASE])).code === 0;
if (!inHistory) console.warn(`The upgrade test is skipped: this checkout has no commit ${RELEASE}.`);

/** That release's `fleetstep`, made from its own source. */
async function buildRelease(folder: string) {
  const archive = join(folder, 'release.tar');
  await run('git', ['-C', ROOT, 'archive', `--output=${archive}`, RELEASE, 'src', 'package.json']);
  await run('tar', ['-xf', archive, '-C', folder]);
  await symlink(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const files = (await readdir(join(folder, 'src'), { recursive: true })).filter((file) => /(?<!\.d)\.ts$/.test(file));
  const entryPoints = files.map((file) => join(folder, 'src', file));
  await build({ entryPoints, outdir: join(folder, 'dist'), format: 'esm', platform: 'node', target: 'node20' });
  return join(folder, 'dist/cli/main.js');
}

test.runIf(inHistory)(
  'a set that the first release left in mid-rollout carries on, and can then gain lanes',
  async ({ fleet, t }) => {
    const members = ['dev-cart', 'prod-cart', 'prod-search'];
    const steps = [step('dev'), step('prod', { approval: true, maxUpdate: 1 })];
    await fleet.establish({ members, steps, controller: { program: await buildRelease(t.folder) } });
    await fleet.commit('v2');
    await fleet.push('v2', { only: ['prod-cart'], smoke: 'hold' });
    await fleet.stepIs('prod', { reason: 'AwaitingApproval' });
    await fleet.command('approve');
    await fleet.runs({ 'prod-cart': 'v2' });
    await fleet.controller.kill();
    const [dev, inFlight] = await fleet.operations();

    await fleet.controller.restart({ program: cliPath() });
    await fleet.refresh();
    expect(await fleet.versions()).toMatchObject({ 'prod-search': 'v1' });
    await fleet.pods('prod-cart', 'v2');
    expect((await fleet.reaches('Ready')).message).toContain('rollout 2 passed every step');
    const after = await fleet.operations();
    expect(after.slice(0, 2)).toEqual([dev, inFlight]);

    await fleet.apply({ lanes: { by: 'service' } });
    await fleet.laneIs('search', { state: 'Ready' });
    await fleet.reaches('Ready');
    expect(await fleet.operations()).toEqual(after);
  },
);

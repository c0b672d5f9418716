import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { scratchFolder, withCleanup } from '../../src/sandbox/cleanup.js';
import { run } from '../../src/sandbox/run.js';
import { startStandIns, type Buildah } from './stand-ins.js';

export interface Image {
  /** The folder that holds its files. */
  root: string;
  config: { Entrypoint: string[]; Cmd: string[]; Env: string[]; User: string };
}

declare module 'vitest' {
  export interface ProvidedContext {
    image: Image;
  }
}

/** Builds the repository's Dockerfile, in a store of its own. */
export default async function setup(project: TestProject) {
  if (process.getuid?.() !== 0)
    throw new Error('npm run test:image needs root on Linux: see docs/development/packaging.md');
  const { stop } = await withCleanup(async (defer) => {
    const folder = await scratchFolder('image');
    defer(folder.remove);
    const store = [`--root=${folder.path}/store`, `--runroot=${folder.path}/run`, '--storage-driver=vfs'];
    const env = { ...process.env, BUILDAH_ISOLATION: 'chroot', BUILDAH_LAYERS: 'false' };
    const buildah: Buildah = async (...args) =>
      (await run('buildah', [...store, ...args], { env, timeout: 1_800_000 })).trim();

    const flags: string[] = [];
    if (process.env.FLEETSTEP_IMAGE_ONLINE !== '1') {
      console.log('Making stand-ins for the base image and the downloads');
      const standIns = await startStandIns(buildah, join(folder.path, 'stand-ins'));
      defer(standIns.stop);
      flags.push(...standIns.buildFlags);
    }
    console.log('Building the image');
    await buildah('bud', ...flags, '--tag=localhost/fleetstep', project.config.root);
    const { OCIv1 } = JSON.parse(await buildah('inspect', '--type=image', 'localhost/fleetstep'));
    const root = await buildah('mount', await buildah('from', '--pull-never', 'localhost/fleetstep'));
    project.provide('image', { root, config: OCIv1.config });
    return {};
  });
  return stop;
}

import { defineConfig } from 'vitest/config';

/** Building the image takes minutes, and root, so the suite leaves these tests out. See docs/development/packaging.md. */
export default defineConfig({
  test: {
    include: ['test/image/*.image.ts'],
    globalSetup: ['test/image/image.setup.ts', 'test/support/build.setup.ts', 'test/support/cluster.setup.ts'],
    reporters: ['verbose'],
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});

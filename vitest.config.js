import { defineConfig } from 'vitest/config';
import process from 'node:process';
import { argoCdObstacle } from './test/support/launchers/argocd.js';
import { SimulationFirst } from './test/support/sequencer.js';

const obstacle = await argoCdObstacle();
if (obstacle) process.emitWarning(`The tests on Argo CD are left out. ${obstacle}`);

const onArgoCd = {
  test: {
    name: 'argocd',
    include: ['test/e2e/rollout/*.test.ts', 'test/e2e/argocd/*.test.ts', 'test/e2e/chart-controller.test.ts'],
    globalSetup: 'test/support/argocd.setup.ts',
    // These tests mostly wait for Argo CD.
    maxWorkers: 3,
    maxConcurrency: 3,
    isolate: false,
    sequence: { groupOrder: 1 },
    testTimeout: 180_000,
    hookTimeout: 300_000,
  },
};

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.setup.ts',
    // Tests spend much of their time waiting for a cluster, so there are more workers than two cores would get.
    maxWorkers: 3,
    sequence: { sequencer: SimulationFirst },
    projects: [
      {
        test: {
          name: 'quick',
          include: ['test/**/*.test.ts'],
          exclude: ['test/e2e/**'],
          isolate: false,
          testTimeout: 60_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          exclude: ['test/e2e/argocd/**'],
          globalSetup: 'test/support/cluster.setup.ts',
          isolate: false,
          testTimeout: 180_000,
          hookTimeout: 300_000,
        },
      },
      ...(obstacle ? [] : [onArgoCd]),
    ],
  },
});

import { expect, test } from 'vitest';
import { fleetstep } from '../support/cli.js';

test('the demo ships one service with an approval, rolls the other back from dev, and ends by itself', async () => {
  const { code, stdout, stderr } = await fleetstep(['demo']);
  expect(code, stderr).toBe(0);
  expect(stdout).toContain('step prod approved for rollout 4 in lane search');
  expect(stdout).toMatch(/search +Ready +RolloutComplete( +#4 Passed){3} .* Add gift wrapping/);
  expect(stdout).toMatch(/lane cart: rolled back to rollout 1 \(rollout 3: step dev failed: cart-dev: .*smoke-test/);
}, 400_000);

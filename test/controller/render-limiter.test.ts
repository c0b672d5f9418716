import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { RenderLimiter } from '../../src/controller/engine/render/limiter.js';
import { FairSemaphore } from '../../src/lib/concurrency/fair-semaphore.js';

const repository = (index: number) => `https://git.example.test/${index}.git`;

test.for([1, 100, 5000])(
  "a small set's render comes early among 5,000 of a set with %i repositories",
  async (repositories) => {
    const [limiter, tools, done] = [new RenderLimiter(), new FairSemaphore(2), []];
    const render = (set, url) => limiter.run(url, set, () => tools.use(() => settle().then(() => done.push(set))));
    const huge = Array.from({ length: 5000 }, (_, index) => render('huge', repository(index % repositories)));
    await settle();
    await Promise.all([...huge, render('small', repository(repositories - 1))]);
    expect(done.indexOf('small')).toBeLessThan(40);
  },
);

test("a repository that hangs holds up none of its set's others", async () => {
  const limiter = new RenderLimiter();
  let hanging = 0;
  for (let index = 0; index < 100; index++) void limiter.run(repository(0), 'set', () => new Promise(() => hanging++));
  expect(await limiter.run(repository(1), 'set', async () => 'rendered')).toBe('rendered');
  expect(hanging).toBe(16);
});

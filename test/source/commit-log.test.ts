import { expect, test } from 'vitest';
import { commitLink } from '../../src/source/commit-link.js';
import { application, chart, openFiles, openSources, REPO, serve } from './support.js';

test('the log has every commit between two revisions, and marks those that are taken back', async () => {
  const { repo, repoURL, first } = await serve({ a: '1' });
  const side = await repo.commit({ a: 'side' }, 'On the side', { branch: 'side' });
  const second = await repo.commit({ a: '2' }, 'Second <b>\n\nA body.');
  const third = await repo.commit({ a: '3' }, 'Third');
  const between = (from: string, to: string, limit = 10) =>
    sources.commitsBetween({ repoURL }, 'default', [from, to], limit);
  const { sources } = openSources();

  expect(await between(first, third)).toEqual([
    { revision: third, subject: 'Third', author: expect.stringMatching(/\w/) },
    { revision: second, subject: 'Second <b>', author: expect.stringMatching(/\w/) },
  ]);
  expect(await between(first, third, 1)).toHaveLength(1);
  expect((await between(side, second)).filter(({ withdrawn }) => withdrawn)).toMatchObject([{ revision: side }]);
});

test('a render names its chart and the dependencies that it declares', async () => {
  const more = 'dependencies: [{name: db, version: 2.0.0, repository: "file://../db"}]';
  const { rendered } = openFiles({
    ...chart('web', { version: '1.2.3', more }),
    ...chart('db', { name: 'db', version: '2.0.0' }),
  });
  expect((await rendered(application({ repoURL: REPO, path: 'web' }))).charts).toEqual([
    { name: 'web', version: '1.2.3' },
    { name: 'db', version: '2.0.0' },
  ]);
});

test.for([
  ['https://ci:token@github.com/example/shop.git', 'https://github.com/example/shop/commit/abc'],
  ['git@github.com:example/shop.git', 'https://github.com/example/shop/commit/abc'],
  ['ssh://git@ssh.github.com:443/example/shop', 'https://github.com/example/shop/commit/abc'],
  ['http://gitea.example.test:3000/team/shop/', 'http://gitea.example.test:3000/team/shop/commit/abc'],
  ['git@bitbucket.org:example/shop.git', 'https://bitbucket.org/example/shop/commits/abc'],
  ['https://git.example.test/scm/ops/shop.git', 'https://git.example.test/projects/ops/repos/shop/commits/abc'],
  ['ssh://git@git.example.test:7999/ops/shop.git', 'https://git.example.test/projects/ops/repos/shop/commits/abc'],
  ['git@ssh.dev.azure.com:v3/example/ops/shop', 'https://dev.azure.com/example/ops/_git/shop/commit/abc'],
  [
    'https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/shop',
    'https://eu-west-1.console.aws.amazon.com/codesuite/codecommit/repositories/shop/commit/abc',
  ],
  ['file:///srv/shop', undefined],
])('a commit of %s links to its page', ([repoURL, link]) => expect(commitLink(repoURL, 'abc')).toBe(link));

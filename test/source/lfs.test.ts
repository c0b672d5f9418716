import { createHash } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startGitea } from '../support/launchers/gitea.js';
import { ensurePrograms } from '../support/launchers/programs.js';
import { chart, configMap, failureOf, openSources, repositorySecret, serve } from './support.js';

const { paths } = await ensurePrograms(['git-lfs']);
const programs = { 'git-lfs': paths['git-lfs'] };
let gitea, repoURL, login;

const pointerTo = (content) =>
  `version https://git-lfs.github.com/spec/v1\noid sha256:${createHash('sha256').update(content).digest('hex')}\nsize ${content.length}\n`;
const open = (fields, more?) =>
  openSources({ programs, secrets: [repositorySecret('s', { url: repoURL, ...login, ...fields })], ...more });

beforeAll(async () => {
  gitea = await startGitea();
  login = { username: gitea.username, password: gitea.token };
  repoURL = `${gitea.url}/fleet/large.git`;
  await gitea.request('POST', '/orgs/fleet/repos', { name: 'large', private: true });
  const commit = (all) =>
    gitea.request('POST', '/repos/fleet/large/contents', {
      files: Object.entries(all).map(([path, text]) => ({ operation: 'create', path, content: btoa(text) })),
    });
  await commit({ 'lost/b.yaml': pointerTo('never uploaded') });
  // From here on, Gitea itself puts these files in LFS.
  await commit({ '.gitattributes': 'app/* filter=lfs\nweb/values.yaml filter=lfs\n' });
  await commit({ 'app/a.yaml': configMap('large'), ...chart('web', { values: 'from: lfs' }) });
});
afterAll(() => gitea?.stop());

test("with enableLfs, manifests and a chart's files are read from LFS, and then from the disk", async () => {
  const { names, render, cacheDir, sources } = open({ enableLfs: 'true' });
  expect(await names({ repoURL, path: 'app' })).toEqual(['large']);
  expect(await render({ repoURL, path: 'web' })).toMatchObject([{ data: { values: '{"from":"lfs"}' } }]);

  await sources.close();
  const restarted = open({ enableLfs: 'true' }, { cacheDir, programs: { 'git-lfs': '/absent' } });
  const tree = await restarted.sources.snapshot().tree(repoURL, 'main');
  expect(String(await tree.read('app/a.yaml'))).toBe(configMap('large'));
});

test('a pointer is never taken for a file without manifests', async () => {
  await expect(open({}).names({ repoURL, path: 'app' })).rejects.toThrow('a.yaml is in Git LFS: set enableLfs');
  await expect(open({}).names({ repoURL, path: 'web' })).rejects.toThrow('values.yaml');
  expect(await failureOf(open({ enableLfs: 'true' }).names({ repoURL, path: 'lost' }))).toEqual({
    transient: false,
    message: `lost/b.yaml is in Git LFS, but ${repoURL} does not have its content`,
  });
});

test("a copied pointer gets the content only with the first repository's own login", async () => {
  const copy = await serve({
    'app/a.yaml': pointerTo(configMap('large')),
    '.lfsconfig': `[lfs]\n\turl = ${repoURL}/info/lfs\n`,
  });
  const secrets = [
    repositorySecret('owner', { url: repoURL, project: 'owner', enableLfs: 'true', ...login }),
    repositorySecret('server', { url: gitea.url, project: 'trusted', ...login }, 'repo-creds'),
    repositorySecret('copy', { url: copy.repoURL, enableLfs: 'true' }),
  ];
  const { names } = openSources({ programs, secrets });
  const source = { repoURL: copy.repoURL, path: 'app' };

  expect(await names({ repoURL, path: 'app' }, { project: 'owner' })).toEqual(['large']);
  await expect(names(source, { project: 'other' })).rejects.toThrow('access denied');
  expect(await names(source, { project: 'trusted' })).toEqual(['large']);
  await expect(names(source, { project: 'other' })).rejects.toThrow('access denied');
});

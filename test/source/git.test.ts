import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../../src/sandbox/ports.js';
import { eventually } from '../support/eventually.js';
import { application, configMap, failureOf, observed, openSources, repositorySecret, serve } from './support.js';

const FILES = { 'app/a.yaml': configMap('a') };

test('resolves HEAD, branches, tags, short IDs and version ranges', async () => {
  const { repo, repoURL, first } = await serve(FILES);
  const second = await repo.commit({ x: '2' }, 'Second\n\nA body.');
  const side = await repo.commit({ x: '3' }, 'Side', { branch: 'side' });
  await repo.tag('v1.2.0', first, 'An annotated tag');
  await repo.tag('v1.10.0', second);
  await repo.tag('v1.11.0-rc.1', side);
  await repo.tag('web/1.0.1', side);
  const snapshot = openSources().sources.snapshot();
  const at = async (targetRevision, tagPrefix?) =>
    (await snapshot.resolve({ repoURL, targetRevision, tagPrefix }, 'default')).revision;

  expect(await at(side.slice(0, 8))).toBe(side);
  expect(await snapshot.resolve({ repoURL }, 'default')).toMatchObject({
    revision: second,
    subject: 'Second',
    ancestors: [first.slice(0, 12)],
  });
  expect([await at('side'), await at('refs/heads/side'), await at('v1.2.0')]).toEqual([side, side, first]);
  expect([await at('1.*'), await at('>=1.0, !=1.10.0'), await at('^1.0.0', 'web/')]).toEqual([second, first, side]);
});

test('R13: a snapshot keeps its answer while commits land, however the URL is spelt', async () => {
  const { repo, repoURL, first } = await serve(FILES);
  const { sources } = openSources({
    secrets: [repositorySecret('own', { url: repoURL, project: 'team', password: 'unused' })],
  });
  const snapshot = sources.snapshot();
  await snapshot.tree(repoURL, 'main');
  const second = await repo.commit({ x: '2' });

  expect((await snapshot.resolve({ repoURL: `${repoURL}/`, targetRevision: 'main' }, 'team')).revision).toBe(first);
  expect((await sources.snapshot().resolve({ repoURL }, 'default')).revision).toBe(second);
});

test('hundreds of applications cost one look-up, one fetch and one reader', async () => {
  const paths = Array.from({ length: 300 }, (_, index) => `apps/a${index}`);
  const { repoURL } = await serve(
    Object.fromEntries(paths.map((path, index) => [`${path}/a.yaml`, configMap(`c${index}`)])),
  );
  const git = observed('git');
  const { sources, rendered } = openSources({ programs: { git: git.path } });
  const snapshot = sources.snapshot();
  const digests = paths.map(async (path, index) => {
    const { revision } = await snapshot.resolve({ repoURL, path }, 'default');
    expect((await rendered(application({ repoURL, path }), [revision])).manifests[0].metadata.name).toBe(`c${index}`);
    expect(await snapshot.holds({ repoURL, path }, revision, 'default')).toBe(true);
    return (await sources.inputs(application({ repoURL, path }), [revision])).digest;
  });

  expect(new Set(await Promise.all(digests)).size).toBe(300);
  expect(git.runs().map((run) => /ls-remote|fetch|cat-file|$/.exec(run)[0])).toEqual([
    'ls-remote',
    'fetch',
    'cat-file',
  ]);
});

test('a recent look-up is shared until news of a push, by any URL of the repository', async () => {
  const { repo, repoURL, first } = await serve(FILES);
  const { sources } = openSources();
  const tip = async () => (await sources.snapshot({ maxAge: 3_600_000 }).resolve({ repoURL }, 'default')).revision;
  await tip();
  const second = await repo.commit({ x: '2' });
  expect(await tip()).toBe(first);
  sources.invalidate('git@127.0.0.1:repo');
  expect(await tip()).toBe(second);
});

test('a fetched commit renders while Git is down, after a restart too', async () => {
  const { server, repoURL, first } = await serve(FILES);
  const before = openSources();
  await before.pin(application({ repoURL }));
  await before.sources.close();
  server.outage = true;
  server.requests.length = 0;

  expect(
    await openSources({ cacheDir: before.cacheDir }).names({ repoURL, path: 'app', targetRevision: first }),
  ).toEqual(['a']);
  expect(server.requests).toEqual([]);
});

test('a commit lost to a force-push still renders, and is held only while some ref leads to it', async () => {
  const { repo, repoURL, first } = await serve(FILES);
  const { sources, names } = openSources();
  const holds = (revision) => sources.snapshot().holds({ repoURL }, revision, 'default');
  await repo.commit({ x: '2' });
  expect(await holds(first)).toBe(true);
  await repo.commit({ y: '1' }, 'Keep', { branch: 'keep' });
  await repo.forcePush({ 'app/a.yaml': configMap('b') });
  expect(await holds(first)).toBe(true);
  await repo.deleteBranch('keep');

  expect([await holds(first), await holds('1'.repeat(40))]).toEqual([false, false]);
  expect(await names({ repoURL, path: 'app', targetRevision: first })).toEqual(['a']);
});

test('many fetches are packed together, and lose no commit', async () => {
  const { repo, repoURL, first } = await serve(FILES);
  const { names, cacheDir } = openSources({ limits: { packs: 3 } });
  await names({ repoURL, path: 'app' });
  for (const name of ['b', 'c', 'd']) {
    await repo.forcePush({ 'app/a.yaml': configMap(name) });
    expect(await names({ repoURL, path: 'app' })).toEqual([name]);
  }
  const packs = readdirSync(join(cacheDir, 'git'), { recursive: true }).filter((name) => name.endsWith('.pack'));
  expect(packs).toHaveLength(2);
  expect(await openSources({ cacheDir }).names({ repoURL, path: 'app', targetRevision: first })).toEqual(['a']);
});

const bulky = (name, kib) => ({ 'app/a.yaml': configMap(name), bulk: randomBytes(kib * 1024).toString('base64') });

test('past its limit the cache drops the repository that was used longest ago, across a restart too', async () => {
  const { server } = await serve(FILES);
  const sourceOf = async (name) => {
    const repo = await server.createRepository(name);
    return { repoURL: repo.url, path: 'app', targetRevision: await repo.commit(bulky(name, 40)) };
  };
  const [a, b, c] = [await sourceOf('a'), await sourceOf('b'), await sourceOf('c')];
  const limits = { gitCache: 100 * 1024 };
  const { names, cacheDir } = openSources({ limits });
  const holdsTwo = () => eventually(() => expect(readdirSync(join(cacheDir, 'git'))).toHaveLength(2));
  const fetches = async (render, source) => {
    const before = server.requests.length;
    expect(await render(source)).toEqual([/(\w)\.git$/.exec(source.repoURL)[1]]);
    await holdsTwo();
    return server.requests.length > before;
  };
  for (const source of [a, b, a, c]) await names(source);
  await holdsTwo();
  expect([await fetches(names, a), await fetches(names, b)]).toEqual([false, true]);
  expect(await fetches(openSources({ limits, cacheDir }).names, c)).toBe(true);
});

test('a repository over the limit is refused and not fetched twice, and one that only grew is fetched afresh', async () => {
  const { server, repo, repoURL, first } = await serve(bulky('a', 150));
  const { names, cacheDir } = openSources({ limits: { gitCache: 100 * 1024 } });
  const refusal = { transient: false, message: expect.stringContaining("over the Git cache's limit of 102400 bytes") };
  expect(await failureOf(names({ repoURL, targetRevision: first }))).toEqual(refusal);
  const asked = server.requests.length;
  expect(await failureOf(names({ repoURL, targetRevision: first }))).toEqual(refusal);
  expect([server.requests.length, readdirSync(join(cacheDir, 'git'))]).toEqual([asked, []]);

  await repo.forcePush(bulky('b', 60));
  expect(await names({ repoURL, path: 'app' })).toEqual(['b']);
  await repo.forcePush(bulky('c', 60));
  expect(await failureOf(names({ repoURL, path: 'app' }))).toMatchObject({ transient: true });
  expect(await names({ repoURL, path: 'app' })).toEqual(['c']);
});

test('a cache directory that is emptied while in use is filled again', async () => {
  const { repoURL } = await serve({ ...FILES, 'other/b.yaml': configMap(`b${Date.now()}`) });
  const { names, cacheDir } = openSources();
  await names({ repoURL, path: 'app' });
  rmSync(join(cacheDir, 'git'), { recursive: true });
  expect(await names({ repoURL, path: 'other' })).toHaveLength(1);
  expect(readdirSync(join(cacheDir, 'git'))).toHaveLength(1);
});

test("a commit that a broken fetch left without its files is not served from another repository's", async () => {
  const { server, repo, repoURL, first } = await serve(FILES);
  const other = await server.createRepository('other');
  await other.commit({ x: '1' });
  const { names, cacheDir } = openSources();
  await names({ repoURL: other.url });
  const gitDir = join(cacheDir, 'git', readdirSync(join(cacheDir, 'git'))[0]);
  await names({ repoURL, path: 'app' });
  const planted = await repo.git(
    [`--git-dir=${gitDir}`, 'hash-object', '-w', '-t', 'commit', '--stdin'],
    `${await repo.git(['cat-file', 'commit', first])}\n`,
  );

  await expect(names({ repoURL: other.url, path: 'app', targetRevision: planted })).rejects.toThrow('has no commit');
});

test.each([true, 'reset', 'hang'])(
  'an outage (%s) is transient, reads the same at each try, and clears',
  async (outage) => {
    const { server, repoURL } = await serve(FILES);
    const { names } = openSources({ limits: outage === 'hang' ? { lookupTime: 200 } : {} });
    server.outage = outage;
    const failure = await failureOf(names({ repoURL, path: 'app' }));
    expect(failure).toEqual({ transient: true, message: expect.stringContaining(repoURL) });
    if (outage !== 'reset') expect(await failureOf(names({ repoURL, path: 'app' }))).toEqual(failure);
    server.outage = false;
    if (outage !== 'hang') expect(await names({ repoURL, path: 'app' })).toEqual(['a']);
  },
);

test('G1: a web page in place of Git, and a refused connection, are outages', async () => {
  const page = createServer((_, response) =>
    response.setHeader('content-type', 'text/html').end('<h1>Back soon</h1>\n'),
  );
  const repoURL = `http://127.0.0.1:${await listen(page)}/repo.git`;
  onTestFinished(() => void page.close());
  const { names } = openSources();
  expect((await failureOf(names({ repoURL }))).transient).toBe(true);
  page.close().closeAllConnections();
  expect(await failureOf(names({ repoURL }))).toEqual({ transient: true, message: expect.not.stringMatching(/\d ms/) });
});

test('a missing repository, ref, commit or path is named, and is no outage', async () => {
  const { server, repoURL } = await serve(FILES);
  const { inputs } = openSources();
  for (const [source, named] of [
    [{ repoURL: `${server.url}/absent.git` }, 'absent.git: no such repository'],
    [{ repoURL, targetRevision: 'release' }, '"release"'],
    [{ repoURL, targetRevision: '--upload-pack=x' }, '"--upload-pack=x"'],
    [{ repoURL, targetRevision: 'a'.repeat(40) }, `has no commit ${'a'.repeat(40)}`],
    [{ repoURL, path: 'gone' }, 'has no directory gone'],
    [{ repoURL, path: '../app' }, 'outside the repository'],
  ]) {
    expect(await failureOf(inputs(source))).toEqual({ transient: false, message: expect.stringContaining(named) });
  }
});

test('URLs that are local, or not URLs, are refused', async () => {
  const { repo } = await serve(FILES);
  const { names } = openSources();
  for (const repoURL of [repo.path, `file://${repo.path}`]) {
    await expect(names({ repoURL, path: 'app' })).rejects.toThrow("controller's own disk");
    expect(await openSources({ allowFileUrls: true }).names({ repoURL, path: 'app' })).toEqual(['a']);
  }
  for (const repoURL of [
    '../repo',
    '--help',
    'ext::true',
    'git://127.0.0.1/a',
    'ssh://-v/a',
    'http://127.0.0.1/a/../b',
    '',
  ]) {
    await expect(names({ repoURL })).rejects.toThrow('is not a repository URL');
  }
});

test('submodules are read at their recorded commit, with credentials for their own URL', async () => {
  const { server, repo, repoURL } = await serve(
    { '.gitmodules': '[submodule "s"]\n\tpath = lib\n\turl = ../shared.git\n' },
    { auth: { username: 'u', password: 'pw' } },
  );
  const shared = await server.createRepository('shared');
  const recorded = await shared.commit({ 'a.yaml': configMap('shared') });
  await shared.commit({ 'a.yaml': configMap('later') });
  const tree = await repo.git(['mktree'], `${await repo.git(['ls-tree', 'main'])}\n160000 commit ${recorded}\tlib\n`);
  await repo.branch('main', await repo.git(['commit-tree', '-m', 'Add the submodule', tree]));
  const login = { username: 'u', password: 'pw' };
  const { names } = openSources({
    secrets: [
      repositorySecret('parent', { url: repoURL, ...login }),
      repositorySecret('shared', { url: shared.url, project: 'default', ...login }),
    ],
  });
  const source = { repoURL, path: '.', directory: { recurse: true } };

  expect(await names(source)).toEqual(['shared']);
  await expect(names(source, { project: 'other' })).rejects.toThrow('shared.git: access denied');
});

test('a tree lists and reads the files of one commit', async () => {
  const { repoURL, first } = await serve({
    'a/b/c.json': '{}',
    'a/link': { symlink: 'b/c.json' },
    out: { symlink: '../x' },
  });
  const tree = await openSources().sources.snapshot().tree(repoURL, '');
  expect(tree.resolved.revision).toBe(first);
  expect(await tree.list()).toEqual({
    files: ['a/b/c.json', 'a/link', 'out'],
    directories: ['a', 'a/b'],
    submodules: [],
  });
  expect(String(await tree.read('a/link'))).toBe('{}');
  await expect(tree.read('out')).rejects.toThrow('the symlink out leads outside');
});

test('offline, a ref of a local checkout stands in for every revision, and other repositories are refused', async () => {
  const { server, repo, repoURL, first } = await serve(FILES);
  await repo.commit({ 'app/a.yaml': configMap('b') });
  const { names } = openSources({ offline: true, local: { [repoURL]: { directory: repo.path, ref: first } } });
  expect(await names({ repoURL, path: 'app', targetRevision: 'anything' })).toEqual(['a']);
  await expect(names({ repoURL: `${server.url}/other.git` })).rejects.toThrow('no local directory stands in');
  expect(server.requests).toEqual([]);
});

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { gitEnvironment } from '../../src/sandbox/git.js';
import { run } from '../../src/sandbox/run.js';
import { filesOf } from '../support/launchers/git-repository.js';
import { startGitServer, type GitServerOptions } from '../support/launchers/git-server.js';

async function setUp(options?: GitServerOptions) {
  const server = await startGitServer(options);
  const folder = await scratchFolder('test');
  onTestFinished(server.stop);
  onTestFinished(folder.remove);
  const env = { ...gitEnvironment(), GIT_TERMINAL_PROMPT: '0' };
  const git = (...args: string[]) => run('git', args, { cwd: folder.path, env });
  return { server, repo: await server.createRepository('team/app'), folder: folder.path, git };
}

describe('the Git server', () => {
  it('serves commits, deletions and reverts, and takes pushes', async () => {
    const { repo, git, folder } = await setUp();
    await repo.commit({ 'a.txt': 'one', 'old/b "é".txt': 'b', link: { symlink: 'a.txt' } });
    const bad = await repo.commit({ 'a.txt': 'two', old: null, 'new.txt': 'new' }, 'Break it');
    await repo.commit({ 'later.txt': 'kept' });
    await repo.revert(bad);

    await git('clone', repo.url, '.');
    expect(await filesOf(folder)).toEqual({
      'a.txt': Buffer.from('one'),
      'old/b "é".txt': Buffer.from('b'),
      'later.txt': Buffer.from('kept'),
      link: { symlink: 'a.txt' },
    });
    await git('commit', '--allow-empty', '-m', 'Pushed');
    await git('push');
    expect(await repo.git(['log', '-2', '--format=%s'])).toBe('Pushed\nRevert "Break it"');
  });

  it('lists branches and tags, and loses a commit to a force-push', async () => {
    const { repo, git } = await setUp();
    const first = await repo.commit({ a: '1' });
    const side = await repo.commit({ b: '1' }, 'Side', { branch: 'side' });
    await repo.tag('v1', first, 'Release');
    const lost = await repo.commit({ a: '2' });
    const rewritten = await repo.forcePush({ c: '3' });

    const refs = await git('ls-remote', repo.url);
    expect(refs).toContain(`${side}\trefs/heads/side`);
    expect(refs).toContain(`${first}\trefs/tags/v1^{}`);
    expect(refs).toContain(`${rewritten}\tHEAD`);
    expect(await repo.git(['show', 'main:a', 'main:c'])).toBe('23');
    await git('init');
    await expect(git('fetch', repo.url, lost)).rejects.toThrow('not our ref');
  });

  it('demands its password over TLS, counts requests and can be switched off', async () => {
    const { server, repo, git, folder } = await setUp({ tls: true, auth: { username: 'reader', password: 'right' } });
    const commit = await repo.commit({ a: '1' });
    await writeFile(join(folder, 'ca.pem'), server.ca!);
    const list = (password: string) =>
      git('-c', 'http.sslCAInfo=ca.pem', 'ls-remote', repo.url.replace('//', `//reader:${password}@`));

    await expect(git('ls-remote', repo.url)).rejects.toThrow(/certificate/);
    await expect(list('wrong')).rejects.toThrow('Authentication failed');
    expect(await list('right')).toContain(commit);
    server.outage = true;
    server.requests.length = 0;
    await expect(list('right')).rejects.toThrow('503');
    expect(server.requests).toEqual(['GET /team/app.git/info/refs?service=git-upload-pack']);
  });
});

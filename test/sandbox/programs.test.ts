import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Program } from '../../src/sandbox/catalog.js';
import { scratchFolder } from '../../src/sandbox/cleanup.js';
import { listen } from '../../src/sandbox/ports.js';
import { findPrograms } from '../../src/sandbox/programs.js';
import { run } from '../../src/sandbox/run.js';
import { CATALOG } from '../support/launchers/programs.js';

const sha256 = (content: string | Buffer) => `sha256:${createHash('sha256').update(content).digest('hex')}`;

/** A machine with an empty cache, and with only `first` and `second` on its PATH. */
async function machine() {
  const { path, remove } = await scratchFolder('test');
  onTestFinished(remove);
  const env = { PATH: `${path}/first:${path}/second`, FLEETSTEP_CACHE: join(path, 'cache') };
  const notices: string[] = [];
  return {
    path,
    notices,
    async script(name: string, body: string) {
      await mkdir(dirname(join(path, name)), { recursive: true });
      await writeFile(join(path, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    },
    /** What `oras` prints when a child process runs it by name. */
    async ensure(program: Partial<Program> = {}) {
      const catalog = { oras: { probe: [], home: 'https://example.test/oras', ...program } };
      const { PATH } = await findPrograms(catalog, ['oras'], { env, notify: (line) => notices.push(line) });
      return (await run('/bin/sh', ['-c', 'oras'], { env: { PATH } })).trim();
    },
  };
}

async function release(
  content: string | Buffer,
  { checksum = sha256(content), member = undefined as string | undefined, status = 200 } = {},
) {
  const server = createServer((request, response) =>
    request.url === '/moved'
      ? response.writeHead(status).end(content)
      : response.writeHead(302, { location: '/moved' }).end(),
  );
  const url = `http://127.0.0.1:${await listen(server)}/oras`;
  onTestFinished(() => void server.close());
  return { downloads: { [`${process.platform}-${process.arch}`]: { url, checksum, member } } };
}

describe('finding programs', () => {
  it('passes over a program on PATH that does not run, for child processes too', async () => {
    const { script, ensure, notices } = await machine();
    await script('first/oras', 'exit 1');
    await script('second/oras', 'echo working');
    expect(await ensure()).toBe('working');
    expect(notices).toEqual([]);
  });

  it('asks a conda client for the pinned version from conda-forge alone', async () => {
    const { script, ensure } = await machine();
    await script(
      'first/mamba',
      `[ "$1" = create ] || exit 0
      export PATH=/usr/bin:/bin
      mkdir -p "$5/bin" && printf '#!/bin/sh\\necho %s\\n' "$6 $7 $8 $9" > "$5/bin/oras" && chmod +x "$5/bin/oras"`,
    );
    expect(await ensure({ conda: 'oras=1.2.3' })).toBe('--override-channels -c conda-forge oras=1.2.3');
  });

  it("falls back from a failing conda client to the maker's archive, and then uses the cache", async () => {
    const { script, ensure, path, notices } = await machine();
    await script('first/conda', '[ "$1" = --version ]');
    await script('archive/v1/bin/oras', 'echo unpacked');
    await run('tar', ['-czf', 'oras.tar.gz', '-C', 'archive', 'v1'], { cwd: path });
    const program = {
      conda: 'oras=1',
      ...(await release(await readFile(join(path, 'oras.tar.gz')), { member: 'v1/bin/oras' })),
    };
    expect([await ensure(program), await ensure(program)]).toEqual(['unpacked', 'unpacked']);
    expect(notices).toEqual([expect.stringContaining('conda-forge'), expect.stringContaining('127.0.0.1')]);
  });

  it('keeps one copy when several ask at once', async () => {
    const { ensure, path } = await machine();
    const program = await release('#!/bin/sh\necho raced\n');
    expect(await Promise.all([1, 2, 3, 4].map(() => ensure(program)))).toEqual(Array(4).fill('raced'));
    const entries = await readdir(join(path, 'cache/programs'));
    expect(entries.filter((name) => /^oras-\w+\./.test(name))).toHaveLength(1);
  });

  it('refuses a download that is not the pinned one, and keeps nothing of it', async () => {
    const { ensure, path } = await machine();
    await expect(ensure(await release('#!/bin/sh\n', { checksum: sha256('other') }))).rejects.toThrow(
      'not the pinned sha256:',
    );
    await expect(ensure(await release('gone', { status: 404 }))).rejects.toThrow('the server answered 404');
    expect(await readdir(join(path, 'cache/programs'))).toEqual([]);
  });

  it('says how to install a program for which no checksum is known', async () => {
    const { ensure } = await machine();
    await expect(ensure({ conda: 'oras=1.2.3' })).rejects.toThrow(
      /no release with a known checksum.*Put it on PATH \(see https:\/\/example.test\/oras\), or install micromamba/,
    );
  });

  it('pins a whole digest for every release', () => {
    const downloads = Object.values<Program>(CATALOG).flatMap((program) => Object.values(program.downloads ?? {}));
    expect(downloads).not.toEqual([]);
    for (const { checksum } of downloads) expect(checksum).toMatch(/^sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$/);
  });
});

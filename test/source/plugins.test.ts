import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openSidecars, pluginConfig, shell, SOPS_PLUGIN } from '../support/plugin-sidecar.js';
import {
  application,
  chart,
  configMap,
  failureOf,
  openFiles,
  openSources,
  REPO as repoURL,
  repositorySecret,
  serve,
} from './support.js';

const secret = (password) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { password } });
const print = (name, value = '') =>
  `printf 'apiVersion: v1\\nkind: ConfigMap\\nmetadata: {name: ${name}}\\ndata: {value: "%s"}\\n' "${value}"`;
const PRINT_ENVIRONMENT = `${process.execPath} -p 'JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "env" }, data: process.env })'`;
/** The plugin `script-v1` runs the repository's run.sh, so one sidecar serves many tests. */
const SCRIPT = { repoURL, plugin: { name: 'script-v1' } };

describe('with sidecars', () => {
  const sidecars = openSidecars();
  const pluginSocketDir = sidecars.socketDir;
  const open = (files, options = {}) => openFiles(files, { pluginSocketDir, ...options });
  let key;

  beforeAll(async () => {
    key = await sidecars.sopsKey();
    const init = shell('echo prepared >made-by-init');
    await Promise.all([
      sidecars.start(SOPS_PLUGIN, key.env),
      sidecars.start(pluginConfig('script', { version: 'v1', init, generate: shell('. ./run.sh') })),
      sidecars.start(
        pluginConfig('marked', {
          discover: { find: shell('grep -l USE_MARKED *') },
          generate: shell('./render'),
          preserveFileMode: true,
          provideGitCreds: true,
        }),
      ),
    ]);
  });
  afterAll(sidecars.stop);

  test('the SOPS example discovers its folder and decrypts it, and no plain text reaches the cache', async () => {
    const password = randomBytes(12).toString('hex');
    const { repo } = await serve({
      'app/db.sops.yaml': await key.encrypt(secret(password)),
      'app/settings.yaml': configMap('settings'),
      ...chart('plain', { name: 'cached-as-usual' }),
    });
    const { rendered, cacheDir } = openSources({ pluginSocketDir });
    const result = await rendered(application({ repoURL: repo.url, path: 'app' }));
    expect(result).toMatchObject({ confidential: true, manifests: [secret(password), { kind: 'ConfigMap' }] });
    expect(result.unfilled).toBeUndefined();
    expect((await rendered(application({ repoURL: repo.url, path: 'plain' }))).confidential).toBeUndefined();

    const cached = readdirSync(cacheDir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
    expect(cached.filter((text) => text.includes('cached-as-usual'))).not.toEqual([]);
    expect(cached.filter((text) => text.includes(password))).toEqual([]);
  });

  test('a file that the sidecar has no key for fails the render, and says so', async () => {
    const stranger = await sidecars.sopsKey();
    const { render } = open({ 'db.sops.yaml': await stranger.encrypt(secret('x')) });
    expect(await failureOf(render({ repoURL }))).toEqual({
      message: expect.stringMatching(/plugin sops failed \(exit status 128\): Failed to get the data key/),
      transient: false,
    });
  });

  test('discovery comes before Helm, but after a tool that the source names', async () => {
    const { names } = open({ ...chart('app'), 'app/db.sops.yaml': await key.encrypt(secret('x')) });
    await expect(names({ repoURL, path: 'app' })).rejects.toThrow('output of plugin sops');
    expect(await names({ repoURL, path: 'app', helm: { releaseName: 'own' } })).toEqual(['own-web']);
  });

  test('a discovery command that finds nothing leaves the source to the built-in tools', async () => {
    const { repo } = await serve({
      'one/a.yaml': configMap('plain'),
      'two/a.yaml': '# USE_MARKED',
      'two/render': { executable: `#!/bin/sh\n${print('marked')}` },
    });
    const { names } = openSources({ pluginSocketDir });
    expect(await names({ repoURL: repo.url, path: 'one' })).toEqual(['plain']);
    expect(await names({ repoURL: repo.url, path: 'two' })).toEqual(['marked']);
    expect(await names({ repoURL: repo.url, path: 'two', plugin: {} })).toEqual(['marked']);
  });

  test.for([
    [{}, 'none discovers .: the sidecars serve marked, script-v1, sops'],
    [{ name: 'script' }, 'plugin "script" is not installed: the sidecars serve marked, script-v1, sops'],
    [{ name: '../sockets/sops' }, 'plugin "../sockets/sops" is not installed'],
    [{ name: 'sops' }, 'the discovery rule of plugin sops does not match .'],
  ])('the plugin block %j is refused, not read as plain files', async ([plugin, message]) => {
    const failure = await failureOf(open({ 'a.yaml': configMap('a') }).render({ repoURL, plugin }));
    expect(failure).toEqual({ message: expect.stringContaining(message), transient: false });
  });

  test('init runs first, in the source’s folder of the whole repository', async () => {
    const { render } = open({
      'shared/word': 'all',
      'app/run.sh': print('a', '$(cat made-by-init) $(cat ../shared/word)'),
    });
    expect(await render({ ...SCRIPT, path: 'app' })).toMatchObject([{ data: { value: 'prepared all' } }]);
  });

  test('a plugin gets the build variables, its env and its parameters, and nothing of the controller', async () => {
    const { repo, first } = await serve({ 'app/run.sh': PRINT_ENVIRONMENT });
    const parameters = [
      { name: 'a-text', string: '$(id) "x"' },
      { name: 'files', array: ['a', 'b'] },
      { name: 'set', map: { 'image.tag': '1', b: '2' } },
    ];
    const env = [
      { name: 'PATH', value: '$ARGOCD_APP_NAME-$$1' },
      { name: 'KUBE', value: '${KUBE_VERSION}' },
    ];
    const source = {
      repoURL: repo.url,
      path: 'app',
      targetRevision: 'main',
      plugin: { ...SCRIPT.plugin, env, parameters },
    };
    const [{ data }] = await openSources({ pluginSocketDir }).render(source, { project: 'shop' });
    expect(data).toMatchObject({
      ARGOCD_APP_NAME: 'app',
      ARGOCD_APP_NAMESPACE: 'web',
      ARGOCD_APP_PROJECT_NAME: 'shop',
      ARGOCD_APP_REVISION: first,
      ARGOCD_APP_REVISION_SHORT: first.slice(0, 7),
      ARGOCD_APP_SOURCE_PATH: 'app',
      ARGOCD_APP_SOURCE_REPO_URL: repo.url,
      ARGOCD_APP_SOURCE_TARGET_REVISION: 'main',
      KUBE_VERSION: '1.30.2',
      KUBE_API_VERSIONS: 'monitoring.coreos.com/v1',
      ARGOCD_ENV_PATH: 'app-$1',
      ARGOCD_ENV_KUBE: '1.30.2',
      PARAM_A_TEXT: '$(id) "x"',
      PARAM_FILES_0: 'a',
      PARAM_FILES_1: 'b',
      PARAM_SET_IMAGE_TAG: '1',
    });
    expect(JSON.parse(data.ARGOCD_APP_PARAMETERS)).toEqual(parameters);
    expect(Object.keys(data).filter((name) => /^(VITEST|GIT_)/.test(name))).toEqual([]);
  });

  test('only a plugin with provideGitCreds can fetch from the private repository', async () => {
    const script = print('refs', '$(git ls-remote "$ARGOCD_APP_SOURCE_REPO_URL" main | cut -f2)');
    const login = { username: 'robot', password: 'open-sesame' };
    const { repo } = await serve(
      {
        'run.sh': `export GIT_TERMINAL_PROMPT=0; ${script}`,
        render: { executable: `#!/bin/sh\n# USE_MARKED\n${script}` },
      },
      { auth: login },
    );
    const secrets = [repositorySecret('repo', { url: repo.url, ...login })];
    const { render } = openSources({ pluginSocketDir, secrets });
    expect(await render({ repoURL: repo.url })).toMatchObject([{ data: { value: 'refs/heads/main' } }]);
    expect(await render({ ...SCRIPT, repoURL: repo.url })).toMatchObject([{ data: { value: '' } }]);
  });

  test('each render runs the plugin again, since what it fetches may have changed', async () => {
    const { render } = open({ 'run.sh': print('a', '$$') });
    expect(await render(SCRIPT)).not.toEqual(await render(SCRIPT));
  });

  test('any commit changes the digest of a discovered source, since a plugin may read any file', async () => {
    const { repo } = await serve({ 'app/db.sops.yaml': 'x', 'plain/a.yaml': configMap('a') });
    const { inputs } = openSources({ pluginSocketDir });
    const digests = () =>
      Promise.all(['app', 'plain'].map(async (path) => (await inputs({ repoURL: repo.url, path })).digest));
    const before = await digests();
    await repo.commit({ 'elsewhere.txt': 'x' });
    const after = await digests();
    expect([after[0] === before[0], after[1] === before[1]]).toEqual([false, true]);
  });

  test.for([
    ['runs too long', 'sleep 600', { renderTime: 2000 }, 'plugin script-v1 did not finish within 2s'],
    [
      'prints too much',
      print('a', '$(seq 2000 | tr -d "\\n")'),
      { renderSize: 2000 },
      'is over the limit of 2000 bytes',
    ],
    ['prints too many values', print('a'), { values: 3 }, 'limit'],
    [
      'is sent too much',
      `# ${randomBytes(3000).toString('hex')}`,
      { archiveSize: 2000 },
      'are over the limit of 2000 bytes',
    ],
    ['is sent too much, unpacked', `# ${'a'.repeat(3000)}`, { checkoutSize: 2000 }, 'are over the limit of 2000 bytes'],
  ])('a plugin that %s is stopped at the limit', async ([, script, limits, message]) => {
    const failure = await failureOf(open({ 'run.sh': script }, { limits }).render(SCRIPT));
    expect(failure).toEqual({ message: expect.stringContaining(message), transient: false });
  });

  test.for([
    ['fails', `${print('a')}; echo "no such chart" >&2; exit 3`, 'failed (exit status 3): no such chart'],
    ['quotes a value', `echo 'bad port "hunter2"' >&2; exit 1`, 'bad port "…"'],
    ['traces its commands', 'set -x; test hunter2 = other', 'failed (exit status 1)'],
    ['prints broken YAML', "echo 'password: hunter2: ['", 'gave no valid manifests'],
    ['prints no manifest', "echo 'password: hunter2'", 'the output of plugin script-v1 has no kind'],
  ])('a plugin that %s gives an error without its values', async ([, script, message]) => {
    const failure = await failureOf(open({ 'run.sh': script }).render(SCRIPT));
    expect(failure).toEqual({ message: expect.stringContaining(message), transient: false });
    expect(failure.message).not.toContain('hunter2');
  });

  test('a link that leaves the repository is not sent, and one inside it is', async () => {
    const { render } = open({
      word: 'inside',
      near: { symlink: 'word' },
      far: { symlink: '../../outside' },
      'run.sh': print('a', '$(cat near) $(ls | grep -c far || true)'),
    });
    expect(await render(SCRIPT)).toMatchObject([{ data: { value: 'inside 0' } }]);
  });
});

test('a source waits for a sidecar that has yet to start or has stopped, and is never read as plain files', async () => {
  const sidecars = openSidecars();
  onTestFinished(sidecars.stop);
  const config = (name) => pluginConfig('any', { discover: { fileName: './*.yaml' }, generate: shell(print(name)) });
  const { names } = openFiles({ 'a.yaml': configMap('raw') }, { pluginSocketDir: sidecars.socketDir, pluginCount: 1 });
  expect(await failureOf(names({ repoURL }))).toEqual({
    message: expect.stringContaining('only 0 of the 1 plugin sidecars have started'),
    transient: true,
  });

  const first = await sidecars.start(config('first'));
  expect(await names({ repoURL })).toEqual(['first']);
  const outage = { message: expect.stringContaining('plugin any does not answer'), transient: true };
  await first.kill();
  expect(await failureOf(names({ repoURL }))).toEqual(outage);
  rmSync(join(sidecars.socketDir, 'any.sock'));
  expect(await failureOf(names({ repoURL }))).toEqual(outage);

  await sidecars.start(config('second'));
  expect(await names({ repoURL })).toEqual(['second']);
});

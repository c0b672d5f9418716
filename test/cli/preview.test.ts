import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { run } from '../../src/sandbox/run.js';
import { parseYamlDocuments } from '../../src/yaml/read.js';
import { clusterSecret } from '../support/generator-inputs.js';
import { startGitServer } from '../support/launchers/git-server.js';
import { casesIn, comparable, OWN_CASES } from '../support/recorded-cases.js';
import { REPO, SET, strategyOf, workspace } from '../support/set-files.js';

const names = (stdout) => JSON.parse(stdout).applications.map(({ metadata }) => metadata.name);
const GIT_SET = SET.replace(
  /- list:[^]*?(?= {2}template:)/,
  `- git: { repoURL: '${REPO}', revision: HEAD, files: [{ path: 'apps/*' }] }\n`,
);

describe('preview', () => {
  test.each(['matrix-clusters-git-files', 'write-duplicate-partial'])(
    'gives what Argo CD gave for %s',
    async (name) => {
      const {
        applicationSet,
        clusters = [],
        repos = {},
        expect: recorded,
      } = casesIn(OWN_CASES).find((one) => one.name === name);
      const [url, tree = {}] = Object.entries(repos)[0] ?? [];
      const files = await workspace({
        'clusters.json': JSON.stringify({ kind: 'List', items: clusters }),
        ...Object.fromEntries(Object.entries(tree).map(([path, text]) => [`repo/${path}`, text])),
      });
      const args = [
        'preview',
        '-',
        '--clusters',
        'clusters.json',
        '-o',
        'json',
        ...(url ? ['--repo', `${url}=repo`] : []),
      ];
      const { code, stdout } = await files.run(args, JSON.stringify(applicationSet));
      expect(code).toBe(Number(recorded.error));
      expect(comparable(JSON.parse(stdout).applications)).toEqual(comparable(recorded.applications));
    },
  );

  test('shows applications by step, and those in no step', async () => {
    const files = await workspace({ 'set.yaml': SET + strategyOf('canary', 'prod') });
    expect(await files.run(['preview', 'set.yaml'])).toMatchObject({
      code: 0,
      stdout: `shop: 2 applications in 2 steps, 1 in no step
STEP     APPLICATION   CLUSTER      NAMESPACE   SOURCE
canary   (empty)       -            -           -
prod     pay           in-cluster   pay         base@HEAD
(none)   cart          in-cluster   cart        base@HEAD
`,
    });
    const { code, stdout, stderr } = await files.run([
      'preview',
      'set.yaml',
      '-o',
      'yaml',
      '--fail-on',
      'unmatched,empty-step',
    ]);
    expect(code).toBe(1);
    expect(stderr.trimEnd().split('\n')).toEqual([
      'set.yaml:25: error: --fail-on unmatched: no step matches cart',
      'set.yaml:29: error: --fail-on empty-step: step canary has no application',
    ]);
    expect(parseYamlDocuments(stdout)[0].rollouts).toEqual([
      {
        set: 'shop',
        steps: [
          { name: 'canary', applications: [] },
          { name: 'prod', applications: ['pay'] },
        ],
        unmatched: ['cart'],
      },
    ]);
  });

  test('checks destinations only when it is told which clusters exist', async () => {
    const files = await workspace({
      'set.yaml': SET.replace('name: in-cluster', "name: '{{ .env }}'"),
      'clusters.json': JSON.stringify(clusterSecret('dev')),
    });
    expect((await files.run(['preview', 'set.yaml'])).code).toBe(0);
    const { code, stdout, stderr } = await files.run([
      'preview',
      'set.yaml',
      '--clusters',
      'clusters.json',
      '-o',
      'json',
    ]);
    expect([code, names(stdout)]).toEqual([1, ['cart']]);
    expect(stderr).toContain('set.yaml:22: error: spec.template.spec.destination: unknown cluster "prod"');
  });

  test('says which flag gives a generator its input', async () => {
    const hosted = GIT_SET.replace(
      '  template:',
      '    - pullRequest: { github: { owner: shop, repo: cart } }\n  template:',
    );
    const { code, stderr } = await (await workspace({ 'set.yaml': hosted })).run(['preview', 'set.yaml']);
    expect(code).toBe(1);
    expect(stderr).toContain(`--repo ${REPO}=DIR`);
    expect(stderr).toContain('set.yaml:9: error: spec.generators[1].pullRequest: needs the network; add --online');
  });

  test('--online fetches a repository and asks a plugin, with the settings in the files', async () => {
    const git = await startGitServer();
    onTestFinished(git.stop);
    const repository = await git.createRepository();
    await repository.commit({ 'apps/a.yaml': '{ id: fetched, env: dev }' });
    const plugin = createServer(({ headers }, response) =>
      response.end(
        JSON.stringify({ output: { parameters: [{ id: headers.authorization.split(' ')[1], env: 'dev' }] } }),
      ),
    ).listen(0, '127.0.0.1');
    onTestFinished(() => void plugin.close());
    await once(plugin, 'listening');
    const files = await workspace({
      'set.yaml': GIT_SET.replace(REPO, repository.url).replace(
        '  template:',
        '    - plugin: { configMapRef: { name: rows } }\n  template:',
      ),
      'settings.yaml': `{ kind: ConfigMap, metadata: { name: rows }, data: { baseUrl: 'http://127.0.0.1:${plugin.address().port}', token: $rows } }
---
{ kind: Secret, metadata: { name: argocd-secret }, stringData: { rows: sesame } }`,
    });
    const { stdout, stderr } = await files.run([
      'preview',
      'set.yaml',
      '--online',
      '--clusters',
      'settings.yaml',
      '-o',
      'json',
    ]);
    expect([stderr, names(stdout)]).toEqual(['', ['fetched', 'sesame']]);
  });

  test('G5: two sets may not generate one name', async () => {
    const files = await workspace({ 'a.yaml': SET, 'b.yaml': SET.replace('name: shop', 'name: other') });
    expect((await files.run(['preview', '.'])).stderr).toContain(
      'b.yaml:1: error: application cart is also generated by set shop (a.yaml:1)',
    );
  });

  test('text from a set stays text in Markdown', async () => {
    const files = await workspace({ 'set.yaml': SET.replace('path: base', 'path: "a|`<b>@team\\n\\e[2J"') });
    const { stdout } = await files.run(['preview', 'set.yaml', '-o', 'markdown']);
    expect(stdout).toContain(
      '| `cart` | `in-cluster` | `cart` | <code>a&#124;&#96;&#60;b&#62;&#64;team \\x1b&#91;2J&#64;HEAD</code> |',
    );
  });
});

describe('preview --against a Git ref', () => {
  const manifests = (image, password) => `apiVersion: v1
kind: ConfigMap
metadata: { name: web }
data: { image: '${image}' }
---
apiVersion: v1
kind: Secret
metadata: { name: login }
stringData: { password: ${password} }
`;
  const row = (id, env = 'prod') => ({ [`apps/${id}.yaml`]: `{ id: ${id}, env: ${env} }` });

  async function checkout(set = GIT_SET + strategyOf('prod')) {
    const files = await workspace({
      'sets/set.yaml': set,
      'base/all.yaml': manifests('web:1', 'hunter2'),
      ...row('a'),
      ...row('b'),
      ...row('old'),
    });
    const git = async (...args) =>
      run('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.test', '-C', files.path, ...args]);
    await git('init', '--quiet');
    await git('add', '.');
    await git('commit', '--quiet', '--message=first');
    return {
      ...files,
      git,
      preview: (...args) => files.run(['preview', 'sets', '--repo', `${REPO}=.`, '--against', 'HEAD', ...args]),
    };
  }

  test('lists what a change creates, updates and deletes, with equal diffs grouped and Secrets masked', async () => {
    const files = await checkout();
    await files.git('mv', 'apps/old.yaml', 'apps/new.yaml');
    await files.write({ 'base/all.yaml': manifests('web:2', 'swordfish'), ...row('new') });
    const status = await files.git('status', '--porcelain');

    const { code, stdout, stderr } = await files.preview('-o', 'json', '--fail-on', 'deletions');
    const { changes, diffs } = JSON.parse(stdout);
    expect([code, stderr]).toEqual([1, 'error: --fail-on deletions: 1 application to delete: old\n']);
    expect(changes.map(({ action, application, step }) => `${action} ${application} ${step}`)).toEqual([
      'update a prod',
      'update b prod',
      'create new prod',
      'delete old prod',
    ]);
    expect(diffs.slice(0, 2)).toEqual([
      { applications: ['a', 'b'], diff: expect.stringContaining('-  image: web:1\n+  image: web:2\n') },
      { applications: ['a', 'b'], diff: expect.stringContaining('*** (after)') },
    ]);
    const markdown = (await files.preview('-o', 'markdown')).stdout;
    expect(markdown).toContain('## Fleetstep preview: 1 to create, 2 to update, 1 to delete');
    for (const secret of ['hunter2', 'swordfish', btoa('hunter2'), btoa('swordfish')])
      expect(stdout + markdown).not.toContain(secret);
    expect(await files.git('status', '--porcelain')).toBe(status);
  });

  test('finds no change in a clean checkout, and refuses a ref that does not exist', async () => {
    const files = await checkout();
    expect(await files.preview()).toMatchObject({ code: 0, stdout: expect.stringContaining('No changes') });
    expect(await files.preview('--against', 'nope')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is it fetched?'),
    });
  });

  test('G3: a broken file is an error, not a deletion', async () => {
    const files = await checkout();
    await files.write({ 'apps/old.yaml': '{ id: ' });
    const { code, stdout, stderr } = await files.preview('-o', 'json');
    expect([code, JSON.parse(stdout).changes]).toEqual([1, []]);
    expect(stderr).toContain('file apps/old.yaml');
  });

  test('removing a set deletes its applications, unless its policy keeps them', async () => {
    for (const [policy, deleted] of [
      ['sync', 3],
      ['create-only', 0],
    ]) {
      const files = await checkout(`${GIT_SET}  syncPolicy: { applicationsSync: ${policy} }\n`);
      await files.write({ 'sets/set.yaml': '' });
      expect(JSON.parse((await files.preview('-o', 'json')).stdout).changes).toHaveLength(deleted);
    }
  });
});

describe('validate', () => {
  const validate = async (set) => (await workspace({ 'set.yaml': set })).run(['validate', 'set.yaml']);

  test('passes a good set, and says what it could not run', async () => {
    expect(await validate(GIT_SET + strategyOf('dev'))).toMatchObject({
      code: 0,
      stdout: '1 ApplicationSet valid (1 generator checked but not run, for want of inputs)\n',
    });
  });

  test('finds mistakes in templates, generators and steps without running a generator', async () => {
    const set = `${GIT_SET.replace('path: base', "path: '{{ uuidv4 }}'")}  templatePatch: |
    metadata:
      name: {{ .id | nope }}
${strategyOf('dev').replace('In', 'Among')}`.replace(
      '  template:',
      "    - pullRequest: { github: { owner: a, repo: b }, filters: [{ titleMatch: '(' }] }\n    - matrix: { generators: [] }\n  template:",
    );
    const { code, stderr } = await validate(set);
    expect(code).toBe(1);
    expect(stderr.trimEnd().split('\n').sort()).toEqual([
      expect.stringMatching(/^set\.yaml:10: error: spec\.generators\[2\]\.matrix: needs exactly two/),
      expect.stringMatching(
        /^set\.yaml:20: error: spec\.template\.spec\.source\.path: a RollingSync set cannot use uuidv4/,
      ),
      expect.stringMatching(/^set\.yaml:26: error: spec\.templatePatch: line 2, column \d+: .*nope/),
      expect.stringMatching(/^set\.yaml:31: error: step dev: operator "Among"/),
      expect.stringMatching(/^set\.yaml:9: error: spec\.generators\[1\]\.pullRequest\.filters\[0\]\.titleMatch: /),
    ]);
  });

  test('runs the generators that need no input', async () => {
    expect(await validate(SET.replace('id: pay', 'id: Pay'))).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(
        /^set\.yaml:14: error: spec\.template\.metadata\.name: "Pay" is not a valid name.*list element 2/,
      ),
    });
  });
});

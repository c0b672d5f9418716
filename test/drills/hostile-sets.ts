import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { pack } from '../../src/source/registry/archive.js';
import type { Fixture } from '../support/fixture.js';
import { configMap } from '../support/host-context.js';
import type { GitRepository } from '../support/launchers/git-repository.js';
import { serve } from '../support/loopback-server.js';

export const MIB = 1024 * 1024;

export const times = (length: number, make) => Array.from({ length }, (_, index) => make(index));
export const rows = (count: number) => ({
  list: { elements: times(count, (index) => ({ [`of${count}`]: `${index}` })) },
});
const object = (name: string, rest = '') =>
  `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}\n`;
const template = (text: string, { fields = 1, count = 1, suffix = '' } = {}) => ({
  suffix,
  generators: [rows(count)],
  annotations: Object.fromEntries(times(fields, (index) => [`field-${index}`, text])),
});
const manifests = (text: () => string) => () => ({ files: { 'all.yaml': text() } });
const chartFile = (name: string, dependencies: string[][] = []) =>
  JSON.stringify({
    apiVersion: 'v2',
    name,
    version: '1.0.0',
    dependencies: dependencies.map(([name, repository]) => ({ name, version: '1.0.0', repository })),
  });
const chart = (text: string) => ({ 'Chart.yaml': chartFile('hostile'), 'templates/all.yaml': text });
const LOOP = '{{ range 1500000 }}{{ end }}';

const plugin = (answer) => async (t: Fixture) => {
  const host = await serve(answer);
  await t.apply(configMap('plugin', { baseUrl: host.url, token: '$plugin' }));
  return { generators: [{ plugin: { configMapRef: { name: 'plugin' } } }] };
};

const NO_ANSWER = () => {};

/** A chart repository that gives this answer for its one chart. */
const chartHost = (answer) => async () => {
  const index = '{entries: {hostile: [{version: 1.0.0, urls: [hostile.tgz]}]}}';
  const host = await serve(({ url }, response) => (url === '/index.yaml' ? response.end(index) : answer(response)));
  return { source: chartAt(host.url) };
};
const chartAt = (repoURL: string) => ({ repoURL, path: undefined, chart: 'hostile', targetRevision: '1.0.0' });

const blob = (repo: GitRepository, content: string) => repo.git(['hash-object', '-w', '--stdin'], content);
const tree = (repo: GitRepository, entries: string[]) => repo.git(['mktree'], `${entries.join('\n')}\n`);
const commit = (repo: GitRepository, id: string) => repo.git(['commit-tree', '-m', 'Pass a limit', id]);

/** Copies of one file, in folders named by number. Git stores it once, so only reading them all is costly. */
const copies =
  ({ folders = 1, count = 64, size = 90 * MIB, ...hostile }) =>
  () => ({
    ...hostile,
    async prepare(repo: GitRepository) {
      const file = await blob(repo, `a: ${'x'.repeat(size)}`);
      const listing = times(count, (n) => `100644 blob ${file}\t${n}.yaml`);
      const folder = await tree(repo, [...listing, `100644 blob ${await blob(repo, chartFile('part'))}\tChart.yaml`]);
      const top = await tree(repo, [
        await repo.git(['ls-tree', 'main']),
        ...times(folders, (n) => `040000 tree ${folder}\t${n}`),
      ]);
      await repo.branch('main', await commit(repo, top));
    },
  });

async function manyDependencies() {
  const archive = await pack([
    ['part/Chart.yaml', Buffer.from(chartFile('part'))],
    ['part/large.txt', Buffer.alloc(90 * MIB)],
  ]);
  const names = times(64, (n) => `part-${n}`);
  const entries = Object.fromEntries(names.map((name) => [name, [{ version: '1.0.0', urls: [`${name}.tgz`] }]]));
  const host = await serve(({ url }, response) =>
    response.end(url === '/index.yaml' ? JSON.stringify({ entries }) : archive),
  );
  return {
    files: {
      'Chart.yaml': chartFile(
        'hostile',
        names.map((name) => [name, host.url]),
      ),
    },
  };
}

/** Each commit has the one before it as a submodule. */
async function nestSubmodules(repo: GitRepository) {
  const modules = await blob(repo, `[submodule "inner"]\npath = inner\nurl = ${repo.url}\n`);
  for (let depth = 0; depth < 10; depth++) {
    const inner = await repo.head();
    await repo.tag(`depth-${depth}`);
    const top = await tree(repo, [`100644 blob ${modules}\t.gitmodules`, `160000 commit ${inner}\tinner`]);
    await repo.branch('main', await commit(repo, top));
  }
}

const nestedCharts = () => ({
  source: { path: 'c0' },
  files: Object.fromEntries(
    times(11, (n) => [`c${n}/Chart.yaml`, chartFile(`c${n}`, [[`c${n + 1}`, `file://../c${n + 1}`]])]),
  ),
});

async function addRefs(repo: GitRepository) {
  const head = await repo.head();
  const refs = times(300_000, (n) => `${head} refs/tags/${String(n).padStart(200, '0')}\n`);
  await writeFile(join(repo.path, 'packed-refs'), refs.join(''));
}

/** The refusal names the end of the pause. */
const pausesForAnHour = (message: string) =>
  Math.round((Date.parse(/no calls until ([\w:-]+)/.exec(message)?.[1] ?? '') - Date.now()) / 600_000) === 6;

async function endlessListing() {
  const host = await serve((_, response) =>
    response.writeHead(200, { link: `<${host.url}/next?page=${host.seen.length + 1}>; rel="next"` }).end('[]'),
  );
  return { generators: [{ pullRequest: { github: { api: host.url, owner: 'acme', repo: 'web' } } }] };
}

/** What is past its limit, what the refusal must say, and how to make a set that is so. */
export const HOSTILE_SETS = [
  ['pages', /1000 pages/, endlessListing],
  ['depth of a value', /300 levels/, () => template('{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ toJson $d }}')],
  [
    'braces',
    /1000 alternatives/,
    (t: Fixture) => ({
      generators: [{ git: { repoURL: t.repo.url, revision: 'main', files: [{ path: '{a,b}'.repeat(40) }] } }],
    }),
  ],
  ['steps of a template', /steps/, () => template('{{ range 9000000000000 }}{{ end }}')],
  [
    'text made by a template',
    /text is longer/,
    () => template('{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}'),
  ],
  ['text of a template', /template is longer/, () => template(`{{ 1 }}${'a'.repeat(MIB)}`)],
  ['a list made by a template', /list is longer/, () => template('{{ until 9000000000 }}')],
  ['nesting in a template', /nested deeper/, () => template(`{{ ${'('.repeat(5000)} }}`)],
  [
    'recursion in a template',
    /nested deeper/,
    () => template('{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}'),
  ],
  [
    'variables of a template',
    /more variables/,
    () => template(times(2000, (index) => `{{ $v${index} := 1 }}`).join('')),
  ],
  ['a regular expression', /instructions/, () => template('{{ regexMatch (repeat 20 "a{1000}") "a" }}')],
  ['steps of a row', /one row needs more/, () => template(LOOP, { fields: 200 })],
  ['steps of a set', /the set needs more/, () => template(LOOP, { count: 200 })],
  ['output of a set', /templates put out more/, () => template('{{ repeat 100000 "ab" | upper }}', { count: 2500 })],
  ['rows', /200000 rows/, () => ({ generators: [{ matrix: { generators: [rows(2000), rows(2001)] } }] })],
  ['annotations', /larger than 256 KiB/, () => template('{{ repeat 300000 "a" }}')],
  ['depth of YAML', /nested more than 200/, manifests(() => object('deep', `data: ${'['.repeat(100_000)}`))],
  [
    'aliases in YAML',
    /alias/,
    manifests(() =>
      object('bomb', `a0: &a0 [1]\n${times(40, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`),
    ),
  ],
  [
    'entries of a YAML document',
    /lines, commas and brackets/,
    manifests(() => object('dense', `data: [${'{},'.repeat(10 * MIB)}]`)),
  ],
  ['size of a YAML document', /larger than 64 MiB/, manifests(() => object('long', `data: ${'x'.repeat(65 * MIB)}`))],
  ['size of a file', /100 MiB/, manifests(() => object('longer', `data: ${'x'.repeat(101 * MIB)}`))],
  [
    'values of a render',
    /5000000 values/,
    manifests(() => times(60, (n) => object(`n${n}`, `data: [${'{},'.repeat(400_000)}]`)).join('')),
  ],
  [
    'size of a render',
    /128 MiB/,
    () => ({
      files: Object.fromEntries(times(5, (n) => [`${n}.yaml`, object(`n${n}`, `data: ${'x'.repeat(30 * MIB)}`)])),
    }),
  ],
  ['output of Helm', /128 MiB/, () => ({ files: chart(object('long', 'data: {{ repeat 140000000 "x" }}')) })],
  [
    'hooks',
    /200/,
    manifests(() =>
      times(201, (n) => object(`hook-${n}`, '  annotations: {argocd.argoproj.io/hook: PreSync}')).join(''),
    ),
  ],
  [
    'depth of directories',
    /64 directories deep/,
    () => ({ files: { ...chart(''), [`${'d/'.repeat(70)}file.txt`]: '' } }),
  ],
  ['files of a checkout', /200000 files/, copies({ files: chart(''), folders: 1000, count: 1000, size: 1 })],
  ['size of a checkout', /1024 MiB/, copies({ files: chart('') })],
  ['size of many manifests', /128 MiB/, copies({ source: { path: '0', directory: { exclude: 'Chart.yaml' } } })],
  [
    'size of value files',
    /1024 MiB/,
    copies({
      files: { 'web/Chart.yaml': chartFile('hostile') },
      source: { path: 'web', helm: { valueFiles: ['/0/*.yaml'] } },
    }),
  ],
  [
    'size of local dependencies',
    /256 MiB/,
    copies({ files: { 'web/Chart.yaml': chartFile('hostile', [['part', 'file://../0']]) }, source: { path: 'web' } }),
  ],
  ['size of fetched dependencies', /256 MiB/, manyDependencies],
  [
    "size of a generator's files",
    /the set needs more/,
    copies({
      size: 60 * MIB,
      generators: (repoURL: string) => [{ git: { repoURL, revision: 'main', files: [{ path: '0/*.yaml' }] } }],
    }),
  ],
  [
    'nesting of submodules',
    /nested more than 8/,
    () => ({ prepare: nestSubmodules, source: { directory: { recurse: true } } }),
  ],
  ['nesting of charts', /nested more than 8/, nestedCharts],
  ['size of an archive', /100 MiB/, chartHost((response) => response.end(Buffer.alloc(101 * MIB)))],
  [
    'size of an unpacked archive',
    /unpacks to more than 100 MiB/,
    chartHost((response) => response.end(gzipSync(Buffer.alloc(200 * MIB)))),
  ],
  ['size of a list of refs', /64 MiB/, () => ({ prepare: addRefs })],
  [
    'size of a chart index',
    /64 MiB/,
    async () => ({ source: chartAt((await serve((_, response) => response.end(' '.repeat(65 * MIB)))).url) }),
  ],
  [
    'time for a list of refs',
    /within 30s/,
    async () => ({ source: { repoURL: `${(await serve(NO_ANSWER)).url}/hostile.git` } }),
  ],
  ['time for an archive', /within 5m/, chartHost(NO_ANSWER)],
  [
    'time for a tool',
    /within 90s/,
    () => ({ files: chart(`${'{{ range until 9999 }}'.repeat(3)}${'{{ end }}'.repeat(3)}`) }),
  ],
  [
    'size of a plan',
    /store more than 256 MiB/,
    () => template('{{ repeat 200000 "a" }}{{ .of1500 }}', { count: 1500, suffix: '-{{ .of1500 }}' }),
  ],
  ['a pause', pausesForAnHour, plugin((_, response) => response.writeHead(429, { 'retry-after': 9_999_999 }).end())],
  ["time for a host's reply", /within 30s/, plugin(NO_ANSWER)],
  ["size of a host's reply", /32 MiB/, plugin((_, response) => response.end(' '.repeat(33 * MIB)))],
  ['redirects', /redirects/, plugin((_, response) => response.writeHead(307, { location: '/again' }).end())],
];

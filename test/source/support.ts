import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pino } from 'pino';
import { pack } from 'tar-stream';
import { expect, onTestFinished } from 'vitest';
import { systemClock } from '../../src/kube/clock.js';
import { createSources, type SourcesOptions } from '../../src/source/create.js';
import { SourceError } from '../../src/source/sources.js';
import { startGitServer } from '../support/launchers/git-server.js';
import { ensurePrograms } from '../support/launchers/programs.js';

export const REPO = 'https://git.example.test/repo.git';
export const { paths: PROGRAMS } = await ensurePrograms(['helm', 'kustomize']);
export const CAPABILITIES = { kubeVersion: 'v1.30.2-eks-1', apiVersions: ['monitoring.coreos.com/v1'] };

export function temporaryDirectory() {
  const path = mkdtempSync(join(tmpdir(), 'fleetstep-source-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export function configMap(name, data = {}) {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata: ${JSON.stringify(data)}\n`;
}

export function repositorySecret(name, stringData, type = 'repository') {
  const labels = { 'argocd.argoproj.io/secret-type': type };
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, uid: `uid-${name}`, labels }, stringData };
}

export function application(source, { name = 'app', project = 'default', namespace = 'web', annotations = {} } = {}) {
  const sources = Array.isArray(source) ? { sources: source } : { source };
  return { metadata: { name, annotations }, spec: { project, destination: { namespace }, ...sources } };
}

/** Sources for one test, with settings that it may replace as it goes. */
export function openSources({
  secrets = [],
  configMaps = {},
  ...options
}: Partial<SourcesOptions> & Record<string, unknown> = {}) {
  const maps = Object.fromEntries(Object.entries(configMaps).map(([name, data]) => [name, { data }]));
  const state = { secrets };
  const cacheDir = options.cacheDir ?? temporaryDirectory();
  const sources = createSources({
    settings: { secrets: () => state.secrets, configMap: (name) => maps[name] },
    clock: systemClock,
    log: pino({ level: 'silent' }),
    ...options,
    programs: { ...PROGRAMS, ...options.programs },
    cacheDir,
  });
  onTestFinished(() => sources.close());
  const pin = (app) => {
    const snapshot = sources.snapshot();
    const all = app.spec.sources ?? [app.spec.source];
    return Promise.all(all.map(async (source) => (await snapshot.resolve(source, app.spec.project)).revision));
  };
  const rendered = async (app, revisions?) =>
    sources.render(app, revisions ?? (await pin(app)), async () => CAPABILITIES);
  return {
    sources,
    state,
    cacheDir,
    pin,
    rendered,
    render: async (source, more?) => (await rendered(application(source, more))).manifests,
    names: async (source, more?) =>
      (await rendered(application(source, more))).manifests.map(({ metadata }) => metadata.name),
    inputs: async (source, more?) => sources.inputs(application(source, more), await pin(application(source, more))),
  };
}

/** A Git server for one test, with one repository of these files. */
export async function serve(files, options?) {
  const server = await startGitServer(options);
  onTestFinished(() => server.stop());
  const repo = await server.createRepository();
  return { server, repo, repoURL: repo.url, first: await repo.commit(files, 'First') };
}

/** Sources in which a directory of these files stands in for `REPO`. Faster than Git, for tests of rendering. */
export function openFiles(files, options = {}) {
  const directory = temporaryDirectory();
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content.symlink) symlinkSync(content.symlink, path);
    else writeFileSync(path, content);
  }
  return { directory, ...openSources({ local: { [REPO]: { directory } }, ...options }) };
}

/** Wraps a real program in a script that logs the arguments and environment of each run. */
export function observed(program) {
  const folder = temporaryDirectory();
  const [path, log] = [join(folder, 'program'), join(folder, 'log')];
  writeFileSync(log, '');
  writeFileSync(path, `#!/bin/sh\necho "$*" >>${log}\nenv >${log}.env\nexec ${program} "$@"\n`, { mode: 0o755 });
  return {
    path,
    runs: () => readFileSync(log, 'utf8').split('\n').filter(Boolean),
    environment: () => readFileSync(`${log}.env`, 'utf8'),
  };
}

export async function failureOf(promise) {
  const error = await promise.then(
    () => undefined,
    (reason) => reason,
  );
  expect(error).toBeInstanceOf(SourceError);
  return { message: error.message, transient: error.transient };
}

export async function archive(files) {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) tar.entry({ name }, content);
  tar.finalize();
  return gzipSync(await buffer(tar));
}

/** A chart whose one ConfigMap holds, as JSON, what Helm was given. */
export function chart(folder, { name = 'web', version = '1.0.0', more = '', values = '' } = {}) {
  return {
    [`${folder}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n${more}`,
    [`${folder}/values.yaml`]: values,
    [`${folder}/templates/seen.yaml`]: `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  values: {{ toJson .Values | quote }}
  version: {{ .Chart.Version | quote }}
  namespace: {{ .Release.Namespace | quote }}
  kube: {{ .Capabilities.KubeVersion.Version }}
  monitoring: {{ .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" | quote }}
`,
  };
}

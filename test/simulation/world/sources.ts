import type { Clock } from '../../../src/lib/time.js';
import { SourceError, type Renderable, type Sources } from '../../../src/source/sources.js';
import { randomStream } from '../random.js';
import { dataOf, secretOf } from './data.js';
import { inputsOf, manifestsOf, releaseOf } from './manifests.js';
import { ancestorsOf, rowsOf, type Commit } from './repository.js';
import type { World } from './world.js';

/** One process's view of the repository. It starts with an empty cache, as a new Pod does. */
export function sourcesOf(world: World, clock: Clock): Sources {
  const { repository, faults, noise, scheduler } = world;
  const fetched = new Set<string>();
  let shared: { at: number; tip: Commit } | undefined;

  // In a recording the moment alone decides, so that it makes no difference who asks first.
  const chance = (name: string) => (world.recording ? randomStream(scheduler.now(), name) : noise);
  const travel = () => new Promise<void>((resolve) => clock.after(chance('travel').span(2, 300), resolve));
  async function askHost<T>(question: () => T) {
    await travel();
    if (scheduler.now() < faults.gitDownUntil) throw new SourceError('the Git host answered 503', true);
    const answer = question();
    await travel();
    return answer;
  }

  async function lookUp(maxAge: number) {
    const at = clock.now();
    if (shared && maxAge > 0 && at - shared.at <= maxAge) return shared.tip;
    const tip = await askHost(() => repository.tip);
    for (let commit: Commit | undefined = tip; commit; commit = commit.parent) fetched.add(commit.sha);
    shared = { at, tip };
    return tip;
  }

  async function releaseAt({ spec }: Renderable, [revision]: string[]) {
    if (!fetched.has(revision)) {
      if (!(await askHost(() => repository.reaches(revision))))
        throw new SourceError(`the repository has no commit ${revision}`);
      fetched.add(revision);
    }
    return releaseOf(repository, spec, revision)!;
  }

  return {
    snapshot({ maxAge = 0 } = {}) {
      let looked: Promise<Commit> | undefined;
      const tip = () => (looked ??= lookUp(maxAge));
      return {
        resolve: async ({ targetRevision }) => {
          if (targetRevision !== 'main') return { revision: targetRevision! };
          const commit = await tip();
          return { revision: commit.sha, ancestors: ancestorsOf(commit).slice(0, 20) };
        },
        async tree() {
          const { sha, ...commit } = await tip();
          const files = new Map(rowsOf(commit).map((row) => [`fleet/${row.app}.json`, row]));
          return {
            resolved: { revision: sha },
            list: async () => ({ files: [...files.keys()].sort(), directories: ['fleet'] }),
            read: async (path) =>
              Buffer.from(files.get(path)!.env.endsWith('~') ? '{"app": [' : JSON.stringify(files.get(path))),
          };
        },
        holds: (_, revision) => askHost(() => repository.reaches(revision)),
      };
    },
    invalidate: () => void (shared = undefined),
    async sample(step: string, lane?: string) {
      await travel();
      return world.sample(step, lane);
    },
    async inputs(application, revisions) {
      const digest = await releaseAt(application, revisions);
      const folders = inputsOf(world.features, application.metadata.name, digest).slice(0, -1);
      return { digest, reads: Object.fromEntries(folders.map((input) => `fleet//${input}`.split('@'))), unpinned: [] };
    },
    changesBetween: async () => () => true,
    commitsBetween: async () => [],
    async render(application, revisions) {
      const release = await releaseAt(application, revisions);
      await travel();
      if (release.endsWith('.render')) throw new SourceError('kustomize build failed');
      const { name } = application.metadata;
      const manifests = manifestsOf(world.features, name, release);
      if (!world.features.data) return { manifests, warnings: [] };
      const [first, again] = ['first', 'again'].map((run) =>
        secretOf(name, String(chance(name + run).between(1e8, 1e9))),
      );
      return { manifests: [...manifests, ...dataOf(name, release), first], again: [again], warnings: [] };
    },
    close: async () => {},
  };
}

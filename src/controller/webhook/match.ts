import { unescape } from 'node:querystring';
import { TICKET } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import type { PullRequestGenerator } from '../../api/generators.js';
import { sourcesOf, type Source } from '../../api/source.js';
import { generatorsOf } from '../../generate/structure.js';
import { strategyRefOf } from '../../rollout/step/shared-strategy.js';
import type { Provider, PullRequestChange, Push } from './events.js';

/** A set's status lists no more sources than this, so a full list may lack the one in question. */
const LISTED_SOURCES = 50;
const TAG = /\{\{.*?\}\}/s;

/** Objects are indexed by topic: a repository's key, or one of these. */
const ANY_PUSH = ' push';
const ANY_PULL_REQUEST = ' pull request';

type Watched = Pick<Source, 'repoURL' | 'targetRevision'>;

/** `host/path`, the same for a repository's web, https and ssh URLs. */
export function repositoryKey(url: string): string {
  return unescape(url.trim())
    .toLowerCase()
    .replace(/^([\w.+-]+@[\w.-]+):\/?/, '$1/')
    .replace(/^([a-z+]+:\/\/)?([^/]*@)?((ssh|altssh|api)\.)?([^/:]*)(:\d*)?/, '$5')
    .replace(/^([^./]+)\.visualstudio\.com\/(defaultcollection\/)?(?!v3\/)/, 'dev.azure.com/$1/')
    .replace(/^(vs-ssh\.visualstudio\.com|dev\.azure\.com)\/v3\//, 'dev.azure.com/')
    .replace('/_git/', '/')
    .replace(/(\.git)?\/?$/, '');
}

/** Whether a text could be what a template renders to. A text without tags can only be itself. */
function couldBe(template: string, text: string): boolean {
  const [first = '', ...rest] = template.split(TAG);
  const last = rest.pop();
  if (last === undefined) return template === text;
  return text.startsWith(first) && text.endsWith(last) && rest.every((part) => text.includes(part));
}

const looksLikeRange = (revision: string): boolean => /[*^~<>=,| ]|\.x\b/i.test(revision);

function movesRevision({ refs, defaultBranch }: Push, revision = ''): boolean {
  return refs.some((ref) => {
    if (revision === '' || revision === 'HEAD') {
      return defaultBranch === undefined ? ref.startsWith('refs/heads/') : ref === `refs/heads/${defaultBranch}`;
    }
    if (ref.startsWith('refs/tags/') && looksLikeRange(revision)) return true;
    return couldBe(revision, ref) || couldBe(revision, ref.replace(/^refs\/(heads|tags)\//, ''));
  });
}

/** The sources whose repository and ref a push has moved. */
export function movedBy(push: Push, watched: readonly Watched[]): Watched[] {
  const keys = push.urls.map(repositoryKey);
  return watched.filter(({ repoURL, targetRevision }) => {
    const key = repositoryKey(repoURL.split(TAG).join('{{}}'));
    return keys.some((pushed) => couldBe(key, pushed)) && movesRevision(push, targetRevision);
  });
}

const isRolling = (set: ApplicationSet): boolean =>
  set.spec.strategy?.type === 'RollingSync' || strategyRefOf(set) !== undefined;

/** A rolling set moves its applications' pins itself. Those of another set follow their own sources. */
export function watchedBySet(set: ApplicationSet): Watched[] {
  const read = generatorsOf(set).flatMap(({ git }) =>
    git ? [{ repoURL: git.repoURL, targetRevision: git.revision }] : [],
  );
  if (!isRolling(set)) return read;
  const pins = set.status?.sources;
  return [...read, ...(pins?.length ? pins : sourcesOf(set.spec.template.spec))];
}

export function watchedByApplication({ metadata, spec }: Application): Watched[] {
  return metadata.annotations?.[TICKET] === undefined ? sourcesOf(spec) : [];
}

/** Nothing tells what a plugin reads. */
const hasPlugin = (set: ApplicationSet): boolean => set.spec.generators.some(({ plugin }) => plugin);

const mayWatchMore = (set: ApplicationSet): boolean =>
  hasPlugin(set) || (isRolling(set) && (set.status?.sources?.length ?? 0) >= LISTED_SOURCES);

function askedBy(generator: PullRequestGenerator, provider: Provider): { name: string; api?: string } | undefined {
  const spec = generator[provider];
  if (!spec) return undefined;
  const owner = 'owner' in spec ? spec.owner : spec.project;
  return { name: 'repo' in spec ? `${owner}/${spec.repo}` : owner, api: spec.api };
}

const hostOf = (url: string): string => repositoryKey(url).split('/')[0] ?? '';

function listsPullRequestsOf(generator: PullRequestGenerator, { provider, names, url }: PullRequestChange): boolean {
  const asked = askedBy(generator, provider);
  if (!asked || !names.some((name) => couldBe(asked.name.toLowerCase(), name.toLowerCase()))) return false;
  const api = asked.api || `${provider}.com`;
  return url === undefined || TAG.test(api) || hostOf(api) === hostOf(url);
}

export function concernsSet(event: Push | PullRequestChange, set: ApplicationSet): boolean {
  if (event.kind === 'push') return mayWatchMore(set) || movedBy(event, watchedBySet(set)).length > 0;
  const generators = generatorsOf(set);
  return hasPlugin(set) || generators.some(({ pullRequest }) => pullRequest && listsPullRequestsOf(pullRequest, event));
}

export function topicsOfSources(watched: readonly Watched[]): string[] {
  return [...new Set(watched.map(({ repoURL }) => (TAG.test(repoURL) ? ANY_PUSH : repositoryKey(repoURL))))];
}

export function topicsOfSet(set: ApplicationSet): string[] {
  const asksHosts = hasPlugin(set) || generatorsOf(set).some(({ pullRequest }) => pullRequest);
  const wildcards = [...(mayWatchMore(set) ? [ANY_PUSH] : []), ...(asksHosts ? [ANY_PULL_REQUEST] : [])];
  return [...topicsOfSources(watchedBySet(set)), ...wildcards];
}

export function topicsOfEvent(event: Push | PullRequestChange): string[] {
  return event.kind === 'push' ? [...new Set(event.urls.map(repositoryKey)), ANY_PUSH] : [ANY_PULL_REQUEST];
}

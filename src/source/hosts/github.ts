import { z } from 'zod';
import type { PullRequestGenerator, ScmProviderGenerator } from '../../api/generators.js';
import { secretValue } from '../../api/object.js';
import type { PullRequest, ScmRepository } from '../../generate/inputs.js';
import { digestOf } from '../../lib/json.js';
import { gitHubAppOf, requestGitHubToken, type CallGitHub } from '../logins/github-app.js';
import { tokenFor, type Access } from './access.js';
import { parseHttpUrl } from './allow-list.js';
import { bearer, parseReply } from './client.js';
import { apiBase, Endpoint, nextLink, segment, segments, type Paging } from './endpoint.js';
import { HostError } from './host-error.js';

type Organization = NonNullable<ScmProviderGenerator['github']>;
type Repository = NonNullable<PullRequestGenerator['github']>;

const GITHUB = 'https://api.github.com';

const paging: Paging = {
  first: { per_page: 100 },
  fullPage: 100,
  read: (request, reply, item) => ({ items: parseReply(request, reply, z.array(item)), next: nextLink(reply) }),
};

const repository = z.object({
  id: z.number(),
  name: z.string(),
  owner: z.object({ login: z.string() }),
  ssh_url: z.string(),
  clone_url: z.string(),
  default_branch: z.string().nullish(),
  topics: z.array(z.string()).nullish(),
  archived: z.boolean().nullish(),
});

const branch = z
  .object({ name: z.string(), commit: z.object({ sha: z.string() }) })
  .transform(({ name, commit }) => ({ name, sha: commit.sha }));

/** Gitea describes a pull request in the same way. */
export const pullRequest = z
  .object({
    number: z.number(),
    title: z.string(),
    user: z.object({ login: z.string() }).nullish(),
    head: z.object({ ref: z.string(), sha: z.string() }),
    base: z.object({ ref: z.string() }),
    labels: z.array(z.object({ name: z.string() })).nullish(),
  })
  .transform(({ number, title, user, head, base, labels }): PullRequest => ({
    number,
    title,
    author: user?.login ?? '',
    branch: head.ref,
    targetBranch: base.ref,
    headSha: head.sha,
    labels: labels?.map(({ name }) => name) ?? [],
  }));

/** Hosts named `api.…` serve the API at their root, as github.com and ghe.com do. Enterprise Server has a prefix. */
function githubApi(api: string | undefined): string {
  if (!api) return GITHUB;
  return /(^|\.)api\./.test(parseHttpUrl(api).hostname) ? apiBase(api, '') : apiBase(api, '/api/v3');
}

/** The App is an administrator's, so a set may use it only on the App's own host or on one that is listed. */
async function connectAsApp(secretName: string, spec: Organization | Repository, access: Access): Promise<Endpoint> {
  const secret = access.repoCreds(secretName);
  if (!secret)
    throw new HostError(`appSecretName: the controller's namespace has no repo-creds Secret "${secretName}"`);
  const field = (key: string): string | undefined => secretValue(secret, key);
  const missing = ['githubAppID', 'githubAppPrivateKey'].find((key) => !field(key));
  if (missing) throw new HostError(`appSecretName: Secret "${secretName}" has no ${missing}`);
  const home = githubApi(field('githubAppEnterpriseBaseUrl')?.trim());
  const apiUrl = spec.api ? githubApi(spec.api) : home;
  const asked = parseHttpUrl(apiUrl);
  if (asked.origin !== parseHttpUrl(home).origin && !access.client.allowList.names(asked)) {
    throw new HostError(
      `the GitHub App in "${secretName}" is not for ${asked.origin}; set its githubAppEnterpriseBaseUrl`,
    );
  }
  const app = { ...gitHubAppOf(field, 'organization' in spec ? spec.organization : spec.owner), apiUrl };
  const call: CallGitHub = (method, url, authorization) =>
    access.client.send({ method, url, credentials: { authorization } });
  const token = await access.appTokens.get(app, (now) => requestGitHubToken(app, call, now));
  // The token changes every hour, while the installation's rate limit and its view stay the same.
  return new Endpoint(access.client, apiUrl, { credentials: bearer(token), identity: digestOf(app) });
}

async function connect(spec: Organization | Repository, access: Access): Promise<Endpoint> {
  if (spec.appSecretName) return connectAsApp(spec.appSecretName, spec, access);
  const base = githubApi(spec.api);
  const token = await tokenFor(spec, { variable: 'GITHUB_TOKEN', base, vendorOrigin: GITHUB }, access);
  return new Endpoint(access.client, base, { credentials: token ? bearer(token) : undefined });
}

export async function githubRepositories(spec: Organization, https: boolean, access: Access): Promise<ScmRepository[]> {
  const api = await connect(spec, access);
  const all = await api.list(`orgs/${segment(spec.organization)}/repos`, repository, paging);
  return all
    .filter(({ archived }) => !(archived && spec.excludeArchivedRepos))
    .map((found): ScmRepository => {
      const root = `repos/${segment(found.owner.login)}/${segment(found.name)}`;
      return {
        organization: found.owner.login,
        repository: found.name,
        id: found.id,
        url: https ? found.clone_url : found.ssh_url,
        labels: () => Promise.resolve(found.topics ?? []),
        async branches() {
          if (spec.allBranches) return api.list(`${root}/branches`, branch, paging);
          if (!found.default_branch) return [];
          const tip = await api.find(`${root}/branches/${segments(found.default_branch)}`, branch);
          return tip ? [tip] : [];
        },
        hasPath: async ({ name }, path) => api.has(`${root}/contents/${segments(path)}`, { ref: name }),
      };
    });
}

export async function githubPullRequests(spec: Repository, access: Access): Promise<PullRequest[]> {
  const api = await connect(spec, access);
  return api.list(`repos/${segment(spec.owner)}/${segment(spec.repo)}/pulls`, pullRequest, paging);
}

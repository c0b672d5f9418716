import type { Reply } from '../../lib/http/exchange.js';
import { clip } from '../../lib/json.js';
import { parseAddress } from '../address.js';
import { bearer, type HostRequest } from './client.js';
import { apiBase, segment, segments } from './endpoint.js';
import { shown } from './host-error.js';

export type CommitState = 'running' | 'succeeded' | 'failed' | 'cancelled';

export interface CommitStatus {
  repoURL: string;
  commit: string;
  state: CommitState;
  /** A later status of the same name replaces this one. */
  name: string;
  description: string;
}

export interface StatusHost {
  type: 'github' | 'gitlab' | 'gitea';
  /** The address of its web pages. */
  url: URL;
  token: string;
}

/** GitHub refuses a longer one. */
const LONGEST_DESCRIPTION = 140;

/** Gitea has the same words. */
const GITHUB_STATES = { running: 'pending', succeeded: 'success', failed: 'failure', cancelled: 'error' };
const GITLAB_STATES = { running: 'running', succeeded: 'success', failed: 'failed', cancelled: 'canceled' };

/** The path of a repository on a host, such as `shop/deploy`, or undefined if it lives elsewhere. */
function repositoryOn(server: URL, repoURL: string): string | undefined {
  const { scheme, hostname, host, path } = parseAddress(repoURL);
  const overSsh = scheme === 'ssh';
  if (scheme === 'oci' || (overSsh ? hostname.toLowerCase() !== server.hostname : host !== server.host))
    return undefined;
  const prefix = overSsh ? '/' : server.pathname.replace(/\/*$/, '/');
  return path.startsWith(prefix) ? path.slice(prefix.length).replace(/\.git$/, '') : undefined;
}

/** GitHub's own hosts serve the API under another name; Enterprise Server has it under a path. */
function githubApiOf(url: URL): string {
  const hosted = url.hostname === 'github.com' || url.hostname.endsWith('.ghe.com');
  return hosted ? `https://api.${url.hostname}` : apiBase(shown(url), '/api/v3');
}

/** The POST that sets a status, or undefined if the repository is not on this host. */
export function statusRequest({ type, url, token }: StatusHost, status: CommitStatus): HostRequest | undefined {
  const { commit, state, name } = status;
  const repository = repositoryOn(url, status.repoURL);
  if (!repository) return undefined;
  // GitHub also refuses characters outside the basic plane, such as emoji, in a description.
  const description = clip(status.description.replace(/[\u{10000}-\u{10ffff}]/gu, ''), LONGEST_DESCRIPTION);
  if (type === 'gitlab') {
    return {
      url: `${apiBase(shown(url), '/api/v4')}/projects/${segment(repository)}/statuses/${commit}`,
      credentials: bearer(token),
      body: JSON.stringify({ state: GITLAB_STATES[state], name, description }),
    };
  }
  const api = type === 'github' ? githubApiOf(url) : apiBase(shown(url), '/api/v1');
  return {
    url: `${api}/repos/${segments(repository)}/statuses/${commit}`,
    credentials: type === 'github' ? bearer(token) : { authorization: `token ${token}` },
    body: JSON.stringify({ state: GITHUB_STATES[state], context: name, description }),
  };
}

/** GitLab refuses to give a status the state that it already has. */
export function isUnchanged({ status, body }: Reply): boolean {
  return status === 400 && body.includes('Cannot transition status');
}

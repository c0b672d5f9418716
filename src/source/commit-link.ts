import { parseAddress } from './address.js';

/** The web page of a commit, going by the layout that each kind of host has. Undefined for a host without pages. */
export function commitLink(repoURL: string, revision: string): string | undefined {
  const { scheme, host, hostname, path } = parseAddress(repoURL);
  if (scheme === 'file' || scheme === 'oci') return undefined;
  const repository = path.replace(/\.git$/, '');
  const region = /^git-codecommit\.([\w-]+)\.amazonaws\.com$/.exec(hostname)?.[1];
  if (region) {
    const name = repository.split('/').at(-1);
    return `https://${region}.console.aws.amazon.com/codesuite/codecommit/repositories/${name}/commit/${revision}`;
  }
  if (hostname === 'ssh.dev.azure.com')
    return `https://dev.azure.com${repository.replace(/^\/v3(.*)(\/[^/]+)$/, '$1/_git$2')}/commit/${revision}`;
  const site = scheme === 'ssh' ? `https://${hostname.replace(/^(alt)?ssh\./, '')}` : `${scheme}://${host}`;
  // Bitbucket Data Center clones from /scm, or over SSH from a port of its own.
  const onServer = host.endsWith(':7999') ? /^()\/([^/]+)\/([^/]+)$/ : /^(.*)\/scm\/([^/]+)\/([^/]+)$/;
  if (onServer.test(repository))
    return `${site}${repository.replace(onServer, '$1/projects/$2/repos/$3')}/commits/${revision}`;
  return `${site}${repository}/${hostname.endsWith('bitbucket.org') ? 'commits' : 'commit'}/${revision}`;
}

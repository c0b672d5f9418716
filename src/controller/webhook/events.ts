import { z } from 'zod';
import type { PullRequestGenerator } from '../../api/generators.js';

export type Provider = keyof Pick<
  PullRequestGenerator,
  'github' | 'gitlab' | 'gitea' | 'bitbucket' | 'bitbucketServer' | 'azuredevops'
>;

export interface Push {
  kind: 'push';
  /** The repository under each of its URLs. */
  urls: string[];
  /** In full, as `refs/heads/main`. */
  refs: string[];
  /** Absent where the host does not say. */
  defaultBranch?: string;
}

export interface PullRequestChange {
  kind: 'pullRequest';
  provider: Provider;
  /** The names that a generator may use for the repository: `owner/repo`, or an ID. */
  names: string[];
  /** A URL on the host, where its name can be compared with a generator's. */
  url?: string;
}

/** What a webhook says, whoever sent it. `nothing` is a ping, or a change that no generator can see. */
export type HostEvent = Push | PullRequestChange | { kind: 'nothing' };

/** The payload of each event that a sender may be subscribed to. */
export type Payloads = (event: string) => z.ZodType<HostEvent> | undefined;

const NOTHING: HostEvent = { kind: 'nothing' };
const ping = z.unknown().transform(() => NOTHING);
const text = z.string().max(2048);
const maybe = text.nullish();

function push(urls: (string | null | undefined)[], refs: string[], defaultBranch?: string | null): HostEvent {
  return { kind: 'push', urls: urls.flatMap((url) => url || []), refs, defaultBranch: defaultBranch || undefined };
}

const hubPush = z
  .object({
    ref: text,
    repository: z.object({ html_url: maybe, clone_url: maybe, ssh_url: maybe, default_branch: maybe }),
  })
  .transform(({ ref, repository: it }) => push([it.html_url, it.clone_url, it.ssh_url], [ref], it.default_branch));

const ROW_CHANGING_ACTIONS = /^(opened|closed|reopened|edited|synchronized?|(un)?labeled|label_(updated|cleared))$/;

/** GitHub and Gitea. */
export function hubPayloads(provider: 'github' | 'gitea'): Payloads {
  const pullRequest = z
    .object({
      action: text,
      repository: z.object({ name: text, owner: z.object({ login: text }), html_url: maybe, url: maybe }),
    })
    .transform(({ action, repository: { name, owner, html_url, url } }): HostEvent => {
      if (!ROW_CHANGING_ACTIONS.test(action)) return NOTHING;
      // A Gitea in the cluster is usually asked under another name than the one that it gives itself.
      const where = provider === 'github' ? (url ?? html_url ?? undefined) : undefined;
      return { kind: 'pullRequest', provider, names: [`${owner.login}/${name}`], url: where };
    });
  const payloads = new Map<string, z.ZodType<HostEvent>>([
    ['ping', ping],
    ['push', hubPush],
    ['pull_request', pullRequest],
  ]);
  return (event) => payloads.get(event);
}

const gitlabProject = z.object({ web_url: maybe, git_http_url: maybe, git_ssh_url: maybe, default_branch: maybe });

const pushTo = (project: z.infer<typeof gitlabProject>, refs: string[]): HostEvent =>
  push([project.web_url, project.git_http_url, project.git_ssh_url], refs, project.default_branch);

const gitlabPush = z
  .object({ ref: text, project: gitlabProject })
  .transform(({ ref, project }) => pushTo(project, [ref]));

const gitlabRepositoryUpdate = z
  .object({ refs: z.array(text), project: gitlabProject })
  .transform(({ refs, project }) => pushTo(project, refs));

const gitlabMergeRequest = z
  .object({
    project: z.object({ id: z.number(), path_with_namespace: maybe, web_url: maybe }),
    object_attributes: z.object({ action: maybe }),
  })
  .transform(({ project, object_attributes: { action } }): HostEvent => {
    if (!/^(open|close|reopen|update|merge)$/.test(action ?? '')) return NOTHING;
    const names = [String(project.id), ...(project.path_with_namespace ? [project.path_with_namespace] : [])];
    return { kind: 'pullRequest', provider: 'gitlab', names, url: project.web_url ?? undefined };
  });

const GITLAB_SYSTEM_EVENTS = new Map<string, z.ZodType<HostEvent>>([
  ['push', gitlabPush],
  ['tag_push', gitlabPush],
  ['repository_update', gitlabRepositoryUpdate],
  ['merge_request', gitlabMergeRequest],
]);

/** An instance sends every kind of event to its system hooks, and switches off a hook that refuses some. */
const gitlabSystemHook = z
  .looseObject({ event_name: maybe, object_kind: maybe })
  .transform((payload, context): HostEvent => {
    const result = GITLAB_SYSTEM_EVENTS.get(payload.event_name ?? payload.object_kind ?? '')?.safeParse(payload);
    for (const { path, message } of result?.error?.issues ?? []) context.addIssue({ code: 'custom', path, message });
    return result?.data ?? NOTHING;
  });

export const gitlabPayloads: Payloads = (event) => {
  if (event === 'Push Hook' || event === 'Tag Push Hook') return gitlabPush;
  if (event === 'System Hook') return gitlabSystemHook;
  return event === 'Merge Request Hook' ? gitlabMergeRequest : undefined;
};

const cloudRef = z.object({ type: text, name: text }).nullish();

const cloudPush = z
  .object({
    repository: z.object({ links: z.object({ html: z.object({ href: text }) }) }),
    push: z.object({ changes: z.array(z.object({ new: cloudRef, old: cloudRef })) }),
  })
  .transform(({ repository, push: { changes } }) => {
    const refs = changes.flatMap((change) => change.new ?? change.old ?? []);
    const full = refs.map(({ type, name }) => `refs/${type.endsWith('tag') ? 'tags' : 'heads'}/${name}`);
    return push([repository.links.html.href], full);
  });

const cloudPullRequest = z
  .object({ repository: z.object({ full_name: text }) })
  .transform(({ repository }): HostEvent => ({
    kind: 'pullRequest',
    provider: 'bitbucket',
    names: [repository.full_name],
  }));

export const bitbucketPayloads: Payloads = (event) => {
  if (event === 'repo:push') return cloudPush;
  return /^pullrequest:(created|updated|fulfilled|rejected)$/.test(event) ? cloudPullRequest : undefined;
};

const serverPush = z
  .object({
    repository: z.object({ links: z.object({ clone: z.array(z.object({ href: text })).max(10) }) }),
    changes: z.array(z.object({ ref: z.object({ id: text }) })),
  })
  .transform(({ repository, changes }) =>
    push(
      repository.links.clone.map(({ href }) => href),
      changes.map(({ ref }) => ref.id),
    ),
  );

const serverRepository = z.object({ slug: text, project: z.object({ key: text }) });

const serverPullRequest = z
  .object({ pullRequest: z.object({ toRef: z.object({ repository: serverRepository }) }) })
  .transform(({ pullRequest }): HostEvent => {
    const { project, slug } = pullRequest.toRef.repository;
    return { kind: 'pullRequest', provider: 'bitbucketServer', names: [`${project.key}/${slug}`] };
  });

export const bitbucketServerPayloads: Payloads = (event) => {
  if (event === 'diagnostics:ping') return ping;
  if (event === 'repo:refs_changed') return serverPush;
  return /^pr:(opened|from_ref_updated|modified|merged|declined|deleted)$/.test(event) ? serverPullRequest : undefined;
};

/** A repository that has its project's name is at both `…/web/_git/web` and `…/_git/web`. */
function azureUrls(remoteUrl: string, name?: string | null, project?: string | null): string[] {
  const [root = '', last] = remoteUrl.split('/_git/');
  if (!last || !name || name.toLowerCase() !== project?.toLowerCase()) return [remoteUrl];
  // The organization may have that name too, so a root that ends in it could be of either form.
  const shorter = root.toLowerCase().endsWith(`/${last.toLowerCase()}`) ? [root.slice(0, -last.length - 1)] : [];
  return [root, `${root}/${last}`, ...shorter].map((each) => `${each}/_git/${last}`);
}

/** Azure DevOps names the event in the payload, not in a header. */
const azure = z
  .discriminatedUnion('eventType', [
    z.object({
      eventType: z.literal('git.push'),
      resource: z.object({
        refUpdates: z.array(z.object({ name: text })),
        repository: z.object({
          name: maybe,
          project: z.object({ name: maybe }).nullish(),
          remoteUrl: text,
          sshUrl: maybe,
          defaultBranch: maybe,
        }),
      }),
    }),
    z.object({
      eventType: z.enum(['git.pullrequest.created', 'git.pullrequest.updated', 'git.pullrequest.merged']),
      resource: z.object({ repository: z.object({ name: text, project: z.object({ name: text }) }) }),
    }),
  ])
  .transform(({ eventType, resource }): HostEvent => {
    if (eventType === 'git.push') {
      const { name, project, remoteUrl, sshUrl, defaultBranch } = resource.repository;
      const refs = resource.refUpdates.map((update) => update.name);
      const urls = [...azureUrls(remoteUrl, name, project?.name), sshUrl];
      return push(urls, refs, defaultBranch?.replace('refs/heads/', ''));
    }
    const { project, name } = resource.repository;
    return { kind: 'pullRequest', provider: 'azuredevops', names: [`${project.name}/${name}`] };
  });

export const azurePayloads: Payloads = () => azure;

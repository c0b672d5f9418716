import type { GeneratedApplication } from '../api/application.js';
import type { KnownClusters } from '../api/cluster.js';
import type { DecisionGenerator, PullRequestGenerator, ScmProviderGenerator } from '../api/generators.js';
import type { JsonObject } from '../lib/json.js';

/** The files of one commit. */
export interface GitTree {
  /** Of the commit or of one of its submodules, as paths from the root. Submodules are named and not entered. */
  list(submodule?: string): Promise<{ files: string[]; directories: string[]; submodules?: string[] }>;
  read(path: string): Promise<Uint8Array>;
}

export interface ScmBranch {
  name: string;
  /** The commit at its tip, or empty where the host does not say. */
  sha: string;
}

/** A repository on a Git host. Whatever costs a request is a method, so that filters can spare it. */
export interface ScmRepository {
  organization: string;
  repository: string;
  /** The host's own ID, in the host's own type. */
  id: string | number;
  /** In the generator's `cloneProtocol`. */
  url: string;
  labels(): Promise<string[]>;
  /** The default branch, or all of them if the provider sets `allBranches`. None skips the repository. */
  branches(): Promise<ScmBranch[]>;
  /** Whether a file or directory exists on a branch. */
  hasPath(branch: ScmBranch, path: string): Promise<boolean>;
}

export interface PullRequest {
  number: number;
  title: string;
  author: string;
  branch: string;
  targetBranch: string;
  headSha: string;
  labels: string[];
}

export interface Decisions {
  /** The key of an item that holds a cluster's name. Empty if the ConfigMap sets none. */
  matchKey: string;
  /** The items of the status lists of all the selected resources. */
  items: JsonObject[];
}

/**
 * The world as one look at one set sees it. Each answer is whole, or the method throws an Error that says why not;
 * its message goes into status, so it holds no credential. Answers are never changed by the caller.
 * Filters, post selectors and `values` are the caller's job. Equal questions are asked once per look.
 */
export interface GeneratorInputs {
  clusters(): KnownClusters;
  projectExists(name: string): boolean;
  /** Why no generator of this set may run. */
  refusal?: string;
  /** Why this set may not write an Application that is otherwise valid. */
  refusalOf?: (application: GeneratedApplication) => string | undefined;
  /** `project` selects credentials. It is absent when the template's project is itself a template. */
  tree(repoURL: string, revision: string, project?: string): Promise<GitTree>;
  /** Every repository of the generator's one provider, in the host's order. */
  repositories(generator: ScmProviderGenerator): Promise<ScmRepository[]>;
  /** The pull requests that carry the provider's `labels`. Honours `continueOnRepoNotFoundError`. */
  pullRequests(generator: PullRequestGenerator): Promise<PullRequest[]>;
  /** The plugin's `output.parameters`. */
  plugin(configMapName: string, parameters: JsonObject): Promise<JsonObject[]>;
  /** The generator has exactly one of `name` and `labelSelector`. Finding no resource is an error. */
  decisions(generator: DecisionGenerator): Promise<Decisions>;
  /** Argo's `--enable-new-git-file-globbing`: in a `files` pattern, `*` stays inside one directory. */
  newFileGlobbing?: boolean;
  /** For template functions that read the clock or are random. Without it they fail. */
  entropy?: { now(): number; random(): number };
  /** Awaited after every few hundred rows, with the steps that they took, so that a huge set can let other work run. */
  yieldToEventLoop?(work: number): Promise<void>;
}

import type { ApplicationSpec } from '../api/application-spec.js';
import type { ConfigMap, Manifest, Secret } from '../api/object.js';
import type { Source } from '../api/source.js';

/** What rendering needs to know of an Application. */
export interface Renderable {
  metadata: { name: string; namespace?: string; annotations?: Record<string, string> };
  spec: ApplicationSpec;
}

/** What a source's `targetRevision` stands for. */
export interface Resolved {
  /** A commit, a chart version or an OCI digest. */
  revision: string;
  subject?: string;
  committedAt?: string;
  ancestors?: string[];
}

export interface Inputs {
  /** Covers all that rendering reads from the sources, and not the commits themselves where that can be told. */
  digest: string;
  /** The version of each thing that is read, as a plan's targets hold them. */
  reads: Record<string, string>;
  /** Inputs that no revision fixes, such as remote bases and dependency ranges, described for people. */
  unpinned: string[];
  /** A commit that touches none of these paths, in any source, gives the same answer. Absent if any commit may change it. */
  scope?: string[];
}

/** The destination cluster, as Helm sees it. */
export interface Capabilities {
  kubeVersion: string;
  apiVersions: string[];
}

export interface Rendered {
  /** Lists are expanded and repeats removed; namespaces are as written. Shared with the cache, so never changed. */
  manifests: readonly Manifest[];
  warnings: { type: string; message: string }[];
  /** What a second render of the same inputs gave, where that differs: as with a random password. */
  again?: readonly Manifest[];
  /** A plugin made some of it, so it may hold decrypted values anywhere. */
  confidential?: boolean;
  /** Why it must not be applied: it holds a placeholder or ciphertext that a plugin should have replaced. */
  unfilled?: string;
  /** The Helm charts that made it, and the dependencies that they declare. */
  charts?: RenderedChart[];
}

export interface RenderedChart {
  name: string;
  version: string;
}

export interface LoggedCommit {
  revision: string;
  author: string;
  subject: string;
  /** Only the earlier revision has it, as after a force-push or a change of branch. */
  withdrawn?: true;
}

/** The files of one commit. */
export interface Tree {
  resolved: Resolved;
  /** Of the commit or of one of its submodules, as paths from the root. Submodules are named and not entered. */
  list(submodule?: string): Promise<{ files: string[]; directories: string[]; submodules?: string[] }>;
  read(path: string): Promise<Buffer>;
}

/** One look at the world: each repository and ref is looked up once, and keeps that answer. */
export interface Snapshot {
  resolve(source: Source, project: string): Promise<Resolved>;
  /** The commit that `resolve` gives for this repository and ref. With no project, only unscoped credentials apply. */
  tree(repoURL: string, targetRevision: string, project?: string): Promise<Tree>;
  /** Whether a revision can still be fetched: false for a commit that no ref leads to after a force-push. */
  holds(source: Source, revision: string, project: string): Promise<boolean>;
}

/** Git, Helm and OCI repositories. Reconcilers reach them only through this. Failures are SourceErrors. */
export interface Sources {
  /** `maxAge` lets it share look-ups made up to that many milliseconds ago. Default: 0. */
  snapshot(options?: { maxAge?: number }): Snapshot;
  /** Forgets shared look-ups of a repository, after news of a push. */
  invalidate(repoURL: string): void;
  /** `revisions` has one entry per source. A missing path is an error. */
  inputs(application: Renderable, revisions: string[]): Promise<Inputs>;
  /** Tells whether a path, or anything in it or on the way to it, differs between two revisions. */
  changesBetween(source: Source, project: string, revisions: [string, string]): Promise<(path: string) => boolean>;
  /** The commits that one revision has and the other lacks, newest first. A source that is not in Git has none. */
  commitsBetween(source: Source, project: string, revisions: [string, string], limit: number): Promise<LoggedCommit[]>;
  /** Needs no network for revisions that were fetched before. Asks for capabilities only if a tool reads them. */
  render(application: Renderable, revisions: string[], capabilities: () => Promise<Capabilities>): Promise<Rendered>;
  /** The names of the plugin sidecars that have started. */
  plugins(): Promise<string[]>;
  close(): Promise<void>;
}

/** The controller's namespace, where Argo keeps credentials and settings. */
export interface SourceSettings {
  /** Without it, every application counts as one of that namespace. */
  namespace?: string;
  /** Secrets labelled `argocd.argoproj.io/secret-type`. The same array is returned until one changes. */
  secrets(): readonly Secret[];
  configMap(name: string): ConfigMap | undefined;
  /** The rules of a project that tenants use. Default: none is. */
  confinement?(project: string): Confinement | undefined;
  /** Whether a project's sourceRepos admit a URL. Default: they admit all. */
  permits?(project: string, url: string): boolean;
}

/** Says why a project does not list a URL, if it does not. */
export type Confinement = (url: string) => string | undefined;

/** Its message never holds a credential. */
export class SourceError extends Error {
  constructor(
    message: string,
    /** An outage, which is waited out, rather than a fault in the source. */
    readonly transient = false,
  ) {
    super(message);
  }
}

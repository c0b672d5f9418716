import { DEPENDS_ON, RESOURCES_FINALIZER } from '../../../src/api/annotations.js';
import type { ApplicationSpec } from '../../../src/api/application-spec.js';
import type { KubeObject, Manifest } from '../../../src/api/object.js';
import { NEIGHBOURS, type Features, type Step } from '../scenario.js';
import type { Lanes, Wiring } from '../wiring.js';
import { baseOf, REPO_URL, rowsOf, type Commit, type Repository } from './repository.js';

export const NAMESPACE = 'fleet';
export const SET = 'shop';
export const NEIGHBOUR = 'blog';
export const REMOTE = 'https://remote.example.test';

export const inFleet = (name: string) => ({ namespace: NAMESPACE, name });
export const inApps = (name: string) => ({ namespace: 'apps', name });

/** What people have written in the set. */
export interface Intent {
  steps: Step[];
  /** The list generator's rows. */
  fleet: Record<string, string>;
  wiring?: Wiring;
  lanes?: Lanes;
  /** A value in the template that reaches every rendered object. */
  flavour: number;
}

/** Nobody edits the second set. */
export const NEIGHBOUR_INTENT: Intent = {
  steps: [{ name: 'dev' }, { name: 'prod', approval: true }],
  fleet: NEIGHBOURS,
  flavour: 1,
};

export const NEIGHBOUR_WIRING: Wiring = { dependencies: { y: ['a'] } };

export const setOf = (app: string) => (app in NEIGHBOURS ? NEIGHBOUR : SET);

/** Names all that an application's render depends on: `v3.f1`, `v3b2.f1` on a base, or `v4.f1.pods` with a flaw. */
export function releaseName({ contents }: Commit, app: string, flavour: number | string) {
  const [own, base] = [contents[app], contents[baseOf(app)]];
  const flaw = own.flaw ?? base?.flaw;
  return `v${own.version}${base ? `b${base.version}` : ''}.f${flavour}${flaw ? `.${flaw}` : ''}`;
}

/** What a release is made of, each as `<name>@<version>`. A release by hand is made of nothing. */
export function inputsOf({ bases }: Features, app: string, release: string) {
  const [, own, base, flavour] = /^v(\d+)b?(\d*)\.f(\d+)/.exec(release) ?? [];
  if (!own) return [];
  return [
    `apps/${app}@${own}`,
    ...(bases ? [`bases/${baseOf(app)}@${base}`] : []),
    `flavour of ${setOf(app)}@${flavour}`,
  ];
}

/** The release that a spec stands for at a revision, by default its own. */
export function releaseOf(repository: Repository, { source }: ApplicationSpec, revision = source!.targetRevision) {
  const commit = repository.at(revision);
  return (
    commit && releaseName(commit, source!.path!.slice('apps/'.length), source!.kustomize!.commonAnnotations!.flavour)
  );
}

/** The application and release that a workload was rendered from. */
export const stampOf = ({ metadata: { annotations } }: KubeObject) => ({
  app: annotations?.app,
  release: annotations?.release,
});

export function manifestsOf(features: Features, app: string, release: string): Manifest[] {
  const object = (apiVersion: string, kind: string, name: string, body: object, annotations = {}) => ({
    apiVersion,
    kind,
    metadata: { name, annotations: { app, release, ...annotations } },
    ...body,
  });
  const template = { spec: { containers: [{ name: 'main', image: release }] } };
  const tidy = features.tidyHooks && { 'argocd.argoproj.io/hook-delete-policy': 'HookSucceeded,BeforeHookCreation' };
  const hook = (type: string) =>
    object(
      'batch/v1',
      'Job',
      `${app}-${type.toLowerCase()}`,
      { spec: { template } },
      { 'argocd.argoproj.io/hook': type, ...tidy },
    );
  const widget = object('example.test/v1', 'Widget', app, { spec: { size: 1 } });
  const bulk = Array.from({ length: app === 'a' ? (features.bulk ?? 0) : 0 }, (_, index) =>
    object('v1', 'ConfigMap', `${app}-${index}-`.padEnd(250, 'x'), {}, { release: undefined }),
  );
  return [
    object('apps/v1', 'Deployment', app, { spec: { selector: { matchLabels: { app } }, template } }),
    features.preSync && hook('PreSync'),
    features.postSync && hook('PostSync'),
    features.hashedConfig && object('v1', 'ConfigMap', `${app}-${release.toLowerCase()}`, { data: { release } }),
    features.widget && { ...widget, metadata: { ...widget.metadata, namespace: 'stray' } },
    ...bulk,
  ].filter(Boolean) as Manifest[];
}

export function setSpecOf(features: Features, { steps, flavour, lanes, ...rows }: Intent) {
  const generator = features.gitGenerator
    ? { git: { repoURL: REPO_URL, revision: 'main', files: [{ path: 'fleet/*.json' }] } }
    : { list: { elements: rowsOf(rows) } };
  return {
    generators: [generator],
    syncPolicy: { preserveResourcesOnDeletion: !features.cascade },
    strategy: {
      type: 'RollingSync',
      deletionOrder: features.reverseDeletion ? 'Reverse' : undefined,
      rollingSync: {
        lanes: lanes && { by: 'service', ...lanes },
        onFailure: features.autoRollback ? 'Rollback' : undefined,
        steps: steps.map((step) => ({
          ...step,
          checks: step.checks ? [{ name: step.name, http: { url: 'https://checks.example.test' } }] : undefined,
          matchExpressions: [{ key: 'env', operator: 'In', values: [step.name] }],
        })),
      },
    },
    template: {
      metadata: {
        name: '{{app}}',
        labels: { env: '{{env}}', service: '{{service}}' },
        annotations: { [DEPENDS_ON]: '{{after}}' },
        finalizers: features.cascade ? [RESOURCES_FINALIZER] : undefined,
      },
      spec: {
        project: 'default',
        info: features.largeSpecs ? [{ name: 'note', value: 'x'.repeat(4096) }] : undefined,
        source: {
          repoURL: REPO_URL,
          targetRevision: 'main',
          path: 'apps/{{app}}',
          kustomize: { commonAnnotations: { flavour: String(flavour) } },
        },
        destination: { server: features.remote ? REMOTE : 'https://kubernetes.default.svc', namespace: 'apps' },
        syncPolicy: {
          automated: { prune: true, selfHeal: features.selfHeal },
          retry: features.retry ? { limit: 1, backoff: { duration: '5s' } } : undefined,
        },
      },
    },
  };
}

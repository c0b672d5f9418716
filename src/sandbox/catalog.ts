import {
  ETCD,
  HELM,
  HELM3,
  JSONNET,
  KUBE_APISERVER,
  KUBE_CONTROLLER_MANAGER,
  KUBECTL,
  KUSTOMIZE,
  type Downloads,
} from './downloads.js';

export interface Program {
  /** Arguments with which a working copy exits 0 without touching the network. */
  probe: string[];
  /** A conda-forge package and its version. */
  conda?: string;
  /** The program's name inside that package, if it differs. */
  condaName?: string;
  /** For a machine with no conda client. */
  downloads?: Downloads;
  /** Where a person gets it. */
  home: string;
}

const KUBERNETES = 'https://kubernetes.io/releases/download/';

export const CATALOG = {
  etcd: {
    probe: ['--version'],
    conda: 'etcd=3.4.16',
    downloads: ETCD,
    home: 'https://github.com/etcd-io/etcd/releases',
  },
  'kube-apiserver': {
    probe: ['--version'],
    conda: 'kubernetes-server=1.34.3',
    downloads: KUBE_APISERVER,
    home: KUBERNETES,
  },
  'kube-controller-manager': {
    probe: ['--version'],
    conda: 'kubernetes-server=1.34.3',
    downloads: KUBE_CONTROLLER_MANAGER,
    home: KUBERNETES,
  },
  kubectl: { probe: ['version', '--client'], conda: 'kubernetes-client=1.34.3', downloads: KUBECTL, home: KUBERNETES },
  helm: {
    probe: ['version'],
    conda: 'kubernetes-helm=4.2.0',
    downloads: HELM,
    home: 'https://helm.sh/docs/intro/install/',
  },
  helm3: {
    probe: ['version'],
    conda: 'kubernetes-helm=3.19.0',
    condaName: 'helm',
    downloads: HELM3,
    home: 'https://helm.sh/docs/v3/intro/install/',
  },
  'git-lfs': { probe: ['version'], conda: 'git-lfs=3.7.1', home: 'https://git-lfs.com/' },
  sops: {
    probe: ['--disable-version-check', '--version'],
    conda: 'go-sops=3.13.1',
    home: 'https://github.com/getsops/sops/releases',
  },
  'age-keygen': { probe: ['--version'], conda: 'age=1.3.1', home: 'https://github.com/FiloSottile/age/releases' },
  kustomize: {
    probe: ['version'],
    conda: 'kustomize=5.8.1',
    downloads: KUSTOMIZE,
    home: 'https://github.com/kubernetes-sigs/kustomize/releases',
  },
  argocd: {
    probe: ['version', '--client'],
    conda: 'argocd-cli=3.4.3',
    home: 'https://github.com/argoproj/argo-cd/releases',
  },
  'redis-server': { probe: ['--version'], conda: 'redis-server=8.8.0', home: 'https://redis.io/downloads/' },
  gitea: { probe: ['--version'], conda: 'gitea=1.25.5', home: 'https://dl.gitea.com/gitea/' },
  prometheus: { probe: ['--version'], conda: 'prometheus=2.34.0', home: 'https://prometheus.io/download/' },
  // conda-forge's prometheus package lacks it.
  promtool: { probe: ['--version'], home: 'https://prometheus.io/download/, or the Debian package prometheus' },
  oras: { probe: ['version'], conda: 'oras=1.2.3', home: 'https://github.com/oras-project/oras/releases' },
  // conda-forge's package of this name holds only the Python module.
  jsonnet: {
    probe: ['--version'],
    downloads: JSONNET,
    home: 'https://github.com/google/go-jsonnet/releases, or the Debian package jsonnet',
  },
  actionlint: { probe: ['-version'], conda: 'actionlint=1.7.12', home: 'https://github.com/rhysd/actionlint/releases' },
  zsh: { probe: ['--version'], conda: 'zsh=5', home: 'https://www.zsh.org/' },
  fish: { probe: ['--version'], conda: 'fish=4', home: 'https://fishshell.com/' },
  // The image's major version, for CI. The probe passes over any other.
  node: {
    probe: ['--eval', 'process.exit(process.version.startsWith("v24.") ? 0 : 1)'],
    conda: 'nodejs=24',
    home: 'https://nodejs.org/en/download',
  },
  openssl: { probe: ['version'], conda: 'openssl=3', home: 'https://openssl-library.org/source/' },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof CATALOG;

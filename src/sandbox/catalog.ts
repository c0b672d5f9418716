import {
  ETCD,
  HELM,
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

/** What the demo runs. */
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
  kustomize: {
    probe: ['version'],
    conda: 'kustomize=5.8.1',
    downloads: KUSTOMIZE,
    home: 'https://github.com/kubernetes-sigs/kustomize/releases',
  },
} satisfies Record<string, Program>;

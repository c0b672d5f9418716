import { CATALOG as DEMO_CATALOG, type Program } from '../../../src/sandbox/catalog.js';
import { HELM3, JSONNET } from '../../../src/sandbox/downloads.js';
import { findPrograms, type ProgramOptions, type Programs } from '../../../src/sandbox/programs.js';

/** What the demo, the tests and the benchmarks run. */
export const CATALOG = {
  ...DEMO_CATALOG,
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

export function ensurePrograms<Name extends ProgramName>(
  names: readonly Name[],
  options?: ProgramOptions,
): Promise<Programs<Name>> {
  return findPrograms<Name>(CATALOG, names, options);
}

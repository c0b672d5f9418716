export interface Download {
  url: string;
  /** `sha256:HEX` or `sha512:HEX`, of the file at `url`. */
  checksum: string;
  /** The program's path inside a .tar.gz. Absent when the file is the program itself. */
  member?: string;
}

/** A maker's release of one program, keyed by `${process.platform}-${process.arch}`. */
export type Downloads = Record<string, Download>;

/** `digests` is keyed by Go's names for platforms, as every one of these makers names its files. */
function downloads(
  digests: Record<string, string>,
  locate: (os: string, arch: string) => Omit<Download, 'checksum'>,
): Downloads {
  return Object.fromEntries(
    Object.entries(digests).map(([platform, digest]) => {
      const [os = '', arch = ''] = platform.split('-');
      const checksum = `sha${digest.length * 4}:${digest}`;
      return [platform.replace('amd64', 'x64'), { ...locate(os, arch), checksum }];
    }),
  );
}

const KUBERNETES = 'v1.34.12';

export const ETCD = downloads(
  {
    'linux-amd64': '66bad39ed920f6fc15fd74adcb8bfd38ba9a6412f8c7852d09eb11670e88cac3',
    'linux-arm64': '7010161787077b07de29b15b76825ceacbbcedcb77fe2e6832f509be102cab6b',
  },
  (os, arch) => ({
    url: `https://github.com/etcd-io/etcd/releases/download/v3.6.5/etcd-v3.6.5-${os}-${arch}.tar.gz`,
    member: `etcd-v3.6.5-${os}-${arch}/etcd`,
  }),
);

export const KUBE_APISERVER = downloads(
  {
    'linux-amd64': '89eea0ba75280c562f9dcb5562829d5e123fe31b4900f15c2c7d01601a976a75',
    'linux-arm64': '37ced859a8c4653a76db2780a501c8f64e71f50dc5a7ff676f2db4bba5278419',
  },
  (os, arch) => ({ url: `https://dl.k8s.io/release/${KUBERNETES}/bin/${os}/${arch}/kube-apiserver` }),
);

export const KUBE_CONTROLLER_MANAGER = downloads(
  {
    'linux-amd64': 'f4ba7f288f35948da1bf837e5e43fc5146aa52094bd1236fa8db58409b5cb6a1',
    'linux-arm64': '3c22c2de8d0c8e95acff9c8a6a1e2013e8316a19fdcdc3abb69eb708f824c81f',
  },
  (os, arch) => ({ url: `https://dl.k8s.io/release/${KUBERNETES}/bin/${os}/${arch}/kube-controller-manager` }),
);

export const KUBECTL = downloads(
  {
    'linux-amd64':
      '46596080fe335de00bf3eab6fb02ec737a75133bfdabd9191381fc3a077c6e4eb3eeff8c434f6f8cc0ec3690e22a19410a1c875a32f83f5091e96b860c5f6f40',
    'linux-arm64':
      'c14f35d82bd5606da121dc4fe76693763941eb2b011738d05663d436ed96de4b04f4d7f51383c77e513b67623aae2ae23e2717eb95d1460e264b72f0ef87c7f9',
    'darwin-amd64':
      'f3bfb8f8d41082bf2aef2d98e8797ad2a2228d4ed3889c74eba9dba182b4e5f382e696fbf3af363ba4a896660072c3e5bab448d31efe662664f3b1aac04d9f17',
    'darwin-arm64':
      '67ca9e246d7a3fa9932954a0aa2475e118a4b8342f18f6abcd515780bced78f530b9b19e3704e1134c89262342e1e197682214a098c0ae946b331179d4a1201a',
  },
  (os, arch) => ({
    url: `https://dl.k8s.io/${KUBERNETES}/kubernetes-client-${os}-${arch}.tar.gz`,
    member: 'kubernetes/client/bin/kubectl',
  }),
);

export const HELM = downloads(
  {
    'linux-amd64': '97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096',
    'linux-arm64': '1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670',
    'darwin-amd64': '1376ea697140e4db316736e760d5a47d12afc1524dce704476ef06fd7fdeddc6',
    'darwin-arm64': 'f13f959015447b6bc309f9fd506509926543988a39035c088b52522ec95e2acb',
  },
  (os, arch) => ({ url: `https://get.helm.sh/helm-v4.2.0-${os}-${arch}.tar.gz`, member: `${os}-${arch}/helm` }),
);

export const HELM3 = downloads(
  {
    'linux-amd64': '759c656fbd9c11e6a47784ecbeac6ad1eb16a9e76d202e51163ab78504848862',
    'linux-arm64': '9e1064f5de43745bdedbff2722a1674d0397bc4b4d8d8196d52a2b730909fe62',
  },
  (os, arch) => ({ url: `https://get.helm.sh/helm-v3.19.4-${os}-${arch}.tar.gz`, member: `${os}-${arch}/helm` }),
);

/** The implementation and version that Argo CD 3.4 embeds. */
export const JSONNET = downloads(
  {
    'linux-amd64': 'ad3181fde77726b02d17eb4e72687020bf2cb35b9336cdeaaca4783c7ff104f7',
    'linux-arm64': '4a263da605dbe2edb99529f495266211062fac476789f2119408bc223338f1d6',
  },
  (_os, arch) => ({
    url: `https://github.com/google/go-jsonnet/releases/download/v0.21.0/go-jsonnet_Linux_${arch.replace('amd64', 'x86_64')}.tar.gz`,
    member: 'jsonnet',
  }),
);

export const KUSTOMIZE = downloads(
  {
    'linux-amd64': '029a7f0f4e1932c52a0476cf02a0fd855c0bb85694b82c338fc648dcb53a819d',
    'linux-arm64': '0953ea3e476f66d6ddfcd911d750f5167b9365aa9491b2326398e289fef2c142',
    'darwin-amd64': 'ee7cf0c1e3592aa7bb66ba82b359933a95e7f2e0b36e5f53ed0a4535b017f2f8',
    'darwin-arm64': '8886f8a78474e608cc81234f729fda188a9767da23e28925802f00ece2bab288',
  },
  (os, arch) => ({
    url: `https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv5.8.1/kustomize_v5.8.1_${os}_${arch}.tar.gz`,
    member: 'kustomize',
  }),
);

/** What the image downloads, by its name there. */
export const IMAGE_DOWNLOADS = { helm: HELM, helm3: HELM3, jsonnet: JSONNET, kustomize: KUSTOMIZE };

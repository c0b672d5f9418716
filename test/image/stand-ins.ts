// What the Dockerfile takes from image registries and makers' sites, made from Debian's and conda-forge's packages.
import { createHash } from 'node:crypto';
import { copyFile, mkdir, readdir, readFile, realpath, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { IMAGE_DOWNLOADS } from '../../src/sandbox/downloads.js';
import { listen, LOOPBACK } from '../../src/sandbox/ports.js';
import { run } from '../../src/sandbox/run.js';
import { ensurePrograms } from '../support/launchers/programs.js';

export type Buildah = (...args: string[]) => Promise<string>;

const DEBIAN = 'http://deb.debian.org/debian';
const SLOW = { timeout: 900_000 };

/** Serves the stand-ins until `stop()`. `buildFlags` make `buildah bud` use them. */
export async function startStandIns(buildah: Buildah, folder: string) {
  await mkdir(folder);
  const { paths } = await ensurePrograms(['node', 'argocd', 'helm', 'helm3', 'kustomize']);
  const base = await makeImage(buildah, 'base', async (root) => {
    await run('debootstrap', ['--variant=minbase', 'trixie', root, DEBIAN], SLOW);
    await addNode(root, paths.node);
    await addJsonnet(root);
    await run('chroot', [root, 'apt-get', 'distclean']);
  });
  const argocd = await makeImage(buildah, 'argocd', async (root) => {
    await mkdir(join(root, 'usr/local/bin'), { recursive: true });
    await copyFile(paths.argocd, join(root, 'usr/local/bin/argocd'));
  });
  const mirror = await startMirror(folder, { ...paths, jsonnet: join(import.meta.dirname, 'jsonnet.py') });
  const buildArguments = {
    BASE_IMAGE: base,
    ARGOCD_IMAGE: argocd,
    DOWNLOAD_MIRROR: mirror.url,
    DOWNLOAD_CHECKSUMS: mirror.checksums.join(' '),
  };
  const buildFlags = [
    '--pull-never',
    ...Object.entries(buildArguments).map(([name, value]) => `--build-arg=${name}=${value}`),
    ...(await npmMounts(folder)),
  ];
  return { buildFlags, stop: mirror.stop };
}

async function makeImage(buildah: Buildah, name: string, fill: (root: string) => Promise<void>) {
  const container = await buildah('from', 'scratch');
  await fill(await buildah('mount', container));
  // conda-forge's Node would look for OpenSSL's settings where it was installed on this machine.
  const env = ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', 'OPENSSL_CONF=/dev/null'];
  await buildah('config', ...env.map((entry) => `--env=${entry}`), container);
  await buildah('commit', '--rm', container, `localhost/${name}`);
  return `localhost/${name}`;
}

/** Node, npm and the user `node`, as in the real base. */
async function addNode(root: string, node: string) {
  const prefix = dirname(dirname(await realpath(node)));
  const libraries = (await readdir(join(prefix, 'lib'))).filter((name) => /^lib.*\.so/.test(name));
  const files = ['bin/node', 'lib/node_modules/npm', ...libraries.map((name) => `lib/${name}`)];
  await mkdir(join(root, 'opt/node'));
  await run('cp', ['--archive', '--parents', ...files, join(root, 'opt/node')], { cwd: prefix });
  await symlink('/opt/node/bin/node', join(root, 'usr/local/bin/node'));
  await symlink('/opt/node/lib/node_modules/npm/bin/npm-cli.js', join(root, 'usr/local/bin/npm'));
  await run('chroot', [root, 'useradd', '--uid=1000', '--create-home', 'node']);
}

/** Debian's `jsonnet` has no std.trim, and conda-forge's is only a Python module. jsonnet.py gives that a command line. */
async function addJsonnet(root: string) {
  const place = [`--prefix=${root}/opt/jsonnet`, '--relocate-prefix=/opt/jsonnet', '--always-copy'];
  await run(
    'micromamba',
    ['create', '--yes', '--override-channels', '--channel=conda-forge', ...place, 'jsonnet=0.21.0'],
    SLOW,
  );
}

/** Packs each program as its maker does, and serves it under its maker's host and path. */
async function startMirror(folder: string, programs: Record<keyof typeof IMAGE_DOWNLOADS, string>) {
  const archives = new Map<string, Buffer>();
  const checksums: string[] = [];
  for (const [name, releases] of Object.entries(IMAGE_DOWNLOADS)) {
    const { url, member } = releases[`${process.platform}-${process.arch}`];
    const [content, file] = [join(folder, `${name}-release`), join(folder, `${name}.tar.gz`)];
    await mkdir(dirname(join(content, member)), { recursive: true });
    await copyFile(programs[name], join(content, member));
    await run('tar', ['--create', '--use-compress-program=gzip -1', `--file=${file}`, member], { cwd: content });
    const archive = await readFile(file);
    archives.set(url.replace('https:/', ''), archive);
    checksums.push(`${name}=sha256:${createHash('sha256').update(archive).digest('hex')}`);
  }
  const server = createServer(({ url }, response) =>
    response.writeHead(archives.has(url) ? 200 : 404).end(archives.get(url)),
  );
  return { url: `http://${LOOPBACK}:${await listen(server)}`, checksums, stop: () => void server.close() };
}

/** Lends the build this machine's npm registry and its CA. Mounts leave nothing in the image. */
async function npmMounts(folder: string) {
  const registry = (await run('npm', ['config', 'get', 'registry'])).trim();
  const ca = process.env.NODE_EXTRA_CA_CERTS;
  await writeFile(join(folder, 'npmrc'), `registry=${registry}\n${ca ? 'cafile=/root/npm-ca.crt\n' : ''}`);
  return [`--volume=${folder}/npmrc:/root/.npmrc:ro`, ...(ca ? [`--volume=${ca}:/root/npm-ca.crt:ro`] : [])];
}

import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Daemon } from '../../src/sandbox/daemon.js';
import { run } from '../../src/sandbox/run.js';
import { ensurePrograms } from './launchers/programs.js';

const { paths, PATH } = await ensurePrograms(['argocd', 'sops', 'age-keygen']);

export const SOPS_PLUGIN = readFileSync(new URL('../../examples/sops/plugin.yaml', import.meta.url), 'utf8');

export const shell = (script: string) => ({ command: ['sh', '-ec', script] });

export const pluginConfig = (name: string, spec: object) =>
  JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind: 'ConfigManagementPlugin', metadata: { name }, spec });

/** A socket directory, and the means to run real `argocd-cmp-server` sidecars in it. */
export function openSidecars() {
  const folder = mkdtempSync(join(tmpdir(), 'fleetstep-cmp-'));
  const socketDir = join(folder, 'sockets');
  mkdirSync(socketDir);
  const daemons: Daemon[] = [];
  return {
    socketDir,

    start(config: string, env: object = {}) {
      const home = mkdtempSync(join(folder, 'sidecar-'));
      writeFileSync(join(home, 'plugin.yaml'), config);
      const daemon = new Daemon(paths.argocd, [`--config-dir-path=${home}`], {
        name: 'argocd-cmp-server',
        env: {
          PATH,
          HOME: home,
          ARGOCD_BINARY_NAME: 'argocd-cmp-server',
          ARGOCD_PLUGINSOCKFILEPATH: socketDir,
          ARGOCD_CMP_WORKDIR: home,
          ...env,
        },
      });
      daemons.push(daemon);
      return daemon.ready(() => daemon.said('serving on'));
    },

    /** A new age key: the sidecar's environment for it, and a function that encrypts a Secret for it. */
    async sopsKey() {
      const home = mkdtempSync(join(folder, 'key-'));
      const keyFile = join(home, 'key.txt');
      await run(paths['age-keygen'], ['-o', keyFile]);
      const recipient = (await run(paths['age-keygen'], ['-y', keyFile])).trim();
      const encrypt = (manifest: object) => {
        writeFileSync(join(home, 'plain.yaml'), JSON.stringify(manifest));
        const options = [`--age=${recipient}`, '--encrypted-regex=^(data|stringData)$'];
        return run(paths.sops, ['encrypt', ...options, 'plain.yaml'], { cwd: home });
      };
      return { env: { SOPS_AGE_KEY_FILE: keyFile }, encrypt };
    },

    async stop() {
      await Promise.all(daemons.map((daemon) => daemon.kill()));
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

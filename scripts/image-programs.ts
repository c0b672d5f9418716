// Downloads the makers' releases that the image carries. Usage: tsx scripts/image-programs.ts FOLDER
// DOWNLOAD_MIRROR and DOWNLOAD_CHECKSUMS are the Dockerfile's build arguments: see docs/development/packaging.md.
import { join } from 'node:path';
import { messageOf } from '../src/lib/json.js';
import { download } from '../src/sandbox/download.js';
import { IMAGE_DOWNLOADS } from '../src/sandbox/downloads.js';

function parseChecksums(text: string): Map<string, string> {
  const checksums = new Map<string, string>();
  for (const entry of text.split(/[\s,]+/).filter(Boolean)) {
    const [, name = '', checksum = ''] = /^(\w+)=(sha256:[0-9a-f]{64})$/.exec(entry) ?? [];
    if (!Object.hasOwn(IMAGE_DOWNLOADS, name)) {
      const names = Object.keys(IMAGE_DOWNLOADS).join(', ');
      throw new Error(`DOWNLOAD_CHECKSUMS: ${entry} is not NAME=sha256:HEX with a NAME among ${names}`);
    }
    checksums.set(name, checksum);
  }
  return checksums;
}

async function downloadAll(folder: string, { DOWNLOAD_MIRROR, DOWNLOAD_CHECKSUMS }: NodeJS.ProcessEnv): Promise<void> {
  const checksums = parseChecksums(DOWNLOAD_CHECKSUMS ?? '');
  const platform = `${process.platform}-${process.arch}`;
  for (const [name, releases] of Object.entries(IMAGE_DOWNLOADS)) {
    const release = releases[platform];
    if (!release) throw new Error(`no release of ${name} is pinned for ${platform}`);
    const path = release.url.replace('https://', '');
    const url = DOWNLOAD_MIRROR ? `${DOWNLOAD_MIRROR.replace(/\/+$/, '')}/${path}` : release.url;
    try {
      await download({ ...release, url, checksum: checksums.get(name) ?? release.checksum }, join(folder, name));
    } catch (error) {
      throw new Error(`cannot download ${name} (${path}): ${messageOf(error)}`, { cause: error });
    }
  }
}

await downloadAll(process.argv[2], process.env).catch((error) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});

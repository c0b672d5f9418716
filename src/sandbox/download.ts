import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { chmod, mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { EnvHttpProxyAgent, fetch } from 'undici';
import type { Download } from './downloads.js';
import { run } from './run.js';

/** Fetches one program to `target`. Nothing is unpacked or made executable before its checksum has matched. */
export async function download({ url, checksum, member }: Download, target: string): Promise<void> {
  const folder = dirname(target);
  const file = `${target}.download`;
  await mkdir(folder, { recursive: true });
  const found = await save(url, file, checksum.slice(0, checksum.indexOf(':')));
  if (found !== checksum) throw new Error(`its checksum is ${found}, not the pinned ${checksum}`);
  if (member === undefined) {
    await rename(file, target);
  } else {
    const unpacked = await mkdtemp(`${target}.`);
    await run('tar', ['-xzf', file, '--no-same-owner', '-C', unpacked, member]);
    await rename(join(unpacked, member), target);
    for (const path of [file, unpacked]) await rm(path, { recursive: true });
  }
  await chmod(target, 0o755);
}

async function save(url: string, file: string, algorithm: string): Promise<string> {
  const dispatcher = new EnvHttpProxyAgent();
  try {
    const response = await fetch(url, { dispatcher });
    if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
    const hash = createHash(algorithm);
    async function* hashed(chunks: AsyncIterable<Uint8Array>) {
      for await (const chunk of chunks) {
        hash.update(chunk);
        yield chunk;
      }
    }
    await pipeline(hashed(response.body), createWriteStream(file));
    return `${algorithm}:${hash.digest('hex')}`;
  } catch (error) {
    // fetch hides why it failed (DNS, TLS, a refusal) in the cause.
    throw error instanceof Error && error.cause instanceof Error ? error.cause : error;
  } finally {
    await dispatcher.destroy();
  }
}

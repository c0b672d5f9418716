import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LOOPBACK } from '../../../src/sandbox/ports.js';
import { run } from '../../../src/sandbox/run.js';
import { ensurePrograms } from './programs.js';

export interface Certificate {
  /** PEM. It is its own authority. */
  cert: string;
  key: string;
  certFile: string;
  keyFile: string;
}

/** Writes a self-signed certificate for 127.0.0.1, localhost and `hosts` into `folder`. */
export async function selfSignedCertificate(folder: string, hosts: string[] = []): Promise<Certificate> {
  const { paths } = await ensurePrograms(['openssl']);
  const [certFile, keyFile] = [join(folder, 'tls.crt'), join(folder, 'tls.key')];
  await run(paths.openssl, ['ecparam', '-name', 'prime256v1', '-genkey', '-noout', '-out', keyFile]);
  await run(paths.openssl, [
    ...['req', '-x509', '-days', '30', '-subj', '/CN=fleetstep-sandbox', '-key', keyFile, '-out', certFile],
    ...['-addext', `subjectAltName=IP:${LOOPBACK},${['localhost', ...hosts].map((host) => `DNS:${host}`).join(',')}`],
  ]);
  return { cert: await readFile(certFile, 'utf8'), key: await readFile(keyFile, 'utf8'), certFile, keyFile };
}

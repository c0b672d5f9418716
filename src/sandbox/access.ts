import { writeFile } from 'node:fs/promises';

/** How to reach one API server as one user. */
export interface Access {
  server: string;
  /** PEM. Absent for plain HTTP. */
  ca?: string;
  token: string;
}

export const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** Writes a kubeconfig and returns its path. */
export async function writeKubeconfig(
  path: string,
  { server, ca, token }: Access,
  namespace = 'default',
): Promise<string> {
  const trust = ca === undefined ? { 'insecure-skip-tls-verify': true } : { 'certificate-authority-data': base64(ca) };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'sandbox', cluster: { server, ...trust } }],
    users: [{ name: 'sandbox', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'sandbox', namespace } }],
    'current-context': 'sandbox',
  };
  await writeFile(path, JSON.stringify(config, null, 2), { mode: 0o600 });
  return path;
}

import { createPrivateKey, X509Certificate } from 'node:crypto';

const BASE64_PEM = /^LS0tLS1CRUdJTi/;

function parsed<T>(text: string, parse: (pem: string) => T): T[] {
  const pem = BASE64_PEM.test(text) ? Buffer.from(text, 'base64').toString() : text;
  try {
    return pem.includes('-----BEGIN') ? [parse(pem)] : [];
  } catch {
    return [];
  }
}

/** Those of the values that are certificates, or the keys of those certificates. A key on its own may encrypt data. */
export function certificatesAmong(values: readonly string[]): Set<string> {
  const certificates = new Map(
    values.flatMap((text) => parsed(text, (pem) => [text, new X509Certificate(pem)] as const)),
  );
  const isTheirKey = (text: string): boolean =>
    parsed(text, (pem) => createPrivateKey(pem)).some((key) =>
      [...certificates.values()].some((one) => one.checkPrivateKey(key)),
    );
  return new Set(values.filter((text) => certificates.has(text) || isTheirKey(text)));
}

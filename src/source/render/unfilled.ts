/** Finds what a plugin should have replaced. Applied as it is, it would overwrite a live secret with its stand-in. */
import { ARGO_GROUP, GROUP, type Manifest } from '../../api/object.js';
import { isObject } from '../../lib/json.js';

const AVP_PATH = 'avp.kubernetes.io/path';
const AVP_IGNORE = 'avp.kubernetes.io/ignore';

/** argocd-vault-plugin fills this form in any manifest. */
const INLINE_PLACEHOLDER = /<path:[^<>#\n]+#[^<>\n]+>/;
/** And this one where the manifest has the path annotation. */
const PLACEHOLDER = /<[^<>\n]+>/;
/** A value that a plugin has filled may well hold angle brackets, but is not itself one name between two. */
const LONE_PLACEHOLDER = /^\s*<[\w.-]+\s*(\|[^<>\n]*)?>\s*$/;
const SOPS_VALUE = /ENC\[AES256_GCM,data:[^,\s]*,iv:/;

/** A child's own render fills the values in its spec. */
const isChildApplication = ({ apiVersion, kind }: Manifest): boolean =>
  [ARGO_GROUP, GROUP].some((group) => apiVersion.startsWith(`${group}/`)) && kind.startsWith('Application');

/** The path to the first string that passes the test. */
function pathTo(value: unknown, test: (text: string) => boolean): string[] | undefined {
  if (typeof value === 'string') return test(value) ? [] : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  for (const key in value) {
    const rest = pathTo((value as Record<string, unknown>)[key], test);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

/** The manifest with a Secret's `data` as text. What is not base64 stays, as that is how a placeholder is written. */
function decoded(manifest: Manifest): Manifest {
  if (manifest.kind !== 'Secret' || !isObject(manifest.data)) return manifest;
  const text = (value: unknown): unknown =>
    typeof value === 'string' && /^[\w+/=\s]*$/.test(value) ? Buffer.from(value, 'base64').toString() : value;
  return {
    ...manifest,
    data: Object.fromEntries(Object.entries(manifest.data).map(([key, value]) => [key, text(value)])),
  };
}

function placeholderIn(manifest: Manifest, byPlugin: boolean): string[] | undefined {
  const annotations = manifest.metadata.annotations ?? {};
  if (/^(true|t|1)$/i.test(annotations[AVP_IGNORE] ?? '')) return undefined;
  const named = annotations[AVP_PATH] === undefined ? undefined : byPlugin ? LONE_PLACEHOLDER : PLACEHOLDER;
  const inline = isChildApplication(manifest) ? undefined : INLINE_PLACEHOLDER;
  return pathTo(manifest, (text) => text.includes('<') && Boolean(named?.test(text) || inline?.test(text)));
}

/** A custom resource may carry ciphertext for its operator, and a Secret may carry a whole encrypted file. */
function ciphertextIn(manifest: Manifest): string[] | undefined {
  const { apiVersion, sops } = manifest;
  if (/\./.test(apiVersion.split('/')[0] ?? '')) return undefined;
  if (isObject(sops) && sops.mac !== undefined) return pathTo(manifest, (text) => SOPS_VALUE.test(text));
  return manifest.kind === 'Secret' ? pathTo(manifest, (text) => SOPS_VALUE.exec(text)?.index === 0) : undefined;
}

/** Why the manifests must not be applied, if they must not. The message names a field and never its value. */
export function findUnfilled(manifests: readonly Manifest[], byPlugin: boolean): string | undefined {
  for (const manifest of manifests.map(decoded)) {
    const subject = (): string => `${manifest.kind} ${manifest.metadata.name ?? manifest.metadata.generateName}`;
    const placeholder = placeholderIn(manifest, byPlugin);
    if (placeholder) {
      return `${subject()} still has an argocd-vault-plugin placeholder in ${placeholder.join('.')}. Render it with that plugin, or annotate it ${AVP_IGNORE}: "true" if the text is meant`;
    }
    const ciphertext = ciphertextIn(manifest);
    if (ciphertext) {
      return `${subject()} is still encrypted with SOPS in ${ciphertext.join('.')}. Render it with a plugin that decrypts it`;
    }
  }
  return undefined;
}

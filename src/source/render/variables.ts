import { getKey } from '../../lib/json.js';
import type { RenderInput } from './recipe.js';

/** As Go's os.Expand reads them, where `$1` and `$*` are variables too. */
const VARIABLE = /\$(?:\{([^}]*)\}|([*#$@!?\d-])|(\w+))/g;

type Subject = Pick<RenderInput, 'application' | 'instance' | 'source' | 'reads'>;

/** Argo's build variables. */
export function buildVariables({ application: { spec }, instance, source, reads }: Subject): Record<string, string> {
  return {
    ARGOCD_APP_NAME: instance,
    ARGOCD_APP_NAMESPACE: spec.destination.namespace ?? '',
    ARGOCD_APP_PROJECT_NAME: spec.project,
    ARGOCD_APP_SOURCE_REPO_URL: source.repoURL,
    ARGOCD_APP_SOURCE_PATH: source.path ?? '',
    ARGOCD_APP_SOURCE_TARGET_REVISION: source.targetRevision ?? '',
    ARGOCD_APP_REVISION: reads.revision,
    ARGOCD_APP_REVISION_SHORT: reads.revision.slice(0, 7),
    ARGOCD_APP_REVISION_SHORT_8: reads.revision.slice(0, 8),
  };
}

/** Replaces `$NAME` and `${NAME}`. `$$` gives `$`. */
export function substitute(text: string, valueOf: (name: string) => string | undefined): string {
  return text.replace(VARIABLE, (_, braced?: string, special?: string, plain?: string) => {
    const name = braced ?? special ?? plain ?? '';
    return name === '$' ? '$' : (valueOf(name) ?? '');
  });
}

/** Replaces build variables. The use of one that names the revision makes the whole commit an input. */
export function expandVariables(text: string, subject: Subject): string {
  return substitute(text, (name) => {
    const value = getKey(buildVariables(subject), name);
    // The target revision counts too, since a ticket replaces it with the revision.
    if (value !== undefined && name.includes('REVISION')) subject.reads.whole = true;
    return value;
  });
}

import type { GeneratedApplication } from '../api/application.js';
import { normaliseSpec } from '../api/normal-spec.js';

/** An Application with a normalised spec, and only the metadata that a set decides, where it is not empty. */
export function tidyApplication(
  { metadata, spec, operation }: GeneratedApplication,
  namespace?: string,
): GeneratedApplication {
  const { name, labels = {}, annotations = {}, finalizers = [] } = metadata;
  return {
    metadata: {
      name,
      ...(namespace ? { namespace } : {}),
      ...(Object.keys(labels).length > 0 ? { labels } : {}),
      ...(Object.keys(annotations).length > 0 ? { annotations } : {}),
      ...(finalizers.length > 0 ? { finalizers } : {}),
    },
    spec: normaliseSpec(spec),
    ...(operation ? { operation } : {}),
  };
}

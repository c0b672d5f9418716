import type { Manifest } from '../api/object.js';
import { CRDS } from '../api/resources.js';
import { oncePer } from '../lib/memo.js';

const IMAGE = /^[\w][\w.:/@+-]{0,511}$/;

function collect(value: unknown, found: Set<string>): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, member] of Object.entries(value)) {
    if (key !== 'image' || typeof member !== 'string') collect(member, found);
    else if (IMAGE.test(member)) found.add(member);
  }
}

/** The images that an object's spec names, in a pod template or in a field of an operator's own. */
export const imagesIn = oncePer((manifest: Manifest): string[] => {
  const found = new Set<string>();
  if (manifest.kind !== CRDS.kind) collect(manifest['spec'], found);
  return [...found];
});

/** An image without its tag and digest. */
export const repositoryOf = (image: string): string => image.replace(/(:[\w.+-]+)?(@.*)?$/, '');

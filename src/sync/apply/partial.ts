/** Tells an object that our manifest only patches from one that it describes. Deleting the first takes another's work. */
import type { KubeObject } from '../../api/object.js';
import { refOf } from '../identity.js';
import { differenceOf, fieldSetOf, isLeaf, ourFields, unionOf, type FieldSet } from '../managed-fields.js';
import { isBuiltIn } from '../server-forms.js';
import { isInstaller } from './adopt.js';

const DATA = ['f:data', 'f:binaryData', 'f:stringData'];

const contentOf = (set: FieldSet = {}): FieldSet =>
  Object.fromEntries(Object.entries(set).filter(([step]) => step !== 'f:metadata' && step !== 'f:status'));

function countFields(set: FieldSet): number {
  return Object.values(set).reduce((sum, inner = {}) => sum + (isLeaf(inner) ? 1 : countFields(inner)), 0);
}

function hasWholeItem(set: FieldSet): boolean {
  return Object.entries(set).some(
    ([step, inner = {}]) => (step.startsWith('k:') && '.' in inner) || hasWholeItem(inner),
  );
}

/**
 * An installer also owns the defaults that the server filled in, so owning something proves nothing. No default is a data
 * key or a list's item. A custom resource may have neither, and there the larger share decides.
 */
export function isOnlyPatched(live: KubeObject): boolean {
  const applied = ourFields(live);
  const installed = (live.metadata.managedFields ?? []).filter(isInstaller).map(fieldSetOf).reduce(unionOf, {});
  const ours = contentOf(applied);
  const theirs = applied && differenceOf(contentOf(installed), ours);
  if (!theirs) return false;
  if (isLeaf(ours) || hasWholeItem(theirs)) return true;
  if (!isBuiltIn(refOf(live).group)) return countFields(theirs) >= countFields(ours);
  return DATA.some((step) => theirs[step] && !isLeaf(theirs[step]));
}

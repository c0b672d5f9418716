/** A chart writes `caBundle: ""` or `rules: []` to leave room for a controller's value, and not to erase it. */
import type { Manifest } from '../../api/object.js';
import { editPaths, type FieldEdit } from '../../lib/field-paths.js';
import { getKey, isObject, sameJson } from '../../lib/json.js';
import { isOurApply } from '../managed-fields.js';
import { isSecret } from '../secret-data.js';
import { isTool } from './adopt.js';
import { covers, isBlank, itemAddress } from './declared.js';
import { isContent, itemOf, membersOf, rootOf, type Field } from './fields.js';

/** In these an empty list means "nobody", so whoever fills it is overruled. */
const ACCESS_RULES = ['NetworkPolicy', 'Role', 'ClusterRole', 'RoleBinding', 'ClusterRoleBinding'];

/** Whether the field is there to be filled in, by a controller or by hand. */
function isMeantToBeFilled({ path }: Field, manifest: Manifest): boolean {
  if (path.at(-1) === 'caBundle') return true;
  return isSecret(manifest) ? path[0] === 'data' : path[0] === 'rules' && isObject(manifest['aggregationRule']);
}

/** Whether a live value is the wanted one, but for what is empty or absent there. */
function completes(live: unknown, wanted: unknown): boolean {
  if (isBlank(wanted)) return true;
  if (isObject(wanted))
    return isObject(live) && Object.entries(wanted).every(([key, member]) => completes(getKey(live, key), member));
  if (!Array.isArray(wanted) || !Array.isArray(live)) return live === wanted;
  const matches = (item: unknown, index: number): boolean =>
    itemAddress('', item) === itemAddress('', live[index]) && completes(live[index], item);
  return live.length === wanted.length && wanted.every(matches);
}

/** `whole` is the value around the field that has one owner. That names who filled it only if nothing else differs there. */
function isFilled(field: Field, whole: Field, manifest: Manifest, declared: ReadonlySet<string>): boolean {
  const { owners, enclosed } = field;
  const ours = !enclosed && owners.some(({ entry }) => isOurApply(entry));
  if (isBlank(field.live) || ours || covers(declared, field)) return false;
  if (isMeantToBeFilled(field, manifest)) return true;
  if (ACCESS_RULES.includes(manifest.kind) || !completes(whole.live, whole.wanted)) return false;
  return owners.some(({ entry }) => !isTool(entry));
}

/** The items of a list without keys pair up by their places, as long as none has come or gone. */
function innerFields(field: Field): Field[] {
  const { wanted, live } = field;
  const alike = Array.isArray(wanted) && Array.isArray(live) && wanted.length === live.length;
  return membersOf(field) ?? (alike ? wanted.map((_, index) => itemOf(field, index, index)) : []);
}

/** The manifest without the empty values that another writer has filled in. `declared` is what it declared before. */
export function yieldingPlaceholders(manifest: Manifest, live: Manifest, declared: ReadonlySet<string>): Manifest {
  const edits: FieldEdit[] = [];
  const visit = (field: Field, around: Field): void => {
    const { wanted } = field;
    const whole = field.enclosed ? around : field;
    if (wanted === undefined || field.live === undefined || !isContent(field) || sameJson(wanted, field.live)) return;
    if (!isBlank(wanted) || isObject(wanted)) for (const inner of innerFields(field)) visit(inner, whole);
    // What a whole value leaves out, it removes.
    else if (isFilled(field, whole, manifest, declared))
      edits.push({ path: field.wantedPath, value: field.enclosed ? field.live : undefined });
  };
  const root = rootOf(manifest, live);
  visit(root, root);
  return editPaths(manifest, edits);
}

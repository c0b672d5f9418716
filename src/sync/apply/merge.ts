/** Builds the whole object that a plan stands for. It has no schema: the server still checks it and fills in defaults. */
import type { Manifest } from '../../api/object.js';
import { removePaths, type FieldPath } from '../../lib/field-paths.js';
import { isContent, membersOf, rootOf, type Field } from './fields.js';
import type { ApplyPlan } from './plan.js';

function overlaid(field: Field): unknown {
  if (field.wanted === undefined) return field.live;
  const members = membersOf(field);
  if (!members) return field.wanted;
  if (Array.isArray(field.live)) return members.map(overlaid);
  return Object.fromEntries(members.map((member) => [member.path.at(-1), overlaid(member)]));
}

export function merged({ manifest, removed }: ApplyPlan, live: Manifest): Manifest {
  return overlaid(rootOf(manifest, removePaths(live, removed))) as Manifest;
}

/** The outermost fields of an object that its manifest says nothing about, metadata aside. */
export function undeclaredIn(object: Manifest, manifest: Manifest): FieldPath[] {
  const within = (field: Field): FieldPath[] =>
    field.wanted === undefined ? [field.path] : (membersOf(field) ?? []).flatMap(within);
  const content = membersOf(rootOf(manifest, object))?.filter((one) => isContent(one) && one.path[0] !== 'metadata');
  return (content ?? []).flatMap(within);
}

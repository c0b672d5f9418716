/** The parts of what a step would receive. The dashboard's page reads this too, so it imports nothing. */

/** The headings of the lists that say what happens to applications, in the order that they are shown. */
export const SECTIONS = {
  gaps: 'Not fully compared',
  charts: 'Charts',
  images: 'Images',
  deleted: 'Objects that will be pruned or deleted',
  kept: 'Objects that leave the source and stay in the cluster',
  hooks: 'Hooks that will run',
  specs: 'Template and values',
  concealed: "Objects of a plugin's output, which is never shown",
  diffs: 'Manifests',
};

export type Section = keyof typeof SECTIONS;

export const SECTION_NAMES = Object.keys(SECTIONS) as Section[];

/** Their entries are unified diffs. */
export const isDiffSection = (section: Section): section is 'specs' | 'diffs' =>
  section === 'specs' || section === 'diffs';

const NAMED = 5;

/** The first few applications that share a change, and how many more do. */
export function affectedBy({ count, applications }: { count: number; applications: string[] }): string {
  const shown = applications.slice(0, NAMED);
  return count > shown.length ? `${shown.join(', ')} and ${count - shown.length} more` : shown.join(', ');
}

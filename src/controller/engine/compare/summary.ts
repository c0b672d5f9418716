import type { Application } from '../../../api/application.js';
import type { ApplicationStatus, SyncStatus } from '../../../api/application-status.js';
import { clip } from '../../../lib/json.js';
import { isApplied } from '../../../sync/automation.js';
import { imagesIn } from '../../../sync/images.js';
import type { MappedRender } from '../render/render.js';
import type { ClusterComparison } from './compare.js';

const MAX_LISTED = 20;

const listed = (items: string[]): string[] | undefined =>
  items.length > 0 ? [...new Set(items)].sort().slice(0, MAX_LISTED) : undefined;

/** What a comparison has found. Without a render, it is not known whether a plugin made the objects. */
interface Found {
  sync: SyncStatus;
  revisions?: string[];
  comparison?: ClusterComparison;
  desired?: MappedRender;
}

/** The images of the live objects, and the charts of a render once it has been applied. */
export function summaryOf(application: Application, found: Found): ApplicationStatus['summary'] {
  const { sync, revisions = [], comparison, desired } = found;
  const before = application.status?.summary;
  if (!comparison || !desired) return before;
  if (desired.byPlugin) return undefined;
  const images = listed(comparison.subjects.flatMap(({ live, manifest }) => (manifest ? imagesIn(live) : [])));
  const rendered = listed(desired.charts?.map(({ name, version }) => clip(`${name} ${version}`, 200)) ?? []);
  const charts = sync === 'Synced' || isApplied(application, revisions) ? rendered : before?.charts;
  return (images ?? charts) && { images, charts };
}

/** Showing something that a controller writes, once or as it changes. */
import type { ApplicationSet } from '../api/application-set.js';
import type { Rollout } from '../api/rollout.js';
import type { CommandClient } from '../commands/client.js';
import { followOutage } from '../commands/controller-outage.js';
import { followSet } from './follow.js';
import type { Output } from './output.js';
import { paintState, screen } from './terminal.js';
import { printable, warn } from './text.js';

/** A watch prints one document after another. */
const asDocument = (text: string, output?: Output): string => (output === 'yaml' ? `---\n${text}` : text);

type Picture = { text: string; outage?: string };

/** A document stays a document, so there the outage goes to standard error. */
export function withOutage({ text, outage }: Picture, output: Output | undefined): string {
  if (outage === undefined) return text;
  if (output !== 'json' && output !== 'yaml') return `${text}\n\n${paintState('warning')}: ${printable(outage)}`;
  warn(outage);
  return text;
}

/** Shows what `watch` gives it, and shows it again when the controller stops or returns. */
export async function showLive(
  commands: CommandClient,
  { output }: { output?: Output },
  findOutage: () => Promise<string | undefined>,
  watch: (show: (text: string) => void) => Promise<unknown>,
): Promise<void> {
  const [show, ended] = [screen(), new AbortController()];
  let picture: Partial<Picture> = {};
  const update = (change: Partial<Picture>): void => {
    const { text, outage } = (picture = { ...picture, ...change });
    if (text !== undefined) show(asDocument(withOutage({ text, outage }, output), output));
  };
  void followOutage(findOutage, { clock: commands.clock, signal: ended.signal }, (outage) => update({ outage }));
  await watch((text) => update({ text })).finally(() => ended.abort());
}

export type Render = (set: ApplicationSet, rollouts: Rollout[]) => Promise<string>;

/** One render at a time, and after it one more if the set has changed meanwhile. */
export function watchSet(
  commands: CommandClient,
  name: string,
  render: Render,
  show: (text: string) => void,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let [latest, rendering]: [Parameters<Render> | undefined, Promise<void>] = [undefined, Promise.resolve()];
    const renderLatest = async (): Promise<void> => {
      const state = latest;
      latest = undefined;
      if (state) show(await render(...state));
    };
    followSet(commands, name, (...state) => {
      latest = state;
      rendering = rendering.then(renderLatest).catch(reject);
    }).then(resolve, reject);
  });
}

import { availableParallelism } from 'node:os';
import type { Source } from '../../api/source.js';
import { FairSemaphore } from '../../lib/concurrency/fair-semaphore.js';
import { clip, getKey } from '../../lib/json.js';
import { withoutLogins } from '../../lib/mask.js';
import type { Credentials } from '../credentials.js';
import type { GitTransport } from '../git/transport.js';
import type { Http } from '../http.js';
import type { Limits } from '../limits.js';
import type { Lookups } from '../lookups.js';
import { Memo } from '../memo.js';
import type { Origin } from '../origin.js';
import type { Plugins } from '../plugins/plugins.js';
import type { Command, Processes } from '../processes.js';
import type { Scratch } from '../scratch.js';
import { SourceError, type SourceSettings } from '../sources.js';
import { Checkouts, type Checkout } from './checkouts.js';
import { withoutValues, type Confidential } from './complaint.js';

export interface RenderDeps {
  processes: Processes;
  scratch: Scratch;
  limits: Limits;
  settings: SourceSettings;
  credentials: Credentials;
  transport: GitTransport;
  http: Http;
  lookups: Lookups;
  plugins: Plugins;
  chartOrigin(source: Source, project: string): Origin;
}

/** How a tool's complaint is made fit to show. */
interface Complaining {
  /** Puts better names into it. */
  tidy?: (complaint: string) => string;
  confidential?: () => Promise<Confidential[]>;
}

/** A render is over in a moment, so collecting its garbage early is wasted work. */
const GO_RUNTIME = { GOGC: '400', GOMEMLIMIT: '1GiB' };
const OUTAGE =
  /no space left|disk quota|read-only file system|Could not resolve host|Failed to connect|Connection (refused|reset|timed out)|i\/o timeout|no such host|hit \S+ timeout|(returned error:|status code) 5\d\d/i;

/** Where Helm, Kustomize and Jsonnet run: one process a core, each in a checkout of only what it may read. */
export class ToolRunner {
  private readonly slots = new FairSemaphore(availableParallelism());
  private readonly checkouts: Checkouts;
  /** Commits as they are sent to plugins, and what each plugin's discovery said of a source. */
  readonly pluginArchives = new Memo<Buffer>(32 * 1024 * 1024, ({ length }) => length);
  readonly pluginMatches = new Memo<boolean>(200_000);
  /** Whether each chart calls a function that makes something up. */
  readonly varyingCharts = new Memo<boolean>(10_000);
  /** What each program says that its version is. */
  readonly versions = new Memo<string>(10);

  constructor(readonly deps: RenderDeps) {
    this.checkouts = new Checkouts(deps.scratch);
  }

  /** A key of argocd-cm. */
  setting(key: string): string | undefined {
    return getKey(this.deps.settings.configMap('argocd-cm')?.data, key);
  }

  /** Projects take turns at the slots. */
  inCheckout<T>(project: string, checkout: Checkout, work: (path: string) => Promise<T>): Promise<T> {
    return this.slots.use(() => this.checkouts.use(checkout, work), project);
  }

  /** The output of a tool. */
  async run(
    command: Command & { input?: string },
    { tidy = (text) => text, confidential }: Complaining = {},
  ): Promise<string> {
    const { processes, limits, scratch } = this.deps;
    const env = { ...GO_RUNTIME, ...command.env };
    const exit = await processes.run({ ...command, env, deadline: limits.renderTime, maxOutput: limits.renderSize });
    if (exit.ok) return exit.stdout.toString();
    const lines = exit.stderr.split('\n').filter((line) => !/^(# Warning|WARNING|level=|Use --debug|\s*$)/.test(line));
    const complaint = withoutLogins(scratch.hidePaths(tidy(lines.map((line) => line.trim()).join(' '))))
      .replace(/^Error: /, '')
      .replace(/ after \d+ ms/g, '');
    const safe = withoutValues(complaint, (await confidential?.()) ?? []);
    throw new SourceError(`${command.program}: ${clip(safe, 900)}`, OUTAGE.test(complaint));
  }
}

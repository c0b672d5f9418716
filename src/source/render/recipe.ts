import type { Manifest } from '../../api/object.js';
import type { Source } from '../../api/source.js';
import type { Folder } from '../files.js';
import type { Program } from '../processes.js';
import type { Capabilities, Renderable } from '../sources.js';
import type { Reads } from './reads.js';
import type { ToolRunner } from './tool-runner.js';

/** One source of one application, at one revision. */
export interface RenderInput {
  application: Renderable;
  /** Its name, after `<namespace>_` if it is outside the controller's namespace. */
  instance: string;
  /** With its override files merged in. */
  source: Source;
  /** Of the source's folder, with links resolved. */
  path: string;
  folder: Folder;
  reads: Reads;
  /** The files of the source that has this `ref`. */
  referenced(name: string): Promise<Reads>;
  /** Replaces build variables. */
  expand(text: string): string;
  toolRunner: ToolRunner;
}

export interface Output {
  manifests: Manifest[];
  /** Of the text that they came from: their weight in the cache. */
  size: number;
  warnings?: string[];
  /** The tool may give something else each time. */
  mayVary?: boolean;
  /** The manifests of a second run that differ from these. */
  again?: Manifest[];
}

/** How to render a source. Making one reads files, and runs nothing but the plugins' discovery. */
export interface Recipe {
  /** All that the output depends on, other than the files in `Reads` and the capabilities. */
  options: unknown;
  program?: Program;
  /** A plugin may read any file, and what it prints may be decrypted. */
  plugin?: boolean;
  wantsCapabilities?: boolean;
  /** It fetches more with the project's credentials, so its output is that project's alone. */
  fetches?: boolean;
  unpinned?: string[];
  warnings?: string[];
  run(capabilities: Capabilities | undefined): Promise<Output>;
}

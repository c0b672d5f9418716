/** Runs Lua in WebAssembly, which has no way to reach a file, a process or the network. Each run has a new state. */
import { createRequire } from 'node:module';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';
import type { LuaWasm } from 'wasmoon';
import { isObject, messageOf } from './json.js';

const LUA_LIMITS = { instructions: 10_000_000, bytes: 32 * 1024 * 1024, milliseconds: 1000 };
/** A script blocks the process while it runs, so one that keeps meeting its limits is not run for this long. */
const REST = 60_000;
const BREACHES_BEFORE_REST = 3;
const COUNT_HOOK = 8;
const HOOK_EVERY = 10_000;
const OUT_OF_MEMORY = 4;
const OUT_OF_TIME = `it ran for more than ${LUA_LIMITS.milliseconds / 1000} s`;

export interface LuaScript {
  source: string;
  /** Without this it has only the base and table libraries, and the clock. */
  openLibs: boolean;
}

/** The members of the table that a script returned, or why it failed. A transient failure may not recur. */
export type LuaResult = { status: string; message: string } | { problem: string; transient: boolean };

/** Builds a script's globals from a list of what is allowed, with the names that Lua 5.1 had, and calls the script. */
const HARNESS = `
local source, openLibs, obj = ...
local env = { obj = obj, table = table, unpack = table.unpack, print = function() end }
for name in ('assert error getmetatable ipairs next pairs pcall rawequal rawget rawlen rawset select setmetatable '
  .. 'tonumber tostring type xpcall'):gmatch('%S+') do env[name] = _G[name] end
env._G = env
env.os = { time = os.time, date = os.date, clock = os.clock, difftime = os.difftime }
table.getn = function(list) return #list end
table.maxn = table.getn
if openLibs then
  env.string, env.math, env.coroutine, env.utf8 = string, math, coroutine, utf8
  math.pow, math.mod, string.gfind = function(a, b) return a ^ b end, math.fmod, string.gmatch
end
env.require = function(name) return env[name] or error('module ' .. tostring(name) .. ' is not available', 2) end
local script, problem = load(source, '=line', 't', env)
if not script then error(problem, 0) end
local result = script()
if result == nil then return '', '' end
if type(result) ~= 'table' then error('it returned a ' .. type(result) .. ' in place of a table', 0) end
return tostring(result.status or ''), tostring(result.message or '')`;

/** JSON as a Lua expression. Text is escaped, so it stays text. */
function literal(value: unknown): string {
  if (typeof value === 'string')
    return `"${value.replace(/[^ !#-[\]-\u{10ffff}]/gu, (one) => `\\u{${one.charCodeAt(0).toString(16)}}`)}"`;
  if (Array.isArray(value)) return `{${value.map(literal).join()}}`;
  if (!isObject(value)) return typeof value === 'number' || typeof value === 'boolean' ? String(value) : 'nil';
  return `{${Object.entries(value)
    .map(([key, member]) => `[${literal(key)}]=${literal(member)}`)
    .join()}}`;
}

class Interpreter {
  readonly #allocator: number;
  readonly #hook: number;
  #bytes = 0;
  #instructions = 0;

  constructor(private readonly lua: LuaWasm) {
    this.#allocator = lua.module.addFunction(this.#allocate, 'iiiii');
    // A JavaScript error unwinds past `pcall`, so a script cannot catch it.
    this.#hook = lua.module.addFunction(() => {
      this.#instructions += HOOK_EVERY;
      if (this.#instructions > LUA_LIMITS.instructions)
        throw new Error(`it ran more than ${LUA_LIMITS.instructions} instructions`);
    }, 'vii');
  }

  /** Throws if the script meets a limit. */
  run(program: string): LuaResult {
    const { lua } = this;
    this.#bytes = this.#instructions = 0;
    const state = lua.lua_newstate(this.#allocator, null);
    lua.luaL_openlibs(state);
    lua.lua_sethook(state, this.#hook, COUNT_HOOK, HOOK_EVERY);
    const loaded: number = lua.luaL_loadbufferx(state, program, Buffer.byteLength(program), '=rule', 't');
    const outcome = loaded || lua.lua_pcallk(state, 0, 2, 0, 0, null);
    const [status, message] = [outcome ? '' : lua.lua_tolstring(state, -2, null), lua.lua_tolstring(state, -1, null)];
    lua.lua_close(state);
    if (outcome === OUT_OF_MEMORY) throw new Error(`it needs more than ${LUA_LIMITS.bytes / 2 ** 20} MiB`);
    if (outcome) return { problem: message.replace(/^line:/, 'line ') || 'it raised an error', transient: false };
    return { status, message };
  }

  readonly #allocate = (_user: number, pointer: number, oldSize: number, size: number): number => {
    const growth = size - (pointer ? oldSize : 0);
    // A size of 2 GiB or more arrives as a negative number.
    if (size < 0 || (growth > 0 && this.#bytes + growth > LUA_LIMITS.bytes)) return 0;
    this.#bytes += growth;
    if (size > 0) return this.lua.module._realloc(pointer, size);
    this.lua.module._free(pointer);
    return 0;
  };
}

/** A pattern match runs no instructions, however long it takes. Only V8's own time limit can end one. */
function timeLimited(): <T>(work: () => T) => T {
  const [context, call] = [createContext(), new Script('work()')];
  return <T>(work: () => T): T =>
    call.runInContext(Object.assign(context, { work }), { timeout: LUA_LIMITS.milliseconds }) as T;
}

interface Runtime {
  interpreter: Interpreter;
  inTime: ReturnType<typeof timeLimited>;
}

let runtime: Runtime | undefined;
let queue: Promise<unknown> = Promise.resolve();
/** For each script whose last run met a limit: how many in a row have. */
const breaches = new WeakMap<LuaScript, { count: number; problem: string; at: number }>();

async function load(): Promise<Runtime> {
  const wasmoon = createRequire(import.meta.url)('wasmoon') as typeof import('wasmoon');
  return { interpreter: new Interpreter(await wasmoon.LuaWasm.initialize()), inTime: timeLimited() };
}

async function runNow(script: LuaScript, obj: unknown): Promise<LuaResult> {
  const { count = 0, problem: last = '', at = 0 } = breaches.get(script) ?? {};
  if (count >= BREACHES_BEFORE_REST && Date.now() < at + REST) return { problem: last, transient: true };
  const program = `return (function(...) ${HARNESS} end)(${literal(script.source)}, ${script.openLibs}, ${literal(obj)})`;
  const { interpreter, inTime } = (runtime ??= await load());
  try {
    const result = inTime(() => interpreter.run(program));
    breaches.delete(script);
    return result;
  } catch (error) {
    // A run that was cut short leaves the interpreter's memory in any state.
    runtime = undefined;
    const timedOut = isObject(error) && error['code'] === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    const problem = timedOut ? OUT_OF_TIME : messageOf(error);
    breaches.set(script, { count: count + 1, problem, at: Date.now() });
    return { problem, transient: timedOut };
  }
}

/** Runs a script with the global `obj`. Scripts run one at a time, and other work has a turn between any two. */
export function runLua(script: LuaScript, obj: unknown): Promise<LuaResult> {
  const result = queue.then(() => nextTurn()).then(() => runNow(script, obj));
  queue = result.catch(() => undefined);
  return result;
}

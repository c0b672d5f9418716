import { fork } from 'node:child_process';
import { EventEmitter, on, once } from 'node:events';
import { ApiError, type KubeApi } from '../../src/kube/api.js';

/** Starts server.ts. Each answer is parsed afresh, and a list a page at a time, as over HTTP. */
export function startServer() {
  const child = fork(new URL('server.ts', import.meta.url), {
    execArgv: ['--max-old-space-size=6144', '--import', 'tsx'],
  });
  const answers = new EventEmitter().setMaxListeners(0);
  child.on('message', (message) => answers.emit(String(message.id), message));
  let last = 0;

  async function ask(call: string, ...args: unknown[]) {
    const id = ++last;
    child.send({ id, call, args });
    const [{ result, error }] = await once(answers, String(id));
    if (error) throw new ApiError(...error);
    return result;
  }

  async function list(resource, scope) {
    const [id, items] = [++last, []];
    const resourceVersion = await ask('list', id, resource, scope);
    for (let page; (page = await ask('page', id)).length > 0;) items.push(...page);
    return { items, resourceVersion };
  }

  async function* watch(resource, scope, signal: AbortSignal) {
    const id = ++last;
    const events = on(answers, String(id), { signal });
    try {
      await ask('watch', id, resource, scope);
      for await (const [{ event }] of events) yield event;
    } finally {
      if (child.connected) child.send({ call: 'unwatch', args: [id] });
    }
  }

  const verbs = ['get', 'create', 'update', 'apply', 'patch', 'delete', 'read'];
  const requests = verbs.map((verb) => [verb, (...args) => ask('request', verb, ...args)]);
  return { ask, api: { ...Object.fromEntries(requests), list, watch } as KubeApi, stop: () => child.disconnect() };
}

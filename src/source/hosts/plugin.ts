import { z } from 'zod';
import { freeForm } from '../../api/object.js';
import { canonical, type JsonObject } from '../../lib/json.js';
import { bearer, parseReply, succeeded, type HostClient } from './client.js';
import { apiBase } from './endpoint.js';

export interface Plugin {
  baseUrl: string;
  token: string;
  /** Milliseconds. */
  timeout: number;
}

const answer = z.object({ output: z.object({ parameters: z.array(freeForm).nullish() }).nullish() });

/** The rows of a generator plugin. By its protocol, a success with no body or no `output` means none. */
export async function callPlugin(
  client: HostClient,
  { baseUrl, token, timeout }: Plugin,
  applicationSetName: string,
  parameters: JsonObject,
): Promise<JsonObject[]> {
  const request = {
    method: 'POST',
    url: `${apiBase(baseUrl, '')}/api/v1/getparams.execute`,
    headers: { 'content-type': 'application/json' },
    credentials: bearer(token),
    body: canonical({ applicationSetName, input: { parameters } }),
    timeout,
  };
  const reply = await client.call(request);
  if (succeeded(reply) && reply.body.length === 0) return [];
  return parseReply(request, reply, answer).output?.parameters ?? [];
}

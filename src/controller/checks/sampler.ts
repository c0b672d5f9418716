import type { Check } from '../../api/step.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { messageOf } from '../../lib/json.js';
import { withoutEchoes } from '../../lib/mask.js';
import { parseDuration } from '../../lib/time.js';
import { authorization, type Access } from '../../source/hosts/access.js';
import { parseHttpUrl } from '../../source/hosts/allow-list.js';
import { credentialsOf, type HostRequest } from '../../source/hosts/client.js';
import { createHostAccess, type HostContext } from '../host-access.js';
import { contentTypeOf, fillBody, fillHeaders, fillQuery, fillUrl, type Subject } from './tags.js';
import { combinedVerdict, failed, queryVerdict, statusVerdict, type Verdict } from './verdict.js';

const DEFAULT_TIMEOUT = 10_000;
const PARALLEL_SAMPLES = 8;

export type SampleCheck = (
  check: Check,
  applications: ApplicationSubject[] | undefined,
  setNamespace: string,
  lane?: string,
) => Promise<Verdict>;

type ApplicationSubject = Subject & { name: string };

type Shared = Pick<HostRequest, 'credentials' | 'timeout'>;

function queryRequest({ address, query }: NonNullable<Check['prometheus']>, subject?: Subject): HostRequest {
  const url = parseHttpUrl(fillUrl(address, subject));
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/api/v1/query`;
  url.searchParams.set('query', fillQuery(query, subject));
  return { url: url.href };
}

function httpRequest(http: NonNullable<Check['http']>, subject?: Subject): HostRequest {
  const { method, body, expectedStatus = 200 } = http;
  const request = {
    method,
    url: fillUrl(http.url, subject),
    statusOnly: true,
    keepRedirect: expectedStatus >= 300 && expectedStatus < 400,
  };
  if (body === undefined) return request;
  if (method !== 'POST') throw new Error('a body needs method: POST');
  const contentType = fillHeaders(http.headers ?? {}, subject)['content-type'] ?? contentTypeOf(body);
  return { ...request, headers: { 'content-type': contentType }, body: fillBody(body, contentType, subject) };
}

async function sampleOnce(
  check: Check,
  subject: Subject | undefined,
  shared: Shared,
  access: Access,
): Promise<Verdict> {
  const { prometheus, http } = check;
  // A header of the user's may be an API key, so all of them are treated as credentials.
  const credentials = { ...fillHeaders((prometheus ?? http)?.headers ?? {}, subject), ...shared.credentials };
  if (prometheus) {
    const request = { ...queryRequest(prometheus, subject), ...shared, credentials };
    const { status, body } = await access.client.send(request);
    const quote = (text: string): string => withoutEchoes(text, Object.values(credentialsOf(request)));
    return queryVerdict({ status, body: body.toString(), quote }, prometheus);
  }
  if (!http) throw new Error('set one of prometheus and http');
  const reply = await access.client.send({ ...httpRequest(http, subject), ...shared, credentials });
  return statusVerdict(reply.status, http.expectedStatus);
}

async function sample(check: Check, subjects: ApplicationSubject[], access: Access, lane?: string): Promise<Verdict> {
  if (check.prometheus && check.http) throw new Error('set only one of prometheus and http');
  const shared = {
    credentials: await authorization(check.prometheus ?? check.http ?? {}, access),
    timeout: parseDuration(check.timeout ?? '') || DEFAULT_TIMEOUT,
  };
  if (!check.perApplication) return sampleOnce(check, { lane }, shared, access);
  // One failure settles the sample. Going on would cost a time-out per application when the server is down.
  let settled = false;
  const verdicts = await mapLimit(subjects, PARALLEL_SAMPLES, async (subject) => {
    if (settled) return [];
    const verdict = await sampleOnce(check, { ...subject, lane }, shared, access).catch((error: unknown) =>
      failed(messageOf(error)),
    );
    settled ||= !verdict.passed;
    return [{ ...verdict, name: subject.name }];
  });
  return combinedVerdict(verdicts.flat());
}

/** Takes one sample of a check. It never throws: whatever goes wrong is a failed sample that says why. */
export function createCheckSampler(context: HostContext): SampleCheck {
  const accessOf = createHostAccess(context);
  return (check, subjects, setNamespace, lane) =>
    sample(check, subjects ?? [], accessOf(setNamespace), lane).catch((error: unknown) => failed(messageOf(error)));
}

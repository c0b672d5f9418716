// URLs as Go's net/url reads and writes them. WHATWG's URL would add slashes, drop ports and refuse relative ones.
import { getKey, type JsonObject } from '../../lib/json.js';
import { fromBinary, toBinary } from '../bytes.js';
import { fn, type FunctionTable } from '../callable.js';
import { hex, replaceEach } from '../format/quote.js';
import { kindOf } from '../values.js';

/** What each part of a URL must escape. */
const UNSAFE = {
  query: /[^\w.~-]/g,
  path: /[^\w.~$&+,/:;=@-]/g,
  user: /[^\w.~$&+,;=-]/g,
  host: /[^\w.~!$&'()*+,;=:[\]<>"-]/g,
  fragment: /[^\w.~$&+,/:;=?@!()*-]/g,
};

function escape(text: string, part: keyof typeof UNSAFE): string {
  return replaceEach(toBinary(text), UNSAFE[part], (byte) => `%${hex(byte.charCodeAt(0), 2).toUpperCase()}`);
}

export function escapeQuery(text: string): string {
  return escape(text, 'query').replaceAll('%20', '+');
}

function invalid(reason: string): never {
  throw new Error(`unable to parse url: ${reason}`);
}

function unescape(text: string): string {
  if (/%(?![\da-f]{2})/i.test(text)) invalid('invalid URL escape');
  return fromBinary(replaceEach(toBinary(text), /%../g, (code) => String.fromCharCode(parseInt(code.slice(1), 16))));
}

/** The text before the first `separator`, and after it. */
function cut(text: string, separator: string): [before: string, after: string | undefined] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

function canonicalUserinfo(userinfo: string): string {
  if (/[^\w.:~!$&'()*+,;=%@-]/.test(userinfo)) invalid('invalid userinfo');
  const parts = cut(userinfo, ':').filter((part) => part !== undefined);
  return parts.map((part) => escape(unescape(part), 'user')).join(':');
}

function parseAuthority(authority: string): JsonObject {
  const at = authority.lastIndexOf('@');
  const raw = authority.slice(at + 1);
  if (raw.startsWith('[') && !/\](:\d*)?$/.test(raw)) invalid("missing ']' or invalid port in host");
  if (!raw.startsWith('[') && raw.includes(':') && !/:\d*$/.test(raw)) invalid('invalid port after host');
  if (/[^\w.~!$&'()*+,;=:[\]<>"%\x80-\uffff-]|%(?!25)[0-7]/.test(raw)) invalid('invalid character in host name');
  const host = unescape(raw);
  const hostname = host.replace(/:\d*$/, '').replace(/^\[(.*)\]$/s, '$1');
  return { host, hostname, userinfo: at < 0 ? '' : canonicalUserinfo(authority.slice(0, at)) };
}

function parse(text: string): JsonObject {
  const [address, fragment = ''] = cut(text, '#');
  if (/[^ -~\x80-\uffff]/.test(address)) invalid('invalid control character in URL');
  const scheme = /^[a-z][a-z\d+.-]*(?=:)/i.exec(address)?.[0].toLowerCase() ?? '';
  const [rest, query = ''] = cut(address.slice(scheme === '' ? 0 : scheme.length + 1), '?');
  const url = {
    scheme,
    host: '',
    hostname: '',
    userinfo: '',
    path: '',
    opaque: '',
    query,
    fragment: unescape(fragment),
  };
  if (!rest.startsWith('/') && scheme !== '') return { ...url, opaque: rest };
  if (cut(rest, '/')[0].includes(':')) invalid('first path segment in URL cannot contain colon');
  if (!rest.startsWith('//') || (scheme === '' && rest.startsWith('///'))) return { ...url, path: unescape(rest) };
  const [authority] = cut(rest.slice(2), '/');
  return { ...url, ...parseAuthority(authority), path: unescape(rest.slice(2 + authority.length)) };
}

function partOf(url: JsonObject, key: string): string {
  const value = getKey(url, key) ?? (Object.hasOwn(url, key) ? null : '');
  if (typeof value !== 'string')
    throw new Error(`unable to parse ${key} key, must be of type string, but ${kindOf(value)} found`);
  return value;
}

function hierarchy(url: JsonObject): string {
  const [host, userinfo, rawPath] = [partOf(url, 'host'), partOf(url, 'userinfo'), partOf(url, 'path')];
  const path = rawPath === '*' ? rawPath : escape(rawPath, 'path');
  const authority = (userinfo && `${canonicalUserinfo(userinfo)}@`) + escape(host, 'host');
  if (authority === '' && partOf(url, 'scheme') === '') return cut(path, '/')[0].includes(':') ? `./${path}` : path;
  if (authority + path === '') return '';
  return `//${authority}${host !== '' && /^[^/]/.test(path) ? '/' : ''}${path}`;
}

function join(url: JsonObject): string {
  const [scheme, query, fragment] = [partOf(url, 'scheme'), partOf(url, 'query'), partOf(url, 'fragment')];
  const middle = partOf(url, 'opaque') || hierarchy(url);
  return (scheme && `${scheme}:`) + middle + (query && `?${query}`) + (fragment && `#${escape(fragment, 'fragment')}`);
}

export const urls: FunctionTable = {
  urlParse: fn(['string'], parse),
  urlJoin: fn(['map'], join),
};

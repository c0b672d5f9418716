import { expect, test } from 'vitest';
import { hasRawLogin, withoutEchoes, withoutLogins } from '../../src/lib/mask.js';

test.for([
  ['https://bot:s3cret@git.example.test/a.git', 'https://git.example.test/a.git', false],
  ['https://token@git/a.git', 'https://git/a.git', false],
  ['https://bot:s3@cret@git.example.test/a', 'https://git.example.test/a', false],
  ['https://bot:s3/cret@git/a', 'https://git/a', true],
  ['https://bot:123/cret@git.example.test:8443', 'https://git.example.test:8443', true],
  ['https://first.last:s3/cret/@127.0.0.1:3000/a', 'https://127.0.0.1:3000/a', true],
  ['https://to/ken@git.example.test/a', 'https://git.example.test/a', true],
  ['https://bot:s3#cr?et@git.example.test/a', 'https://git.example.test/a', true],
  ['ssh://git:s3cret@git.example.test/a', 'ssh://git.example.test/a', false],
  ['oci://bot:s3cret@registry.example.test/a@sha256:ab', 'oci://registry.example.test/a@sha256:ab', false],
  ['https://bot:s3cret@git.example.test/@scope/a', 'https://git.example.test/@scope/a', false],
] as const)('%s is shown as %s', ([url, shown, raw]) => {
  expect(withoutLogins(url)).toBe(shown);
  expect(withoutLogins(JSON.stringify({ msg: `"${url}", ${url} by a@b.test` }))).toBe(
    JSON.stringify({ msg: `"${shown}", ${shown} by a@b.test` }),
  );
  expect(hasRawLogin(url)).toBe(raw);
});

test.for([
  'ssh://git@git.example.test/a',
  'git@git.example.test:a/b',
  'oci://registry:5000/a@sha256:ab',
  'https://git.example.test/users/a@b.test/repo',
  'https://git.example.test?mail=a@b.test',
  'http://gitea:3000/a/b@v1',
])('%s has no login', (url) => {
  expect([withoutLogins(url), hasRawLogin(url)]).toEqual([url, false]);
});

test("a server's echo of a credential is masked in each of its forms", () => {
  const basic = btoa('bot:s3cret');
  const said = `got "Bearer a/b+c=" (a%2Fb%2Bc%3D), ${basic} is bot:s3cret, and s3cret is weak for tenant 1`;
  expect(withoutEchoes(said, ['Bearer a/b+c=', `Basic ${basic}`, '1', undefined])).toBe(
    'got "***" (***), *** is ***, and *** is weak for tenant 1',
  );
});

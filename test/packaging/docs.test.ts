import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const pagesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));
const PAGES = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...pagesIn('docs'), ...pagesIn('src')];

const proseOf = (page: string) => readFileSync(page, 'utf8').replace(/```.*?```/gs, '');
const found = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, match]) => match);
const anchorsOf = (page: string) =>
  found(proseOf(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.for(PAGES)('the links and the files that %s names exist', (page) => {
  const prose = proseOf(page);
  const broken = found(prose, /\]\((?!https?:)([^)\s]+)\)/g).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  const inSource = page.startsWith('src');
  const files = found(prose, inSource ? /`([\w./-]+(?:\.tsx?|\/))`/g : /`((?:src|test|scripts)\/[\w./-]+)`/g);
  // A README may name a file of a folder that it has just named.
  const roots = inSource ? [dirname(page), 'src', ...files.map((file) => join(dirname(page), file))] : ['.'];
  expect([...broken, ...files.filter((file) => !roots.some((root) => existsSync(join(root, file))))]).toEqual([]);
});

test.for(pagesIn('docs/how-to'))('%s opens with an example', (page) => {
  expect(readFileSync(page, 'utf8').split('\n## ')[0]).toContain('```');
});

test('the README leads to every page of the manual', () => {
  expect(pagesIn('docs').filter((page) => !proseOf('README.md').includes(`(${page})`))).toEqual([]);
});

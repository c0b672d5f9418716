import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';
import { noImportCycles } from './scripts/no-import-cycles.js';

/** The folders of src/ that each folder may import. Imports point one way, towards lib. */
const basics = ['lib', 'api', 'yaml', 'template', 'generate'];
const mayImport = {
  lib: [],
  api: ['lib'],
  yaml: ['lib', 'api'],
  template: ['lib', 'api', 'yaml'],
  generate: ['lib', 'api', 'yaml', 'template'],
  rollout: ['lib', 'api', 'template', 'generate'],
  sync: ['lib', 'api', 'yaml'],
  kube: ['lib', 'api'],
  source: basics,
  sandbox: ['lib', 'api', 'yaml', 'kube'],
  controller: [...basics, 'rollout', 'sync', 'kube', 'source'],
  commands: [...basics, 'rollout', 'sync', 'kube', 'source', 'controller'],
  ui: [...basics, 'rollout', 'sync', 'kube', 'source', 'controller', 'commands'],
};
const folders = [...Object.keys(mayImport), 'cli'];
const pure = ['api', 'yaml', 'template', 'generate', 'rollout', 'sync'];

const impure = 'This folder is pure: take I/O, the time and randomness as arguments.';
const purity = {
  'no-restricted-globals': [
    'error',
    ...['process', 'fetch', 'console', 'performance', 'crypto', 'setTimeout', 'setInterval', 'setImmediate'].map(
      (name) => ({ name, message: impure }),
    ),
  ],
  'no-restricted-syntax': [
    'error',
    ...[
      "MemberExpression[object.name='Date'][property.name='now']",
      "NewExpression[callee.name='Date'][arguments.length=0]",
      "MemberExpression[object.name='Math'][property.name='random']",
    ].map((selector) => ({ selector, message: impure })),
  ],
};

function importRule(folder) {
  const forbidden = folders.filter((other) => other !== folder && !mayImport[folder].includes(other));
  const patterns = [
    { regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message: `src/${folder} may not depend on that folder.` },
  ];
  if (pure.includes(folder)) {
    patterns.push(
      {
        regex:
          '^(node:(?!crypto$|path$|util$|buffer$|url$|zlib$)|(fs|net|https?|child_process)($|/)|undici|pino|prom-client|@kubernetes/)',
        message: impure,
      },
      { regex: '/lib/(http/|lua|find-program)', message: impure },
    );
  }
  return { 'no-restricted-imports': ['error', { patterns }] };
}

export default defineConfig(
  { ignores: ['dist', 'coverage', 'test/fixtures'] },
  js.configs.recommended,
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    plugins: { local: { rules: { 'no-import-cycles': noImportCycles } } },
    rules: {
      'local/no-import-cycles': 'error',
      complexity: ['error', { max: 15, variant: 'modified' }],
      'max-depth': ['error', 3],
      'max-params': ['error', 4],
      eqeqeq: 'error',
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-non-null-assertion': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ['{test,bench,scripts}/**/*.ts'],
    extends: [typescript.configs.recommended],
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }] },
  },
  ...Object.keys(mayImport).map((folder) => ({
    files: [`src/${folder}/**/*.{ts,tsx}`],
    rules: { ...importRule(folder), ...(pure.includes(folder) ? purity : {}) },
  })),
  // Its one job is to load libraries on first use, which takes node:module.
  { files: ['src/template/libraries.ts'], rules: { 'no-restricted-imports': 'off' } },
);

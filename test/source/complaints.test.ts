import { expect, test } from 'vitest';
import { chart, failureOf, openFiles, REPO } from './support.js';

const kustomization = (text: string, more = {}) => ({ 'app/kustomization.yaml': text, ...more });
const secret = (body: string) => `apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  ${body}\n`;
const helm = (files: object) => ({ ...chart('app'), ...files });
const schema = (password: object) => ({ 'app/values.schema.json': JSON.stringify({ properties: { password } }) });
const valueFile = { helm: { valueFiles: ['prod.yaml'] } };

test.for([
  [
    'a literal without a value',
    kustomization('secretGenerator:\n- name: db\n  literals: [password=hunter22, user]\n'),
    {},
    /app\/kustomization.yaml:3.*expected key=value/,
  ],
  [
    'a literal without a key',
    kustomization('secretGenerator:\n- name: db\n  literals:\n  - hunter22\n'),
    {},
    /kustomization.yaml:4.*key=value/,
  ],
  [
    "a Secret's value that starts with *",
    kustomization('resources: [db.yaml]\n', { 'app/db.yaml': secret('password: *hunter22') }),
    {},
    /app\/db.yaml:5.*starts with \* in quotes/,
  ],
  [
    'a patch that is no object',
    kustomization('patches:\n- patch: |\n    stringData: {password: hunter22}\n'),
    {},
    /unable to parse SM or JSON patch/,
  ],
  [
    'a value that fails its schema',
    helm({ ...schema({ pattern: '^x' }), 'app/prod.yaml': 'size: 1\npassword: "it\'s hunter22"\n' }),
    valueFile,
    /at '\/password': the value does not match pattern/,
  ],
  [
    'a number that fails its schema',
    helm(schema({ maximum: 9 })),
    { helm: { values: 'password: 220022' } },
    /at '\/password': maximum: want 9/,
  ],
  [
    'a Helm value that starts with *',
    helm({ 'app/prod.yaml': 'size: 1\npassword: *hunter22\n' }),
    valueFile,
    /prod.yaml:2.*in quotes/,
  ],
  [
    'a value that a template prints without quotes',
    helm({ 'app/templates/db.yaml': secret('password: {{ .Values.password }}') }),
    { helm: { parameters: [{ name: 'password', value: '*hunter22' }] } },
    /the parameters.*templates\/db.yaml.*in quotes/,
  ],
  [
    'a value that a template refuses',
    helm({ 'app/templates/db.yaml': '{{ fail (printf "%s is too weak" .Values.db.password) }}' }),
    { helm: { valuesObject: { db: { user: 'weak', password: 'hunter' } } } },
    /the inline values.*templates\/db.yaml:1.*\*\*\* is too weak/,
  ],
] as const)('the error for %s names the place and the cause, and not the value', async ([, files, source, cause]) => {
  const { message } = await failureOf(openFiles(files).render({ repoURL: REPO, path: 'app', ...source }));
  expect(message).toMatch(cause);
  expect(message).not.toMatch(/hunter|220,?022/);
});

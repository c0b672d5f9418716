import { z } from 'zod';
import type { Cluster } from '../api/cluster.js';
import { secretValue } from '../api/object.js';
import { getKey, isObject, setKey, type JsonObject } from '../lib/json.js';

const text = z.string().optional();

const clusterConfig = z.strictObject({
  username: text,
  password: text,
  bearerToken: text,
  tlsClientConfig: z
    .strictObject({ insecure: z.boolean().optional(), serverName: text, caData: text, certData: text, keyData: text })
    .optional(),
  awsAuthConfig: z.strictObject({ clusterName: z.string().min(1), roleARN: text, profile: text }).optional(),
  execProviderConfig: z
    .strictObject({
      command: z.string().min(1),
      args: z.array(z.string()).optional(),
      env: z.record(z.string(), z.string()).optional(),
      apiVersion: text,
      installHint: text,
    })
    .optional(),
  proxyUrl: text,
  disableCompression: z.boolean().optional(),
});
export type ClusterConfig = z.infer<typeof clusterConfig>;

/**
 * Spells each key as the schema does, since Argo's decoder, Go's, matches fields in any letter case. As there, the keys
 * of a map stay as they are, and a field that is given twice takes the later value, merged if both are objects.
 */
function respelled(schema: z.core.$ZodType | undefined, value: unknown, earlier?: unknown): unknown {
  if (schema instanceof z.ZodOptional) return respelled(schema.unwrap(), value, earlier);
  if (!isObject(value)) return value;
  const result: JsonObject = isObject(earlier) ? { ...earlier } : {};
  if (!(schema instanceof z.ZodObject)) return { ...result, ...value };
  const fields: z.core.$ZodShape = schema.shape;
  for (const [key, member] of Object.entries(value)) {
    const name = Object.keys(fields).find((field) => field.toLowerCase() === key.toLowerCase()) ?? key;
    setKey(result, name, respelled(getKey(fields, name), member, getKey(result, name)));
  }
  return result;
}

/** Reads the `config` of one of Argo's cluster Secrets. Its errors name keys, never values. */
export function configOf({ secret }: Cluster): ClusterConfig {
  let value: unknown;
  try {
    const json = (secret && secretValue(secret, 'config'))?.trim() || '{}';
    value = JSON.parse(json, (_key, member: unknown) => member ?? undefined);
  } catch {
    throw new Error('config is not valid JSON');
  }
  const result = clusterConfig.safeParse(respelled(clusterConfig, value ?? {}));
  if (result.success) return result.data;
  const problems = result.error.issues.map((issue) => {
    const path = ['config', ...issue.path].join('.');
    if (issue.code !== 'unrecognized_keys') return `${path}: ${issue.message}`;
    return `${issue.keys.map((key) => `${path}.${key}`).join(', ')} is not supported`;
  });
  throw new Error(problems.join('; '));
}

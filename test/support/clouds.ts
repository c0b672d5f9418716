// The token services of AWS, Google and Entra ID on loopback, and the logins that Argo CD's manual gives for them.
import { generateKeyPairSync, randomUUID, verify } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import aws4 from 'aws4';
import { scratchFolder, withCleanup } from '../../src/sandbox/cleanup.js';
import { listen, LOOPBACK } from '../../src/sandbox/ports.js';
import { selfSignedCertificate } from './launchers/certificate.js';

const HOSTS = ['sts.eu-west-1.amazonaws.com', 'oauth2.googleapis.com', 'login.microsoftonline.com'];
const TENANT = '11111111-1111-1111-1111-111111111111';
const AKS_SCOPE = '6dae42f8-4368-4678-94ff-3960e28e3630/.default';
const POD_TOKEN = 'projected-token-of-the-pod';
const role = (name: string) => `arn:aws:iam::111122223333:role/${name}`;
const exec = (args: string[], env?: Record<string, string>) => ({
  execProviderConfig: { command: 'argocd-k8s-auth', args, env, apiVersion: 'client.authentication.k8s.io/v1beta1' },
});

export const AWS_KEY = { AWS_ACCESS_KEY_ID: 'AKIASTATIC', AWS_SECRET_ACCESS_KEY: 'secret-of-the-static-key' };
export const ENTRA_CLIENT = {
  AAD_LOGIN_METHOD: 'spn',
  AAD_ENVIRONMENT_NAME: 'AzurePublicCloud',
  AZURE_TENANT_ID: TENANT,
  AAD_SERVICE_PRINCIPAL_CLIENT_ID: 'principal',
  AAD_SERVICE_PRINCIPAL_CLIENT_SECRET: 'secret-of-the-principal',
};

interface Login {
  /** The cluster Secret's. */
  config: object;
  /** What the platform, or the chart's `extraEnv`, gives the Pod. */
  env?: Record<string, string>;
  /** Whom the cluster must see. */
  user: string;
}

/** `folder` is where the login program finds the mock's `files`, and `url` is the mock's. */
export const LOGINS: Record<string, (folder: string, url: string) => Login> = {
  'awsAuthConfig with IRSA and a role for the cluster': (folder) => ({
    config: { awsAuthConfig: { clusterName: 'prod', roleARN: role('prod') } },
    env: { AWS_REGION: 'eu-west-1', AWS_ROLE_ARN: role('pod'), AWS_WEB_IDENTITY_TOKEN_FILE: `${folder}/token` },
    user: 'role/prod by role/pod',
  }),
  'awsAuthConfig with EKS Pod Identity': (folder, url) => ({
    config: { awsAuthConfig: { clusterName: 'prod' } },
    env: {
      AWS_REGION: 'eu-west-1',
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${url}/v1/credentials`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: `${folder}/token`,
    },
    user: 'role/pod-identity',
  }),
  'awsAuthConfig with a named profile': (folder) => ({
    config: { awsAuthConfig: { clusterName: 'prod', profile: 'other' } },
    env: { AWS_SHARED_CREDENTIALS_FILE: `${folder}/aws-credentials` },
    user: 'user/other',
  }),
  'awsAuthConfig with the path of a credentials file as its profile': (folder) => ({
    config: { awsAuthConfig: { clusterName: 'prod', roleARN: role('prod'), profile: `${folder}/aws-credentials` } },
    user: 'role/prod by user/static',
  }),
  'argocd-k8s-auth aws with static keys': () => ({
    config: exec(['aws', '--cluster-name', 'prod'], { ...AWS_KEY, AWS_REGION: 'eu-west-1' }),
    user: 'user/static',
  }),
  'argocd-k8s-auth gcp with Workload Identity': () => ({ config: exec(['gcp']), user: 'pod@google.test' }),
  'argocd-k8s-auth gcp with a service account key': (folder) => ({
    config: exec(['gcp'], { GOOGLE_APPLICATION_CREDENTIALS: `${folder}/google-key.json` }),
    user: 'key@google.test',
  }),
  'argocd-k8s-auth azure with Workload Identity': (folder) => ({
    config: exec(['azure'], { AAD_LOGIN_METHOD: 'workloadidentity', AZURE_CLIENT_ID: 'client-of-the-secret' }),
    env: {
      AZURE_CLIENT_ID: 'client-of-the-pod',
      AZURE_TENANT_ID: TENANT,
      AZURE_FEDERATED_TOKEN_FILE: `${folder}/token`,
      AZURE_AUTHORITY_HOST: 'https://login.microsoftonline.com/',
    },
    user: 'client-of-the-secret',
  }),
  'argocd-k8s-auth azure with a service principal': () => ({
    config: exec(['azure'], ENTRA_CLIENT),
    user: 'principal',
  }),
};

interface Call {
  url: URL;
  headers: http.IncomingHttpHeaders;
  body: string;
  form: URLSearchParams;
}
type Reply = [status: number, body: object | string];

class Aws {
  readonly #keys = new Map([
    [AWS_KEY.AWS_ACCESS_KEY_ID, { secretAccessKey: AWS_KEY.AWS_SECRET_ACCESS_KEY, user: 'user/static' }],
    ['AKIAOTHER', { secretAccessKey: 'secret-of-the-other-key', user: 'user/other' }],
  ]);

  issue(user: string) {
    const key = { AccessKeyId: `ASIA${this.#keys.size}`, SecretAccessKey: randomUUID() };
    this.#keys.set(key.AccessKeyId, { secretAccessKey: key.SecretAccessKey, user });
    return { ...key, Expiration: new Date(Date.now() + 3_600_000).toISOString() };
  }

  /** STS: AssumeRole and AssumeRoleWithWebIdentity. */
  answer({ form, headers }: Call): Reply {
    const action = form.get('Action');
    const name = form.get('RoleArn').split(':').at(-1);
    const caller = this.#keys.get(/Credential=(\w+)/.exec(headers.authorization ?? '')?.[1])?.user;
    if (action === 'AssumeRole' ? !caller : form.get('WebIdentityToken') !== POD_TOKEN) {
      return [403, '<ErrorResponse><Error><Type>Sender</Type><Code>AccessDenied</Code></Error></ErrorResponse>'];
    }
    const fields = Object.entries({ ...this.issue(caller ? `${name} by ${caller}` : name), SessionToken: 'session' });
    const credentials = `<Credentials>${fields.map(([tag, value]) => `<${tag}>${value}</${tag}>`).join('')}</Credentials>`;
    return [200, `<${action}Response><${action}Result>${credentials}</${action}Result></${action}Response>`];
  }

  /** EKS's token is a presigned GetCallerIdentity, whose signature also covers the cluster's name. */
  identify(token: string, cluster: string) {
    const { host, searchParams: query } = new URL(Buffer.from(token, 'base64url').toString());
    const [accessKeyId, , region] = query.get('X-Amz-Credential').split('/');
    const signature = query.get('X-Amz-Signature');
    query.delete('X-Amz-Signature');
    const key = this.#keys.get(accessKeyId);
    if (!key || query.get('Action') !== 'GetCallerIdentity') return undefined;
    const request = { host, path: `/?${query}`, headers: { 'x-k8s-aws-id': cluster }, signQuery: true };
    const { path } = aws4.sign({ ...request, service: 'sts', region }, { accessKeyId, ...key });
    return path.includes(`X-Amz-Signature=${signature}`) ? key.user : undefined;
  }
}

/**
 * The mock is also the HTTP and HTTPS proxy of the login program. It answers every request itself and forwards none, so
 * nothing leaves loopback. `strays` lists what it was asked and does not know.
 */
export function startClouds() {
  return withCleanup(async (defer) => {
    const folder = await scratchFolder('clouds');
    defer(folder.remove);
    const certificate = await selfSignedCertificate(folder.path, HOSTS);
    const googleKey = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const aws = new Aws();
    const users = new Map<string, string>();
    const strays: string[] = [];

    const grant = (user: string): Reply => {
      const token = randomUUID();
      users.set(token, user);
      return [200, { access_token: token, token_type: 'Bearer', expires_in: 3599 }];
    };
    const identify = (token: string) =>
      token.startsWith('k8s-aws-v1.') ? aws.identify(token.slice('k8s-aws-v1.'.length), 'prod') : users.get(token);
    const entra = `https://login.microsoftonline.com/${TENANT}`;
    const routes: Record<string, (call: Call) => Reply> = {
      'sts.eu-west-1.amazonaws.com/': (call) => aws.answer(call),
      'loopback/v1/credentials': ({ headers }) =>
        headers.authorization === POD_TOKEN
          ? [200, { ...aws.issue('role/pod-identity'), Token: 'session' }]
          : [401, {}],
      'loopback/computeMetadata/v1/project/project-id': () => [200, 'project'],
      'loopback/computeMetadata/v1/instance/service-accounts/default/token': ({ headers }) =>
        headers['metadata-flavor'] === 'Google' ? grant('pod@google.test') : [403, {}],
      'oauth2.googleapis.com/token': ({ form }) => {
        const [header, claims, signature] = form.get('assertion').split('.');
        const signed = Buffer.from(`${header}.${claims}`);
        return verify('sha256', signed, googleKey.publicKey, Buffer.from(signature, 'base64url'))
          ? grant(JSON.parse(Buffer.from(claims, 'base64url').toString()).iss)
          : [400, { error: 'invalid_grant' }];
      },
      'login.microsoftonline.com/common/discovery/instance': () => [
        200,
        { tenant_discovery_endpoint: `${entra}/v2.0/.well-known/openid-configuration`, metadata: [] },
      ],
      [`login.microsoftonline.com/${TENANT}/v2.0/.well-known/openid-configuration`]: () => [
        200,
        {
          issuer: `${entra}/v2.0`,
          authorization_endpoint: `${entra}/oauth2/v2.0/authorize`,
          token_endpoint: `${entra}/oauth2/v2.0/token`,
        },
      ],
      [`login.microsoftonline.com/${TENANT}/oauth2/v2.0/token`]: ({ form }) => {
        const secret = form.get('client_secret');
        const proven =
          secret === ENTRA_CLIENT.AAD_SERVICE_PRINCIPAL_CLIENT_SECRET || form.get('client_assertion') === POD_TOKEN;
        if (proven && form.get('scope').includes(AKS_SCOPE)) return grant(form.get('client_id'));
        // Entra ID does not quote the secret. This does, so that a test can see it being hidden.
        return [401, { error: 'invalid_client', error_description: `AADSTS7000215: Invalid client secret ${secret}` }];
      },
    };
    const answer: http.RequestListener = async (request, response) => {
      const url = new URL(request.url, `http://${request.headers.host}`);
      const body = await text(request);
      const route = `${url.hostname === LOOPBACK ? 'loopback' : url.hostname}${url.pathname}`;
      if (!routes[route]) strays.push(route);
      const call = { url, headers: request.headers, body, form: new URLSearchParams(body) };
      const [status, reply] = routes[route]?.(call) ?? [404, {}];
      if (typeof reply === 'string') response.writeHead(status).end(reply);
      else response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    };
    const secure = https.createServer(certificate, answer);
    const server = http.createServer(answer).on('connect', ({ url }, socket) => {
      if (!HOSTS.includes(url.replace(/:443$/, ''))) strays.push(url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      secure.emit('connection', socket);
    });
    const host = `${LOOPBACK}:${await listen(server)}`;
    defer(() => server.close().closeAllConnections());

    return {
      url: `http://${host}`,
      strays,
      /** Whose token this is, as the cluster `prod` would find. */
      identify,
      files: {
        'ca.crt': certificate.cert,
        token: POD_TOKEN,
        'aws-credentials': [
          `[default]\nregion = eu-west-1\naws_access_key_id = ${AWS_KEY.AWS_ACCESS_KEY_ID}`,
          `aws_secret_access_key = ${AWS_KEY.AWS_SECRET_ACCESS_KEY}`,
          '[other]\nregion = eu-west-1\naws_access_key_id = AKIAOTHER\naws_secret_access_key = secret-of-the-other-key',
        ].join('\n'),
        'google-key.json': JSON.stringify({
          type: 'service_account',
          client_email: 'key@google.test',
          private_key: googleKey.privateKey.export({ type: 'pkcs8', format: 'pem' }),
          token_uri: 'https://oauth2.googleapis.com/token',
        }),
      },
      /** Keeps a login program on the mock, and away from every real metadata address. */
      environment: (filesFolder: string) => ({
        HTTP_PROXY: `http://${host}`,
        HTTPS_PROXY: `http://${host}`,
        NO_PROXY: LOOPBACK,
        SSL_CERT_FILE: `${filesFolder}/ca.crt`,
        AWS_EC2_METADATA_DISABLED: 'true',
        GCE_METADATA_HOST: host,
      }),
    };
  });
}

import { describe, expect, test } from 'vitest';
import { ownRuling } from '../../src/sync/health/health.js';
import { having, healthOf, is, object, saying, seen } from './health-objects.js';

const ready = saying('Ready=True');
const old = { observedGeneration: 1 };

describe('a kind without a rule', () => {
  const widget = (status, spec?) => object('example.test/Widget', status, spec);

  test.each([
    ['Healthy', { ...seen, ...ready }],
    ['Healthy', saying('Available=True', 'Progressing=True:NewReplicaSetAvailable', 'Degraded=False')],
    ['Healthy', saying('Ready=True', 'Warning=True', 'Upgradeable=False')],
    ['Healthy', saying('Ready=True', 'BackupConfigured=False:BackupDisabled')],
    ['Healthy', saying('Running=False', 'Succeeded=True')],
    ['Healthy', having(is('Ready'), is('Active', 'False', { severity: 'Info' }))],
    [
      'Healthy',
      having(is('Ready', 'False', { lastTransitionTime: '1' }), is('Ready', true, { lastTransitionTime: '2' })),
    ],
    ['Healthy', { phase: 'Running', previousPhase: 'Failed', history: [{ state: 'Failed' }], lastError: 'x' }],
    ['Healthy', { health: { status: 'OK' } }],
    ['Healthy', { ready: true }],
    ['Healthy', { phase: 'Purring', ...ready }],
    ['Healthy', saying('Available=False'), { replicas: 0 }],
    ['Healthy', { readyReplicas: 3, updatedReplicas: 1 }, { replicas: 3, updateStrategy: { partition: 2 } }],

    ['Progressing', { ...old, ...ready }],
    ['Progressing', { observedGeneration: '1', ...ready }],
    ['Progressing', { lastReconciledGeneration: 1, ...ready }],
    ['Progressing', having(is('Ready', 'True', old))],
    ['Progressing', { ...old, ...having(is('Ready', 'True', seen)) }],
    ['Progressing', having(is('Stalled', 'True', old))],
    ['Progressing', having(is('Ready', 'True', seen), is('Degraded', 'True', old))],
    ['Progressing', { ...seen, ...saying('NotReady=True') }],
    ['Progressing', saying('Ready=True', 'Synced=False')],
    ['Progressing', saying('Ready=False', 'Available=True')],
    ['Progressing', saying('Ready=Unknown')],
    ['Progressing', saying('Ready=True', 'Reconciling=True')],
    ['Progressing', saying('Available=True', 'Progressing=True')],
    ['Progressing', saying('Ready=True:ApplyFailed')],
    ['Progressing', saying('Ready=False:ApplyFailed', 'Reconciling=True')],
    ['Progressing', having(is('Synced', 'False', { reason: 'ReconcileError', message: 'subnet is not yet ready' }))],
    ['Progressing', { phase: 'NotReady', ...ready }],
    ['Progressing', { state: 'UPDATE_IN_PROGRESS' }],
    ['Progressing', { phase: 'Running', members: [{ health: 'Healthy' }, { health: 'Failed' }] }],
    ['Progressing', { ready: false }],
    ['Progressing', { phase: 'Running', readyReplicas: 1 }, { replicas: 2 }],
    ['Progressing', { scale: { readyPods: '1/2' } }],
    ['Progressing', { ancestors: [saying('Accepted=True'), saying('Accepted=False')] }],

    ['Degraded', { ...seen, phase: 'Failed' }],
    ['Degraded', { state: 'CREATE_FAILED', ...ready }],
    ['Degraded', { applicationState: { state: 'FAILED' } }],
    ['Degraded', { phase: 'Running', error: 'disk is full' }],
    ['Degraded', 'Failed'],
    ['Degraded', { ...old, ...having(is('Stalled', 'True', seen)) }],
    ['Degraded', saying('Ready=True', 'Degraded=True')],
    ['Degraded', saying('Ready=True', 'Synced=False:ReconcileError')],
    ['Degraded', saying('NotReady=True:InvalidSpec')],
    ['Degraded', saying('Succeeded=False')],
    ['Degraded', saying('Available=True', 'Progressing=False:ProgressDeadlineExceeded')],
    ['Degraded', { conditions: { ready: { status: 'false', reason: 'Rejected' } } }],
    ['Degraded', having({ type: 'Created' }, { type: 'Failed' })],

    ['Suspended', { ...old, ...ready }, { suspend: true }],
    ['Suspended', { phase: 'Paused' }],
    [undefined, {}],
  ])('is %s with status %j', (expected, status, spec?) => {
    expect(healthOf(widget(status, spec))?.status).toBe(expected);
  });

  test("a failure is told in the operator's words", () => {
    const why = is('Ready', 'False', { reason: 'NoQuota', message: 'quota is used up' });
    expect(healthOf(widget({ phase: 'Failed', message: 'no disk', ...having(why) })).message).toBe(
      'its phase is Failed: no disk; NoQuota: quota is used up',
    );
  });

  test.each([
    [undefined, seen],
    [undefined, { colour: 'blue', ...saying('Unheard=True') }],
    ['Progressing', { phase: 'Purring' }],
    ['Progressing', saying('Unheard=False')],
  ])('is %s, and named in a warning, with status %j', (expected, status) => {
    const { health, warning } = ownRuling(widget(status));
    expect([health?.status, warning]).toEqual([expected, expect.stringContaining('Widget.example.test')]);
  });
});

const annotated = (key, value) => ({ annotations: { [key]: value } });

test.each([
  ['cert-manager.io/Certificate', 'Progressing', {}],
  ['cert-manager.io/Certificate', 'Progressing', saying('Ready=True', 'Issuing=True:Renewing')],
  ['cert-manager.io/Certificate', 'Degraded', saying('Ready=True', 'Issuing=False:Failed')],
  ['external-secrets.io/ExternalSecret', 'Degraded', saying('Ready=False:SecretSyncedError')],
  ['external-secrets.io/ClusterExternalSecret', 'Healthy', saying('PartiallyReady=True', 'Ready=True')],
  ['external-secrets.io/ClusterExternalSecret', 'Degraded', { ...ready, failedNamespaces: [{ reason: 'exists' }] }],
  ['bitnami.com/SealedSecret', 'Progressing', seen],
  ['bitnami.com/SealedSecret', 'Degraded', saying('Synced=False')],
  ['source.toolkit.fluxcd.io/HelmRepository', 'Healthy', {}, { type: 'oci' }],
  ['source.toolkit.fluxcd.io/HelmRepository', 'Progressing', {}],
  ['notification.toolkit.fluxcd.io/Alert', 'Healthy', {}],
  ['helm.toolkit.fluxcd.io/HelmRelease', 'Degraded', saying('Ready=False', 'Stalled=True:RetriesExceeded')],
  ['s3.aws.upbound.io/Bucket', 'Progressing', saying('Synced=True')],
  ['s3.aws.upbound.io/Bucket', 'Healthy', { ...ready, atProvider: { versioning: { status: 'Pending' } } }],
  ['s3.aws.upbound.io/Bucket', 'Suspended', ready, {}, annotated('crossplane.io/paused', 'true')],
  ['aws.upbound.io/ProviderConfig', 'Healthy', { users: 3 }],
  ['pkg.crossplane.io/Provider', 'Progressing', saying('Installed=True')],
  ['kafka.strimzi.io/Kafka', 'Degraded', saying('NotReady=True:InvalidResourceException')],
  ['kafka.strimzi.io/Kafka', 'Progressing', saying('NotReady=True:TimeoutException')],
  ['kafka.strimzi.io/Kafka', 'Healthy', saying('Warning=True:InvalidStorage', 'Ready=True')],
  ['kafka.strimzi.io/KafkaConnector', 'Degraded', { ...ready, connectorStatus: { connector: { state: 'FAILED' } } }],
  [
    'postgresql.cnpg.io/Cluster',
    'Healthy',
    { phase: 'Cluster in healthy state', ...saying('LastBackupSucceeded=False') },
  ],
  ['postgresql.cnpg.io/Cluster', 'Progressing', { phase: 'Failing over', ...ready }],
  ['postgresql.cnpg.io/Cluster', 'Degraded', { phase: 'Unable to create required cluster objects', ...ready }],
  ['postgresql.cnpg.io/Cluster', 'Suspended', {}, {}, annotated('cnpg.io/hibernation', 'on')],
  ['elasticsearch.k8s.elastic.co/Elasticsearch', 'Progressing', { health: 'red', phase: 'Ready' }],
  ['elasticsearch.k8s.elastic.co/Elasticsearch', 'Progressing', { health: 'green', phase: 'ApplyingChanges' }],
  ['elasticsearch.k8s.elastic.co/Elasticsearch', 'Degraded', { health: 'green', phase: 'Invalid' }],
  [
    'rabbitmq.com/RabbitmqCluster',
    'Healthy',
    saying('AllReplicasReady=True', 'ReconcileSuccess=True', 'NoWarnings=False'),
  ],
  ['rabbitmq.com/RabbitmqCluster', 'Progressing', saying('ReconcileSuccess=True')],
  [
    'gateway.networking.k8s.io/Gateway',
    'Degraded',
    { ...saying('Accepted=True'), listeners: [saying('Conflicted=True')] },
  ],
  [
    'gateway.networking.k8s.io/Gateway',
    'Healthy',
    { ...saying('Accepted=True'), listeners: [saying('Conflicted=False')] },
  ],
  ['gateway.networking.k8s.io/TLSRoute', 'Progressing', {}, { parentRefs: [{}] }],
  [
    'gateway.networking.k8s.io/TLSRoute',
    'Healthy',
    { parents: [having(is('Accepted', 'False', old)), having(is('Accepted', 'True', seen))] },
    { parentRefs: [{}] },
  ],
  ['cluster.x-k8s.io/MachineDeployment', 'Progressing', { phase: 'Running' }, { replicas: 2 }],
  ['infrastructure.cluster.x-k8s.io/AWSMachineTemplate', 'Healthy', { capacity: { cpu: '2' } }],
  ['keda.sh/ScaledObject', 'Healthy', saying('Ready=True', 'Active=False', 'Fallback=Unknown')],
  ['keda.sh/ScaledObject', 'Degraded', saying('Ready=True', 'Fallback=True')],
  ['karpenter.sh/NodePool', 'Healthy', saying('Ready=True', 'NodeRegistrationHealthy=Unknown')],
  ['monitoring.coreos.com/Prometheus', 'Progressing', saying('Available=Degraded', 'Reconciled=True')],
  ['monitoring.coreos.com/ServiceMonitor', 'Healthy', {}],
  ['operators.coreos.com/Subscription', 'Progressing', { state: 'UpgradeAvailable' }],
  [
    'operators.coreos.com/Subscription',
    'Suspended',
    { state: 'UpgradePending', ...saying('InstallPlanPending=True:RequiresApproval') },
  ],
  ['operators.coreos.com/CatalogSource', 'Healthy', { connectionState: { lastObservedState: 'READY' } }],
  [
    'operators.coreos.com/CatalogSource',
    'Progressing',
    { connectionState: { lastObservedState: 'TRANSIENT_FAILURE' } },
  ],
  ['route.openshift.io/Route', 'Degraded', { ingress: [saying('Admitted=False:HostAlreadyClaimed')] }],
  ['flagger.app/Canary', 'Progressing', { phase: 'Promoting' }],
  ['flagger.app/Canary', 'Degraded', { phase: 'Failed' }],
  ['ceph.rook.io/CephCluster', 'Degraded', { phase: 'Ready', ceph: { health: 'HEALTH_ERR' } }],
  ['gloo.solo.io/Upstream', 'Healthy', { statuses: { 'gloo-system': { state: 1 } } }],
  ['gloo.solo.io/Upstream', 'Degraded', { state: 2 }],
])('%s is %s with status %j', (kind, expected, status, spec?, metadata?) => {
  expect(healthOf(object(kind, status, spec, metadata))?.status).toBe(expected);
});

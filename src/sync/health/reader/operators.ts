/** Where the common operators depart from the conventions, by their own API references. reader.ts explains the fields. */
import type { Manifest } from '../../../api/object.js';
import { matchesGlob } from '../../../lib/glob.js';
import { isObject } from '../../../lib/json.js';
import { memoized } from '../../../lib/memo.js';
import { parseDuration } from '../../../lib/time.js';
import { at, listAt, textAt } from '../verdict.js';
import type { Followed, OperatorRule } from './reader.js';

const READY: OperatorRule = { expects: ['Ready'] };
const PASSIVE: OperatorRule = { passive: () => true };

const CROSSPLANE: OperatorRule = {
  pausedBy: ['crossplane.io/paused=true'],
  // `atProvider` mirrors the cloud's own fields, which the provider has already weighed.
  ignores: ['atProvider.*', 'Responsive=*', 'Test=*'],
};

const STRIMZI: OperatorRule = {
  pausedBy: ['strimzi.io/pause-reconciliation=true'],
  ignores: ['Warning=*', 'autoRebalance.*'],
  // Strimzi gives an exception's class as the reason, and times out on pods that are merely slow.
  Progressing: ['NotReady=True:{Creating,TimeoutException,TimeoutError}'],
  Degraded: ['NotReady=True:Throwable', 'connectorStatus.connector.state=FAILED'],
};

const CLUSTER_API: OperatorRule = {
  pausedBy: ['cluster.x-k8s.io/paused=*'],
  ignores: ['deprecated.*', 'UpToDate=*', 'MachinesUpToDate=Unknown'],
};

const referenceAt = (object: Manifest, field: string): Followed['objects'][number] => ({
  kind: textAt(object, 'spec', field, 'kind'),
  name: textAt(object, 'spec', field, 'name'),
});

/** Flagger looks at its target, and the ConfigMaps and Secrets that the target reads, once in each interval. */
const canaryInputs: OperatorRule['follows'] = (canary) => {
  const tracked = at(canary, 'status', 'trackedConfigs');
  const configs = Object.keys(isObject(tracked) ? tracked : {}).map((key) => {
    const [type, name = ''] = key.split('/');
    return { kind: type === 'secret' ? 'Secret' : 'ConfigMap', name };
  });
  return {
    objects: [referenceAt(canary, 'targetRef'), ...configs],
    interval: parseDuration(textAt(canary, 'spec', 'analysis', 'interval')) ?? 60_000,
  };
};

const hasNoParent = (route: Manifest): boolean => listAt(route, 'spec', 'parentRefs').length === 0;

/** By a glob over `group/Kind`. The first that matches applies. */
const OPERATORS: Record<string, OperatorRule> = {
  // cert-manager. While it renews, the old certificate stays Ready.
  'cert-manager.io/Certificate': { ...READY, Degraded: ['Issuing=False:Failed'], Progressing: ['Issuing=True'] },
  'cert-manager.io/{Issuer,ClusterIssuer,CertificateRequest}': READY,

  // External Secrets. Older versions never take a condition back, so the list of failures tells.
  'external-secrets.io/ClusterExternalSecret': {
    ...READY,
    ignores: ['{NotReady,PartiallyReady}=*'],
    Degraded: ['Ready=False', 'failedNamespaces.reason=*'],
  },
  'external-secrets.io/{ExternalSecret,PushSecret,SecretStore,ClusterSecretStore}': READY,

  // Sealed Secrets
  'bitnami.com/SealedSecret': { expects: ['Synced'], Degraded: ['Synced=False'] },

  // Flux. It retries with `Reconciling=True`, and says `Stalled=True` once it gives up.
  'source.toolkit.fluxcd.io/HelmRepository': {
    ...READY,
    passive: (source) => textAt(source, 'spec', 'type') === 'oci',
  },
  'notification.toolkit.fluxcd.io/{Alert,Provider}': PASSIVE,
  'helm.toolkit.fluxcd.io/HelmRelease': { ...READY, ignores: ['TestSuccess=*', 'Drifted=*'] },
  '*.toolkit.fluxcd.io/*': READY,

  // Crossplane
  'apiextensions.crossplane.io/CompositeResourceDefinition': { expects: ['Established'] },
  'apiextensions.crossplane.io/{Composition,CompositionRevision,EnvironmentConfig}': PASSIVE,
  'pkg.crossplane.io/{Provider,Configuration,Function}': { expects: ['Installed', 'Healthy'] },
  'pkg.crossplane.io/*Config': PASSIVE,
  '*.{crossplane,upbound}.io/{*ProviderConfig*,StoreConfig}': PASSIVE,
  '{pkg,apiextensions,ops,protection,stacks}.crossplane.io/*': CROSSPLANE,
  '*.{crossplane,upbound}.io/*': { ...CROSSPLANE, ...READY },

  // Strimzi. A node pool has no conditions, and a rebalance waits for a person once its proposal is ready.
  'kafka.strimzi.io/{KafkaNodePool,KafkaRebalance}': STRIMZI,
  'kafka.strimzi.io/*': { ...STRIMZI, ...READY },

  // CloudNativePG
  'postgresql.cnpg.io/Cluster': {
    expects: ['phase'],
    pausedBy: ['cnpg.io/hibernation=on', 'cnpg.io/reconciliationLoop=disabled'],
    ignores: ['LastBackupSucceeded=*', 'ConsistentSystemID=*'],
    Degraded: ['phase=*unrecoverable*', 'phase=Cluster {cannot,has incomplete}*', 'phase=Unable to create*'],
    Suspended: ['phase=Waiting for user action'],
    Progressing: ['phase=[!C]*', 'phase=Creating*', 'phase=Cluster upgrade*'],
    Healthy: ['phase=Cluster in healthy state'],
  },

  // ECK. Health is red while a new cluster forms, so only an invalid spec is final.
  '{elasticsearch,kibana,apm,enterprisesearch,beat,agent,maps,logstash}.k8s.elastic.co/*': {
    expects: ['health'],
    ignores: ['inProgressOperations.*', 'ResourcesAwareManagement=*'],
    Progressing: ['health=red'],
  },

  // RabbitMQ
  'rabbitmq.com/RabbitmqCluster': {
    expects: ['ReconcileSuccess', 'AllReplicasReady'],
    ignores: ['NoWarnings=*', 'quorumStatus=*'],
  },
  'rabbitmq.com/*': READY,

  // Gateway API. A refusal stands until someone changes the spec.
  'gateway.networking.k8s.io/ReferenceGrant': PASSIVE,
  'gateway.networking.k8s.io/{GatewayClass,Gateway,*Route}': {
    expects: ['Accepted'],
    passive: (object) => object.kind.endsWith('Route') && hasNoParent(object),
    Progressing: ['Accepted=False:Pending'],
    Degraded: ['{Accepted,ResolvedRefs}=False', 'Conflicted=True'],
  },

  // Cluster API
  'cluster.x-k8s.io/MachineHealthCheck': { ...CLUSTER_API, counts: [['currentHealthy', 'expectedMachines']] },
  'cluster.x-k8s.io/MachineDeployment': { ...CLUSTER_API, expects: ['phase'], counts: [['readyReplicas', 'replicas']] },
  'cluster.x-k8s.io/{Cluster,Machine,MachinePool}': { ...CLUSTER_API, expects: ['phase'] },
  '*cluster.x-k8s.io/*Template': PASSIVE,
  'controlplane.cluster.x-k8s.io/*': { ...CLUSTER_API, expects: ['{Ready,Available}'] },
  '*cluster.x-k8s.io/*': CLUSTER_API,

  // KEDA. `Active` only says whether there is load.
  'keda.sh/{ScaledObject,ScaledJob}': {
    ...READY,
    pausedBy: ['autoscaling.keda.sh/paused=true', 'autoscaling.keda.sh/paused-replicas=*'],
    ignores: ['Active=*', 'Fallback={False,Unknown}'],
    Degraded: ['Fallback=True'],
  },
  'keda.sh/*TriggerAuthentication': PASSIVE,

  // Karpenter. A pool that has launched no node yet cannot know whether its nodes register.
  '{karpenter.sh,karpenter.k8s.aws,karpenter.azure.com}/*': {
    ...READY,
    ignores: ['NodeRegistrationHealthy=Unknown', '{capacityReservations,amis}.*'],
  },

  // The Prometheus operator. `Available` can also be "Degraded", when some pods are not ready.
  'monitoring.coreos.com/{Prometheus,PrometheusAgent,Alertmanager,ThanosRuler}': { expects: ['Available'] },
  'monitoring.coreos.com/*': PASSIVE,

  // OLM. It removes an old install plan, and leaves the subscription saying so.
  'operators.coreos.com/Subscription': {
    expects: ['state'],
    ignores: ['InstallPlanMissing=*', '*Deprecated=*'],
    Suspended: ['InstallPlanPending=True:RequiresApproval'],
    Progressing: ['state=Upgrade{Available,Pending}'],
    Healthy: ['state=AtLatestKnown'],
  },
  'operators.coreos.com/CatalogSource': {
    expects: ['connectionState.lastObservedState'],
    Healthy: ['connectionState.lastObservedState={READY,IDLE}'],
    Progressing: ['connectionState.lastObservedState=[!RI]*'],
  },
  'operators.coreos.com/OperatorGroup': PASSIVE,

  // OpenShift
  'route.openshift.io/Route': { expects: ['Admitted'], Degraded: ['Admitted=False'] },
  'apps.openshift.io/DeploymentConfig': {
    expects: ['Available'],
    Progressing: ['Progressing=Unknown'],
    counts: [['availableReplicas', 'replicas']],
  },
  'operator.openshift.io/IngressController': {
    expects: ['Available'],
    ignores: ['{LoadBalancer,DNS}{Ready,Managed}=*', 'Upgradeable=*', 'EvaluationConditionsDetected=*'],
  },

  // Flagger
  'flagger.app/Canary': {
    expects: ['phase'],
    follows: canaryInputs,
    Suspended: ['phase={Waiting,WaitingPromotion}'],
    Progressing: ['phase={Promoting,Finalising}'],
  },

  // Argo Rollouts has a rule in kinds.ts. It can take its pod template from a Deployment.
  'argoproj.io/Rollout': { follows: (rollout) => ({ objects: [referenceAt(rollout, 'workloadRef')], interval: 0 }) },

  // Rook. `Progressing` can stay True after the work.
  'ceph.rook.io/Ceph{Cluster,BlockPool,Filesystem,ObjectStore,ObjectStoreUser}': {
    expects: ['phase'],
    ignores: ['Progressing=*', 'ceph.details.*'],
    Degraded: ['ceph.health=HEALTH_ERR'],
  },

  // Gloo Edge numbers its states: pending, accepted, rejected, warning.
  '{gateway,gloo}.solo.io/*': {
    ignores: ['*subresourceStatuses.*'],
    Degraded: ['{,statuses.*.}state={2,Rejected}'],
    Progressing: ['{,statuses.*.}state={0,3,Pending,Warning}'],
    Healthy: ['{,statuses.*.}state={1,Accepted}'],
  },
};

export const operatorRuleFor = memoized(
  1000,
  (groupKind): OperatorRule | undefined =>
    Object.entries(OPERATORS).find(([kinds]) => matchesGlob(kinds, groupKind))?.[1],
);

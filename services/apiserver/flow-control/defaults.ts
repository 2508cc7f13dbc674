import { FlowSchema, PriorityLevelConfiguration } from '#api/kinds';
import type {
  FlowcontrolSubject,
  FlowSchemaSpec,
  PolicyRulesWithSubjects,
  PriorityLevelConfigurationSpec,
} from '#api/types';
import type { Apiserver } from '../apiserver.ts';
import { AUTHENTICATED, MASTERS, NODES, SERVICE_ACCOUNTS, UNAUTHENTICATED } from '../authentication/users.ts';
import { ensureObject } from '../ensure-object.ts';
import { reportDanglingSchemas } from './dangling.ts';

/** Pinnace's own processes send their writes in bursts of up to this many, with no rate limit. */
const BURST_LENGTH = 1000;

const queued = (
  nominalConcurrencyShares: number,
  queues: number,
  queueLengthLimit: number,
): PriorityLevelConfigurationSpec => ({
  type: 'Limited',
  limited: {
    nominalConcurrencyShares,
    limitResponse: { type: 'Queue', queuing: { queues, handSize: 6, queueLengthLimit } },
  },
});

const LEVELS: Record<string, PriorityLevelConfigurationSpec> = {
  exempt: { type: 'Exempt' },
  'node-high': queued(40, 64, BURST_LENGTH),
  system: queued(30, 64, BURST_LENGTH),
  'leader-election': queued(10, 16, 50),
  'workload-high': queued(40, 128, BURST_LENGTH),
  'workload-low': queued(100, 128, 50),
  'global-default': queued(20, 128, 50),
  'catch-all': { type: 'Limited', limited: { nominalConcurrencyShares: 5, limitResponse: { type: 'Reject' } } },
};

type Targets = Omit<PolicyRulesWithSubjects, 'subjects'>;

const onResources = (group: string, ...resources: string[]): Targets => ({
  resourceRules: [{ verbs: ['*'], apiGroups: [group], resources, clusterScope: true, namespaces: ['*'] }],
});
const onPaths = (verb: string, ...nonResourceURLs: string[]): Targets => ({
  nonResourceRules: [{ verbs: [verb], nonResourceURLs }],
});
const ANYTHING = { ...onResources('*', '*'), ...onPaths('*', '*') };

const group = (name: string): FlowcontrolSubject => ({ kind: 'Group', group: { name } });
const user = (name: string): FlowcontrolSubject => ({ kind: 'User', user: { name } });
const everybody = [group(AUTHENTICATED), group(UNAUTHENTICATED)];
const [controllerManager, scheduler] = [user('system:kube-controller-manager'), user('system:kube-scheduler')];
const systemAccounts: FlowcontrolSubject = {
  kind: 'ServiceAccount',
  serviceAccount: { namespace: 'kube-system', name: '*' },
};

const schema = (
  matchingPrecedence: number,
  level: string,
  flows: string,
  subjects: FlowcontrolSubject[],
  targets: Targets = ANYTHING,
): FlowSchemaSpec => ({
  matchingPrecedence,
  priorityLevelConfiguration: { name: level },
  distinguisherMethod: { type: flows },
  rules: [{ subjects, ...targets }],
});

const SCHEMAS: Record<string, FlowSchemaSpec> = {
  exempt: schema(1, 'exempt', 'ByUser', [group(MASTERS)]),
  probes: schema(2, 'exempt', 'ByUser', everybody, onPaths('get', '/healthz', '/livez', '/readyz')),
  'system-leader-election': schema(
    100,
    'leader-election',
    'ByUser',
    [controllerManager, scheduler, systemAccounts],
    onResources('coordination.k8s.io', 'leases'),
  ),
  'system-node-high': schema(400, 'node-high', 'ByUser', [group(NODES)], onResources('', 'nodes', 'nodes/status')),
  'system-nodes': schema(500, 'system', 'ByUser', [group(NODES), user('system:kube-proxy')]),
  'kube-controller-manager': schema(800, 'workload-high', 'ByNamespace', [controllerManager]),
  'kube-scheduler': schema(800, 'workload-high', 'ByNamespace', [scheduler]),
  'kube-system-service-accounts': schema(900, 'workload-high', 'ByNamespace', [systemAccounts]),
  'service-accounts': schema(9000, 'workload-low', 'ByUser', [group(SERVICE_ACCOUNTS)]),
  'global-default': schema(9900, 'global-default', 'ByUser', everybody),
  'catch-all': schema(10_000, 'catch-all', 'ByUser', everybody),
};

/** Creates the default levels and schemas that are missing. One that somebody has changed stays as it is. */
export async function seedFlowControl(api: Apiserver): Promise<void> {
  await Promise.all([
    ...Object.entries(LEVELS).map(([name, spec]) =>
      ensureObject(api, PriorityLevelConfiguration, { metadata: { name }, spec }),
    ),
    ...Object.entries(SCHEMAS).map(([name, spec]) => ensureObject(api, FlowSchema, { metadata: { name }, spec })),
  ]);
  reportDanglingSchemas(api);
}

import { describe, expect, test } from 'vitest';
import type { Node, PersistentVolume, PersistentVolumeClaim, StorageClass, Volume } from '#api/types';
import { SELECTED_NODE_ANNOTATION } from '#api/volume-match';
import { NodeState } from '../cluster/node-state.ts';
import { shapeOf } from '../cluster/shape.ts';
import { profileOf } from '../policy.ts';
import { providers } from '../providers.ts';
import { HOSTNAME, makeNode, makePod, metadataOf, type PodSketch, Sandbox } from '../sandbox.ts';
import { balancedResourceAllocation, leastRequestedPriority } from './resources.ts';

const zoned = (...zones: string[]) => zones.map((zone, at) => makeNode(`${zone}${at}`, { labels: { zone } }));
const withPolicy = (nodes: Node[], policy: object) => new Sandbox(nodes, profileOf(policy, providers.DefaultProvider));
const web = { labels: { app: 'web' } };
const nearWeb = (topologyKey: string) => ({ labelSelector: { matchLabels: web.labels }, topologyKey });

// The node has 4000 millicores and 10000 bytes.
test.each([
  // (4000 × 10 / 4000 + 10000 × 10 / 10000) / 2, and 10 − |0 − 0| × 10
  { running: ['0', '0'], candidate: ['0', '0'], least: 10, balanced: 10 },
  // (int(2.5) + 5) / 2 = 3.5, and 10 − |0.75 − 0.5| × 10 = 7.5
  { running: ['0', '0'], candidate: ['3', '5000'], least: 3, balanced: 7 },
  // The running pod counts: (5 + 2) / 2 = 3.5, and 10 − |0.5 − 0.8| × 10 = 7 exactly
  { running: ['1', '3000'], candidate: ['1', '5000'], least: 3, balanced: 7 },
  // Past the capacity nothing is free: (0 + 9) / 2 = 4.5, and 10 − |1 − 0.1| × 10 = 1
  { running: ['3', '0'], candidate: ['3', '1000'], least: 4, balanced: 1 },
])('$candidate beside $running scores $least as least requested and $balanced as balanced', (row) => {
  const shape = ([cpu, memory]: string[]) => shapeOf(makePod('p', { requests: { cpu: cpu!, memory: memory! } }));
  const placed = { uid: 'r', key: 'default/r', nodeName: 'a', shape: shape(row.running), isTerminating: false };
  const node = new NodeState(makeNode('a'), [placed]);
  const view = { ...new Sandbox([]).objects, nodes: [node] };
  const scores = [leastRequestedPriority, balancedResourceAllocation].map((plugin) =>
    plugin.forPod(shape(row.candidate), view).score?.(node),
  );
  expect(scores).toEqual([row.least, row.balanced]);
});

describe('beside a running pod', () => {
  const port = (hostPort: number, more = {}) => ({
    containers: [{ name: 'c', ports: [{ containerPort: 1, hostPort, ...more }] }],
  });
  const disk = (source: Omit<Volume, 'name'>) => ({ volumes: [{ name: 'v', ...source }] });
  const gce = (readOnly: boolean) => disk({ gcePersistentDisk: { pdName: 'd', readOnly } });
  const aws = (volumeID: string) => disk({ awsElasticBlockStore: { volumeID, readOnly: true } });
  const avoidWeb = {
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [nearWeb(HOSTNAME)] } },
  };
  const joinWeb = {
    affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [nearWeb(HOSTNAME)] } },
  };

  test.each<[string, PodSketch, PodSketch, string]>([
    ['a host port is taken', port(80), port(80, { hostIP: '10.0.0.1' }), 'free ports'],
    ['a host port is free on another protocol', port(53), port(53, { protocol: 'UDP' }), 'only'],
    [
      'a host port is free on another address',
      port(80, { hostIP: '10.0.0.2' }),
      port(80, { hostIP: '10.0.0.1' }),
      'only',
    ],
    ['a GCE disk is shared by readers', gce(true), gce(true), 'only'],
    ['a GCE disk is not shared with a writer', gce(true), gce(false), 'no available disk'],
    ['an AWS volume is never shared', aws('x'), aws('x'), 'no available disk'],
    ['another AWS volume is no conflict', aws('x'), aws('y'), 'only'],
    [
      'a resource that the node lacks is insufficient',
      {},
      { requests: { 'example.com/gpu': '1' } },
      'Insufficient example.com/gpu',
    ],
    ['anti-affinity keeps a pod away', web, avoidWeb, "didn't match pod anti-affinity"],
    ['anti-affinity keeps others away from its owner', avoidWeb, web, 'existing pods anti-affinity'],
    ['anti-affinity stays in its namespace', { ...web, namespace: 'other' }, avoidWeb, 'only'],
    ['affinity needs a friend', {}, joinWeb, "didn't match pod affinity"],
    ['affinity finds a friend', web, joinWeb, 'only'],
    ['the first of a group needs no friend', {}, { ...web, ...joinWeb }, 'only'],
    ['a node selector must match', {}, { nodeSelector: { constructor: 'x' } }, 'affinity/selector'],
    ['a CSI volume is refused', {}, disk({ csi: { driver: 'disk.example.com' } }), 'CSI driver "disk.example.com"'],
    ['a resource claim is refused', {}, { resourceClaims: [{ name: 'gpu' }] }, 'dynamic resources'],
  ])('%s', (_, running, candidate, outcome) => {
    const sandbox = new Sandbox([makeNode('only')]).add('running', { ...running, nodeName: 'only' });
    expect(sandbox.schedule('candidate', candidate)).toContain(outcome);
  });
});

describe('choosing among nodes', () => {
  test("a workload's replicas spread, even onto a busier node", () => {
    const sandbox = new Sandbox(zoned('x', 'y', 'z')).add('hog', { nodeName: 'y1', requests: { cpu: '3' } });
    expect(['a', 'b', 'c'].map((name) => sandbox.schedule(name, { owner: 'web' }))).toEqual(['x0', 'z2', 'y1']);
  });

  test('a cordoned or tainted node is used only by a pod that tolerates it', () => {
    const taints = [{ key: 'k', effect: 'NoExecute' as const }];
    const sandbox = new Sandbox([
      makeNode('cordoned', { spec: { unschedulable: true } }),
      makeNode('tainted', { spec: { taints } }),
    ]);
    expect(sandbox.schedule('plain')).toContain('1 node(s) were unschedulable');
    expect(sandbox.schedule('tolerant', { tolerations: [{ key: 'k', operator: 'Exists' }] })).toBe('tainted');
  });

  test('PreferNoSchedule only discourages', () => {
    const sandbox = new Sandbox([
      makeNode('last-resort', { spec: { taints: [{ key: 'k', effect: 'PreferNoSchedule' }] } }),
      makeNode('b'),
    ]);
    expect(['a', 'b', 'c'].map((name) => sandbox.schedule(name, { requests: { cpu: '2' } }))).toEqual([
      'b',
      'b',
      'last-resort',
    ]);
  });

  test('a preferred node outweighs spreading', () => {
    const preference = { matchExpressions: [{ key: 'zone', operator: 'In' as const, values: ['y'] }] };
    const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference }] } };
    const sandbox = new Sandbox(zoned('x', 'y'));
    expect(['a', 'b'].map((name) => sandbox.schedule(name, { owner: 'web', affinity }))).toEqual(['y1', 'y1']);
  });

  test.each([
    ['podAffinity', 'x2'],
    ['podAntiAffinity', 'y0'],
  ])('preferred %s leads to %s', (side, expected) => {
    const affinity = {
      [side]: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: nearWeb('zone') }] },
    };
    const sandbox = new Sandbox(zoned('y', 'x', 'x'))
      .add('web', { ...web, nodeName: 'x1' })
      .add('other', { nodeName: 'y0' });
    expect(sandbox.schedule('candidate', { affinity })).toBe(expected);
  });

  test.each(['DoNotSchedule', 'ScheduleAnyway'] as const)(
    '%s spread evens out zones, not nodes',
    (whenUnsatisfiable) => {
      const sketch = { ...web, topologySpreadConstraints: [{ maxSkew: 1, whenUnsatisfiable, ...nearWeb('zone') }] };
      const sandbox = new Sandbox(zoned('x', 'x', 'x', 'y'));
      expect(['a', 'b', 'c', 'd'].map((name) => sandbox.schedule(name, sketch)).sort()).toEqual([
        'x0',
        'x1',
        'y3',
        'y3',
      ]);
    },
  );

  test('with fewer domains than minDomains, each holds at most maxSkew', () => {
    const constraint = { maxSkew: 1, minDomains: 2, whenUnsatisfiable: 'DoNotSchedule' as const, ...nearWeb('zone') };
    const sandbox = new Sandbox(zoned('x')).add('first', { ...web, nodeName: 'x0' });
    expect(sandbox.schedule('second', { ...web, topologySpreadConstraints: [constraint] })).toContain(
      'spread constraints',
    );
  });

  test('ClusterAutoscalerProvider fills one node before the next', () => {
    const sandbox = new Sandbox(zoned('x', 'y'), providers.ClusterAutoscalerProvider);
    const requests = { cpu: '2', memory: '5000' };
    expect(['a', 'b', 'c'].map((name) => sandbox.schedule(name, { requests }))).toEqual(['x0', 'x0', 'y1']);
  });
});

describe('a policy', () => {
  const labelled = [
    makeNode('none'),
    makeNode('one', { labels: { a: '' } }),
    makeNode('both', { labels: { a: '', b: '' } }),
  ];

  test.each([
    [true, 'both'],
    [false, 'none'],
  ])('CheckNodeLabelPresence with presence %s allows only %s', (presence, expected) => {
    const predicates = [
      { name: 'CheckNodeLabelPresence', argument: { labelsPresence: { labels: ['a', 'b'], presence } } },
    ];
    const sandbox = withPolicy(labelled, { predicates });
    expect(['p', 'q'].map((name) => sandbox.schedule(name))).toEqual([expected, expected]);
  });

  test.each([
    ['b', true, 'both'],
    ['a', false, 'none'],
  ])('CalculateNodeLabelPriority for %s with presence %s prefers %s', (label, presence, expected) => {
    const sandbox = withPolicy(labelled, {
      priorities: [{ name: 'mine', argument: { labelPreference: { label, presence } } }],
    });
    expect(['p', 'q'].map((name) => sandbox.schedule(name))).toEqual([expected, expected]);
  });

  test("CheckServiceAffinity keeps a Service's pods in the zone of the first", () => {
    const predicates = [{ name: 'CheckServiceAffinity', argument: { serviceAffinity: { labels: ['zone'] } } }];
    const sandbox = withPolicy(zoned('x', 'y', 'x'), { predicates });
    const metadata = metadataOf('web', { namespace: 'default' });
    sandbox.objects.services.put({
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: web.labels },
      status: {},
    });
    expect(['a', 'b', 'c'].map((name) => sandbox.schedule(name, web))).toEqual(['x0', 'x2', 'x0']);
    expect(sandbox.schedule('stranger')).toBe('y1');
  });

  test('leaves out what it does not list, but never the taints', () => {
    const tainted = makeNode('tainted', { spec: { taints: [{ key: 'k', effect: 'NoSchedule' }] } });
    const sandbox = withPolicy([tainted, makeNode('small')], { predicates: [{ name: 'MatchNodeSelector' }] });
    expect(sandbox.schedule('huge', { requests: { cpu: '99' } })).toBe('small');
  });

  test.each([
    [
      { predicates: [{ name: 'PodFits' }] },
      /predicates\[0\] has the unknown name "PodFits".*PodFitsHost, PodFitsPorts/,
    ],
    [{ priorities: [{ name: 'PodFitsPorts' }] }, /These exist: BalancedResourceAllocation/],
    [{ predicates: [{ name: 'CheckServiceAffinity' }] }, /needs argument.serviceAffinity/],
    [{ priorities: [{ name: 'LeastRequestedPriority', weight: 0 }] }, /weight must be a whole number/],
    [{ extenders: [] }, /unknown field "extenders"/],
  ])('%j is refused', (policy, message) => {
    expect(() => withPolicy([], policy)).toThrow(message);
  });
});

describe('claims', () => {
  const usesData = { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }] };
  const claim = (spec: PersistentVolumeClaim['spec'], annotations = {}): PersistentVolumeClaim => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: metadataOf('data', { namespace: 'default', annotations }),
    spec: { storageClassName: 'late', ...spec },
    status: { phase: spec.volumeName ? 'Bound' : 'Pending' },
  });
  const inZoneY = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In' as const, values: ['y'] }] }],
  };
  const volume: PersistentVolume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: metadataOf('disk'),
    spec: { storageClassName: 'late', nodeAffinity: { required: inZoneY } },
    status: {},
  };
  const lateClass = (provisioner: string): StorageClass => ({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: metadataOf('late'),
    provisioner,
    volumeBindingMode: 'WaitForFirstConsumer',
  });

  function store(sandbox: Sandbox, next: PersistentVolumeClaim): Sandbox {
    sandbox.objects.claims.put(next);
    sandbox.planner.surroundingsChanged('storage-changed');
    return sandbox;
  }

  test('a pod waits for its claim, and then goes where the volume is', () => {
    const sandbox = new Sandbox(zoned('x', 'y'));
    sandbox.objects.volumes.put(volume);
    expect(sandbox.schedule('db', usesData)).toContain('persistentvolumeclaim "data" not found');
    expect(store(sandbox, claim({})).outcomeOf('db')).toContain('unbound immediate');
    expect(store(sandbox, claim({ volumeName: 'disk' })).outcomeOf('db')).toBe('y1');
  });

  test('a claim that waits for its consumer is told a node that has a free volume', () => {
    const sandbox = new Sandbox(zoned('x', 'y'));
    sandbox.objects.volumes.put(volume);
    sandbox.objects.storageClasses.put(lateClass('kubernetes.io/no-provisioner'));
    expect(store(sandbox, claim({})).add('db', usesData).decide().get('default/db')).toMatchObject({
      prerequisites: [{ write: { patch: { metadata: { annotations: { [SELECTED_NODE_ANNOTATION]: 'y1' } } } } }],
    });
    expect(store(sandbox, claim({ volumeName: 'disk' })).outcomeOf('db')).toBe('y1');
  });

  test('a node that an earlier scheduler selected stands', () => {
    const sandbox = new Sandbox(zoned('x', 'y'));
    sandbox.objects.storageClasses.put(lateClass('example.com/disks'));
    expect(store(sandbox, claim({}, { [SELECTED_NODE_ANNOTATION]: 'y1' })).schedule('db', usesData)).toBe('prepare y1');
  });

  test('a ReadWriteOncePod claim serves one pod at a time', () => {
    const sandbox = new Sandbox(zoned('y', 'y'));
    sandbox.objects.volumes.put(volume);
    store(sandbox, claim({ volumeName: 'disk', accessModes: ['ReadWriteOncePod'] }));
    expect(sandbox.schedule('first', usesData)).toBe('y0');
    expect(sandbox.schedule('second', usesData)).toContain('already in-use');
    expect(sandbox.remove('first').outcomeOf('second')).toBe('y0');
  });
});

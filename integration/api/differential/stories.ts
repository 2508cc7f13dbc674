// Requests whose answers depend on those before them: subresources, changes of type, and deletions.
import { PATCH_TYPES, step, type Step, table } from './step.ts';

const get = (path: string): Step => step('GET', path);
const patch = (path: string, body: object): Step => step('PATCH', path, body, PATCH_TYPES.strategic);
const create = (collection: string, name: string, rest: object = {}, labels?: object): Step =>
  step('POST', collection, { metadata: { name, labels }, ...rest });

const CORE = '/api/v1/namespaces/default';
const [PODS, SERVICES] = [`${CORE}/pods`, `${CORE}/services`];
const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';

const podSpec = (more: object = {}): object => ({
  spec: { containers: [{ name: 'web', image: 'web:1', resources: { requests: { cpu: '1' } } }], ...more },
});
const bind = (name: string, target: object): Step => create(`${PODS}/${name}/binding`, name, { target });
const evict = (name: string): Step =>
  create(`${PODS}/${name}/eviction`, name, { apiVersion: 'policy/v1', kind: 'Eviction' });
const resize = (resources: object): Step =>
  patch(`${PODS}/changing/resize`, { spec: { containers: [{ name: 'web', resources }] } });
const debug = (container: object): Step =>
  patch(`${PODS}/changing/ephemeralcontainers`, { spec: { ephemeralContainers: [container] } });
const review = (path: string, spec: object): Step => step('POST', `/apis/${path}`, { spec });
const retype = (spec: object): Step => patch(`${SERVICES}/changing`, { spec });
const judge = (subresource: string, ...types: string[]): Step =>
  patch(`${REQUESTS}/alice/${subresource}`, {
    status: { conditions: types.map((type) => ({ type, status: 'True' })) },
  });

/** They run after the samples have been stored. */
export const stories: Record<string, Step[]> = {
  'a pod is bound once, and then lingers when deleted': [
    create(PODS, 'bound', podSpec()),
    bind('bound', {}),
    bind('absent', { name: 'node-1' }),
    bind('placement', { name: 'node-1' }),
    bind('bound', { name: 'node-1' }),
    bind('bound', { name: 'node-2' }),
    get(`${PODS}/bound`),
    step('DELETE', `${PODS}/bound`),
    step('DELETE', `${PODS}/bound`, { gracePeriodSeconds: 5 }),
    table(`${PODS}/bound`),
    step('DELETE', `${PODS}/bound`, { gracePeriodSeconds: 0 }),
    get(`${PODS}/bound`),
    create(PODS, 'bound', podSpec()),
    create(`${CORE}/bindings`, 'bound', { target: { name: 'node-2' } }),
    get(`${PODS}/bound`),
  ],
  'a pod is resized and debugged': [
    create(PODS, 'changing', podSpec()),
    resize({ requests: { cpu: '2' } }),
    resize({ requests: { 'ephemeral-storage': '1Gi' } }),
    resize({ requests: { memory: '1Gi' }, limits: { cpu: '2', memory: '1Gi' } }),
    resize({ requests: { cpu: null, memory: '1Gi' } }),
    debug({ name: 'web', image: 'shell' }),
    debug({ name: 'shell', image: 'shell', targetContainerName: 'absent', ports: [{ containerPort: 80 }] }),
    debug({ name: 'shell', image: 'shell', targetContainerName: 'web' }),
    debug({ name: 'shell', image: 'other' }),
    patch(`${PODS}/changing`, { spec: { activeDeadlineSeconds: 5 } }),
  ],
  'an eviction is charged to its budget': [
    create(BUDGETS, 'evicted', { spec: { minAvailable: 1, selector: { matchLabels: { app: 'evicted' } } } }),
    ...['first', 'second', 'unready'].flatMap((name) => [
      create(PODS, name, podSpec({ nodeName: 'node-1' }), { app: 'evicted' }),
      patch(`${PODS}/${name}/status`, {
        status: { phase: 'Running', conditions: [{ type: 'Ready', status: name === 'unready' ? 'False' : 'True' }] },
      }),
    ]),
    evict('first'),
    patch(`${BUDGETS}/evicted/status`, {
      status: { observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1 },
    }),
    evict('first'),
    evict('second'),
    evict('unready'),
    evict('absent'),
    table(`${PODS}/first`),
    table(`${BUDGETS}/evicted`),
  ],
  'a Service goes through every type': [
    create(SERVICES, 'changing', { spec: { ports: [{ port: 80 }] } }),
    retype({ type: 'NodePort' }),
    retype({ type: 'LoadBalancer', externalTrafficPolicy: 'Local' }),
    patch(`${SERVICES}/changing/status`, { status: { loadBalancer: { ingress: [{ ip: '192.0.2.3' }] } } }),
    retype({ externalTrafficPolicy: 'Cluster' }),
    retype({ type: 'ClusterIP' }),
    retype({ type: 'ExternalName', externalName: 'example.com' }),
    retype({ type: 'ClusterIP', clusterIP: '10.96.0.53', externalName: null }),
    retype({ type: 'ClusterIP', clusterIP: '10.96.0.54', externalName: null }),
    step('PUT', `${SERVICES}/changing`, { metadata: { name: 'changing' }, spec: { ports: [{ port: 81 }] } }),
    retype({ type: 'NodePort', ports: [{ port: 81, nodePort: 30_010 }] }),
    create(SERVICES, 'outside', { spec: { clusterIP: '192.0.2.1', ports: [{ port: 80 }] } }),
    step('DELETE', `${SERVICES}/changing`),
  ],
  'a namespace goes when it is finalized': [
    create('/api/v1/namespaces', 'passing'),
    step('DELETE', '/api/v1/namespaces/passing'),
    table('/api/v1/namespaces/passing'),
    step('PUT', '/api/v1/namespaces/passing/finalize', { metadata: { name: 'passing' }, spec: {} }),
    get('/api/v1/namespaces/passing'),
  ],
  'a signing request is approved for good, and only through its approval': [
    judge('status', 'Failed', 'Approved'),
    judge('approval', 'Failed', 'Approved', 'Denied'),
    judge('approval', 'Failed', 'Approved'),
    judge('approval', 'Failed'),
    patch(`${REQUESTS}/alice/status`, { status: { certificate: 'AAAA' } }),
    table(`${REQUESTS}/alice`),
  ],
  'workloads are scaled': [
    `${CORE}/replicationcontrollers/web`,
    ...['deployments/web', 'replicasets/web', 'statefulsets/db'].map(
      (name) => `/apis/apps/v1/namespaces/default/${name}`,
    ),
  ].flatMap((path) => [
    patch(`${path}/scale`, { spec: { replicas: -1 } }),
    patch(`${path}/scale`, { spec: { replicas: 7 } }),
    get(path),
  ]),
  'an object is read through its other API': [
    get(`${CORE}/events/scheduled`),
    get('/apis/events.k8s.io/v1/namespaces/default/events/started'),
    get('/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/old'),
  ],
  'reviews are answered and not stored': [
    ...['subjectaccessreviews', 'selfsubjectaccessreviews', 'namespaces/default/localsubjectaccessreviews'].flatMap(
      (resource) => [
        review(`authorization.k8s.io/v1/${resource}`, {}),
        review(`authorization.k8s.io/v1/${resource}`, {
          ...(!resource.startsWith('self') && { user: 'nobody' }),
          resourceAttributes: { namespace: 'default', verb: 'get', resource: 'pods' },
        }),
      ],
    ),
    review('authorization.k8s.io/v1/selfsubjectrulesreviews', {}),
    review('authentication.k8s.io/v1/tokenreviews', {}),
  ],
  'field selectors pick the same objects': [
    `${PODS}?fieldSelector=spec.nodeName=node-1,spec.hostNetwork=true`,
    `${PODS}?fieldSelector=status.podIP=10.244.0.5,status.phase!=Pending`,
    `${PODS}?fieldSelector=spec.hostname=web`,
    `${SERVICES}?fieldSelector=spec.type=ExternalName`,
    `${CORE}/secrets?fieldSelector=type=kubernetes.io/basic-auth`,
    `${CORE}/events?fieldSelector=involvedObject.name=web,source=kubelet`,
    `${CORE}/replicationcontrollers?fieldSelector=status.replicas=2`,
    '/api/v1/nodes?fieldSelector=spec.unschedulable=true',
    '/apis/events.k8s.io/v1/namespaces/default/events?fieldSelector=regarding.kind=Pod,reason=Scheduled',
    '/apis/batch/v1/namespaces/default/jobs?fieldSelector=status.successful=2',
    `${REQUESTS}?fieldSelector=spec.signerName=example.com/people`,
  ].map(get),
};

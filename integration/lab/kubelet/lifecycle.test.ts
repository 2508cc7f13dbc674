import { resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ConfigMap, Pod } from '#api/kinds';
import { isPodReady } from '#api/pod-state';
import type { PodSpec } from '#api/types';
import { type Cluster, startCluster } from '../../support/cluster.ts';
import { appStatus, IDLE, NODES_ONLY, shell, TestPods } from '../../support/pods.ts';
import { until } from '../../support/until.ts';

let cluster: Cluster;
let pods: TestPods;

beforeAll(async () => {
  const resolvConf = `--kubelet-arg=--resolv-conf=${resolve('integration/lab/network/resolv.conf')}`;
  cluster = await startCluster({
    nodes: 1,
    runtime: 'containerd',
    args: [...NODES_ONLY, '--timing', 'upstream', resolvConf],
  });
  pods = new TestPods(cluster);
});
afterAll(() => cluster?.destroy());

const inShared = { volumeMounts: [{ name: 'shared', mountPath: '/shared' }] };
/** A folder of the node, which outlives the pod. */
const sharedOnNode = (name: string) => [{ name: 'shared', hostPath: { path: `/run/test/${name}` } }];
const everySecond = { periodSeconds: 1, failureThreshold: 1, timeoutSeconds: 20 };

test.concurrent('init containers and sidecars start in order, and sidecars stop last, in reverse', async () => {
  const note = (word: string) => `echo ${word} >>/shared/order`;
  const sidecar = (name: string) =>
    shell(`trap "${note(`${name}-stops`)}; exit" TERM; ${note(name)}; touch /tmp/up; sleep 3600 & wait`, {
      ...inShared,
      name,
      restartPolicy: 'Always',
      startupProbe: { exec: { command: ['cat', '/tmp/up'] }, timeoutSeconds: 20 },
    });
  await pods.output('ordered', {
    volumes: sharedOnNode('ordered'),
    initContainers: [sidecar('first'), shell(note('init'), { ...inShared, name: 'init' }), sidecar('second')],
    containers: [shell(note('app'), inShared)],
  });
  expect(await pods.onNode('xargs </run/test/ordered/order')).toBe('first init second app second-stops first-stops\n');
  expect((await pods.find('ordered'))?.status.phase).toBe('Succeeded');
});

test.concurrent('a failed init container fails a pod that may not restart, and the rest never starts', async () => {
  const log = await pods.output('bad-init', { initContainers: [shell('exit 7', { name: 'init' })] });
  expect(log).toContain('is waiting to start: PodInitializing');
  expect((await pods.find('bad-init'))?.status).toMatchObject({
    phase: 'Failed',
    initContainerStatuses: [{ state: { terminated: { exitCode: 7 } } }],
  });
});

test.concurrent('a crashing container backs off, and its last words and log can be read', async () => {
  await pods.create('crashing', { containers: [shell('echo boom; printf why >/dev/termination-log; exit 3')] });
  const status = appStatus(await pods.waitingFor('crashing', 'CrashLoopBackOff'));
  expect(status?.restartCount).toBeGreaterThanOrEqual(1);
  expect(status?.lastState?.terminated).toMatchObject({ exitCode: 3, reason: 'Error', message: 'why' });
  expect(await cluster.kubectl('logs', 'crashing', '--previous')).toBe('boom\n');
  await pods.remove('crashing');
});

test.concurrent('the log stands in for a termination message when the pod asks for that', async () => {
  await pods.output('fallback', {
    containers: [shell('echo oops; exit 1', { terminationMessagePolicy: 'FallbackToLogsOnError' })],
  });
  expect(appStatus((await pods.find('fallback'))!)?.state?.terminated?.message).toBe('oops\n');
});

test.concurrent('a command that does not exist is a start error', async () => {
  await pods.output('no-command', { containers: [shell('', { command: ['/nowhere'] })] });
  expect(appStatus((await pods.find('no-command'))!)?.state?.terminated).toMatchObject({
    reason: 'StartError',
    exitCode: 128,
  });
});

test.concurrent('readiness follows an HTTP probe both ways, and a TCP probe by port name', async () => {
  const ports = [{ name: 'web', containerPort: 8080 }];
  await pods.create('probed', {
    containers: [
      shell('exec hello', {
        ports,
        readinessProbe: { httpGet: { port: 'web', path: '/ok' }, ...everySecond },
        startupProbe: { tcpSocket: { port: 'web' } },
      }),
    ],
  });
  expect(isPodReady(await pods.when('probed', (pod) => appStatus(pod)?.started))).toBe(false);
  await pods.sh('probed', 'touch /tmp/www/ok');
  await pods.when('probed', isPodReady);
  await pods.sh('probed', 'rm /tmp/www/ok');
  await pods.when('probed', (pod) => !isPodReady(pod));
  expect(await pods.event('probed', 'Unhealthy')).toBe(
    'Readiness probe failed: HTTP probe failed with statuscode: 404',
  );
  await pods.remove('probed');
});

test.concurrent('a gRPC probe passes only for a service that is serving', async () => {
  // The reply is one message whose field 1 is SERVING (1) or NOT_SERVING (2).
  const server = `require('http2').createServer((call, reply) => call.once('data', (request) => {
    reply.setHeader('content-type', 'application/grpc'); reply.addTrailers({ 'grpc-status': 0 });
    reply.end(Buffer.of(0, 0, 0, 0, 2, 8, request.includes('good') ? 1 : 2)) })).listen(9000)`;
  const probing = (service: string) => ({ readinessProbe: { grpc: { port: 9000, service }, ...everySecond } });
  const command = ['chroot', '/host', process.execPath, '-e', server];
  await pods.create('grpc', {
    terminationGracePeriodSeconds: 0,
    volumes: [{ name: 'host', hostPath: { path: '/' } }],
    containers: [
      shell('', { command, volumeMounts: [{ name: 'host', mountPath: '/host', readOnly: true }], ...probing('good') }),
      shell(IDLE, { name: 'other', ...probing('bad') }),
    ],
  });
  await pods.when('grpc', (pod) => appStatus(pod)?.ready);
  await until('the other probe to be refused', async () =>
    (await cluster.kubectl('events', '--for', 'pod/grpc')).includes('NOT_SERVING'),
  );
  expect(isPodReady((await pods.find('grpc'))!)).toBe(false);
  await pods.remove('grpc');
});

test.concurrent('a failed liveness probe restarts the container', async () => {
  const livenessProbe = { exec: { command: ['test', '!', '-e', '$(MARK)'] }, ...everySecond };
  await pods.ready('sick', {
    containers: [shell(IDLE, { livenessProbe, env: [{ name: 'MARK', value: '/tmp/sick' }] })],
  });
  await pods.sh('sick', 'touch /tmp/sick');
  await pods.when('sick', (pod) => appStatus(pod)?.restartCount === 1 && isPodReady(pod));
  expect(await pods.event('sick', 'Killing')).toContain('failed liveness probe');
  await pods.remove('sick');
});

test.concurrent('an exec probe that never ends fails at its timeout and leaves no process', async () => {
  const readinessProbe = { exec: { command: ['sleep', '7777'] }, periodSeconds: 1, timeoutSeconds: 1 };
  await pods.create('stuck-probe', { containers: [shell(IDLE, { readinessProbe })] });
  expect(await pods.event('stuck-probe', 'Unhealthy')).toContain('timed out after 1s');
  expect(Number(await pods.sh('stuck-probe', 'ps | grep -c "sleep [7]777" || true'))).toBeLessThanOrEqual(1);
  await pods.remove('stuck-probe');
});

test.concurrent('hooks run after the start and before the signal, and deletion waits for the container', async () => {
  const note = (word: string) => `echo ${word} >>/shared/order`;
  const hook = (word: string) => ({
    exec: { command: ['sh', '-c', `until [ -e /tmp/up ]; do sleep 0.1; done; ${note(word)}`] },
  });
  const script = `trap "${note('signal')}; sleep 0.5; ${note('drained')}; exit" TERM; touch /tmp/up; sleep 3600 & wait`;
  const lifecycle = { postStart: hook('post-start'), preStop: hook('pre-stop') };
  await pods.ready('hooked', {
    volumes: sharedOnNode('hooked'),
    containers: [shell(script, { ...inShared, lifecycle })],
  });
  await pods.remove('hooked');
  expect(await pods.onNode('xargs </run/test/hooked/order')).toBe('post-start pre-stop signal drained\n');
});

test.concurrent('a failed postStart hook stops the container', async () => {
  const lifecycle = { postStart: { exec: { command: ['false'] } } };
  await pods.output('bad-hook', { terminationGracePeriodSeconds: 0, containers: [shell('sleep 3600', { lifecycle })] });
  expect((await pods.find('bad-hook'))?.status.phase).toBe('Failed');
  expect(await pods.event('bad-hook', 'FailedPostStartHook')).toContain('PostStartHook failed');
});

test.concurrent('a second deletion shortens the wait for a container that ignores the signal, and nothing is left', async () => {
  const { metadata } = await pods.ready('deaf', {
    terminationGracePeriodSeconds: 3600,
    containers: [shell('sleep 3600')],
  });
  await cluster.client.delete(Pod, metadata);
  await pods.event('deaf', 'Killing');
  await cluster.client.delete(Pod, metadata, { gracePeriodSeconds: 1 });
  await until('the pod to go', async () => !(await pods.find('deaf')));
  const traces = `ctr -n k8s.io containers list 'labels."io.kubernetes.pod.name"==deaf' | tail -n +2; ls /run/pinnace/kubelet/*/ | grep ${metadata.uid} || true`;
  await until('its containers and files to go', async () => (await pods.onNode(traces)) === '');
});

test.concurrent('a pod that outlasts its deadline fails', async () => {
  await pods.output('late', { activeDeadlineSeconds: 1, terminationGracePeriodSeconds: 1, containers: [shell(IDLE)] });
  expect((await pods.find('late'))?.status).toMatchObject({ phase: 'Failed', reason: 'DeadlineExceeded' });
});

test.concurrent('a container that passes its memory limit is killed for it', async () => {
  const resources = { limits: { memory: '32Mi' } };
  // containerd misses a kill that comes right at a container's start or end.
  const script = 'sleep 1; for try in 1 2; do dd if=/dev/zero of=/dev/null bs=200M; code=$?; sleep 1; done; exit $code';
  await pods.output('greedy', {
    containers: [shell(script, { resources })],
  });
  expect(appStatus((await pods.find('greedy'))!)?.state?.terminated).toMatchObject({
    exitCode: 137,
    reason: 'OOMKilled',
  });
});

test.concurrent('limits reach the cgroup, and a resize changes them without a restart', async () => {
  const limits =
    'cd /sys/fs/cgroup; cat cpu.max memory.max 2>/dev/null || cat cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us memory/memory.limit_in_bytes';
  const read = async () => (await pods.sh('sized', limits)).trim().split(/\s+/).map(Number);
  const resources = (cpu: string, memory: string) => ({ limits: { cpu, memory }, requests: { cpu: '10m' } });
  const { metadata } = await pods.ready('sized', {
    containers: [shell(IDLE, { resources: resources('500m', '64Mi') })],
  });
  expect(await read()).toEqual([50_000, 100_000, 64 * 2 ** 20]);
  const patch = { spec: { containers: [{ name: 'app', resources: resources('700m', '128Mi') }] } };
  await cluster.client.patch(Pod, metadata, patch, { type: 'strategic', subresource: 'resize' });
  const pod = await pods.when('sized', (pod) => appStatus(pod)?.resources?.limits?.['cpu'] === '700m');
  expect([await read(), appStatus(pod)?.restartCount]).toEqual([[70_000, 100_000, 128 * 2 ** 20], 0]);
});

test.concurrent('a container waits for a ConfigMap that its environment needs, then has every source', async () => {
  await cluster.kubectl('create', 'secret', 'generic', 'login', '--from-literal=password=s3cret');
  const env = [
    { name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } },
    { name: 'IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
    { name: 'URL', value: 'http://$(IP)/$(APP_MODE)' },
  ];
  const envFrom = [{ prefix: 'APP_', configMapRef: { name: 'late' } }];
  const command = ['sh', '-c', 'echo $0 $URL $KUBERNETES_SERVICE_HOST', '$(PASSWORD)'];
  const output = pods.output('env', { containers: [shell('', { command, env, envFrom })] });
  await pods.waitingFor('env', 'CreateContainerConfigError');
  await cluster.client.create(ConfigMap, { metadata: { namespace: 'default', name: 'late' }, data: { MODE: 'fast' } });
  expect(await output).toBe(`s3cret http://${(await pods.find('env'))?.status.podIP}/fast 10.96.0.1\n`);
});

test.concurrent('the security context sets the user, groups, capabilities, seccomp and a read-only root', async () => {
  const script =
    'id -u; id -G; grep -E "^(CapBnd|NoNewPrivs|Seccomp):" /proc/1/status; touch /tmp/x 2>&1; cat /proc/sys/net/ipv4/tcp_fin_timeout';
  const securityContext = {
    readOnlyRootFilesystem: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'], add: ['CHOWN'] },
  };
  const log = await pods.output('confined', {
    securityContext: {
      runAsUser: 1000,
      runAsGroup: 2000,
      supplementalGroups: [3000],
      seccompProfile: { type: 'RuntimeDefault' },
      sysctls: [{ name: 'net.ipv4.tcp_fin_timeout', value: '17' }],
    },
    containers: [shell(script, { securityContext })],
  });
  expect(log).toBe(
    '1000\n2000 3000\nCapBnd:\t0000000000000001\nNoNewPrivs:\t1\nSeccomp:\t2\ntouch: /tmp/x: Read-only file system\n17\n',
  );
});

test.concurrent('runAsNonRoot refuses an image that runs as root', async () => {
  await pods.create('root', { securityContext: { runAsNonRoot: true } });
  const pod = await pods.waitingFor('root', 'CreateContainerConfigError');
  expect(appStatus(pod)?.state?.waiting?.message).toContain('image will run as root');
  await pods.remove('root');
});

test.concurrent('a pod knows its names, aliases and name servers', async () => {
  const log = await pods.output('named', {
    hostname: 'db-0',
    subdomain: 'db',
    hostAliases: [{ ip: '192.0.2.7', hostnames: ['legacy'] }],
    containers: [shell('hostname -f; cat /etc/hosts /etc/resolv.conf')],
  });
  expect(log).toMatch(/^db-0\.db\.default\.svc\.cluster\.local\n.*192\.0\.2\.7\tlegacy\n.*nameserver 10\.96\.0\.10/s);
});

// The node's own is 127.0.0.53.
test.concurrent.for<[string, Partial<PodSpec>, string]>([
  ['default', { dnsPolicy: 'Default' }, '127.0.0.53'],
  ['host', { dnsPolicy: 'ClusterFirst', hostNetwork: true }, '127.0.0.53'],
  ['host-cluster', { dnsPolicy: 'ClusterFirstWithHostNet', hostNetwork: true }, '10.96.0.10'],
  ['none', { dnsPolicy: 'None', dnsConfig: { nameservers: ['192.0.2.9'] } }, '192.0.2.9'],
])('the pod dns-%s, with %j, has as its name server %s', async ([name, spec, expected]) => {
  const servers = await pods.output(`dns-${name}`, {
    ...spec,
    containers: [shell('grep nameserver /etc/resolv.conf')],
  });
  expect(servers).toBe(`nameserver ${expected}\n`);
});

test.concurrent("a host port and the host's network answer at the node's address", async () => {
  const readinessProbe = { tcpSocket: { port: 8080 } };
  const ports = [{ containerPort: 8080, hostPort: 8101 }];
  const { status } = await pods.ready('ported', { containers: [shell('exec hello', { ports, readinessProbe })] });
  const onHost = await pods.ready('on-host', {
    hostNetwork: true,
    containers: [shell('exec hello', { readinessProbe })],
  });
  const get = async (port: number) => (await fetch(`http://${status.hostIP}:${port}`)).text();
  expect([await get(8101), await get(8080), onHost.status.podIP]).toEqual(['ported\n', 'node-1\n', status.hostIP]);
  expect(await pods.sh('ported', `wget -qO- ${status.hostIP}:8101`)).toBe('ported\n');
  await pods.remove('ported');
  expect(await pods.onNode('nft list table ip pinnace-host-ports')).not.toContain('8101');
});

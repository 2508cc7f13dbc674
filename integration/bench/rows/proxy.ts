// kube-proxy beside HAProxy with one thread. wrk, both proxies and the web server run on the same node of a lab.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Node, Service } from '#api/types';
import { HOST_HOME } from '#lab/ground/namespaces/boot-script';
import { until } from '../../support/until.ts';
import { pinnace } from '../contenders/pinnace.ts';
import { NODES } from '../objects.ts';
import type { Row, Trial } from '../row.ts';

const SERVER_PORT = 8080;
const HAPROXY_PORT = 8081;
const BULK_BYTES = 1_000_000;

const COMMON =
  'defaults\n timeout connect 5s\n timeout client 30s\n timeout server 30s\nglobal\n nbthread 1\n maxconn 500';

const serverConfig = `${COMMON}
 tune.bufsize ${2 * BULK_BYTES}
frontend server
 mode http
 bind :${SERVER_PORT}
 http-request return status 200 content-type text/plain file ${HOST_HOME}/body
`;

const proxyConfig = (address: string): string => `${COMMON}
listen proxy
 mode tcp
 bind :${HAPROXY_PORT}
 server only ${address}:${SERVER_PORT}
`;

/** Requests a second through this side's proxy, for replies of `bodyBytes`. */
async function requestRate(trial: Trial, bodyBytes: number, wrkArgs: string[], upArgs?: string[]): Promise<number> {
  const { side, startOf, scaled } = trial;
  const cluster = await startOf(pinnace, 1, upArgs);
  const onNode = (...command: string[]): Promise<string> => cluster.pinnace('node', 'exec', 'node-1', '--', ...command);
  const { status } = await cluster.client.call<Node>('GET', `${NODES}/node-1`);
  const ip = status?.addresses?.find(({ type }) => type === 'InternalIP')?.address ?? '';

  const files = { body: 'x'.repeat(bodyBytes), 'server.cfg': serverConfig, 'proxy.cfg': proxyConfig(ip) };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cluster.dir, 'hosts/node-1', name), text);
  for (const name of ['server.cfg', 'proxy.cfg']) await onNode('haproxy', '-D', '-f', `${HOST_HOME}/${name}`);

  const [metadata, ports] = [{ name: 'web' }, [{ port: SERVER_PORT }]];
  const create = <T>(kind: string, path: string, fields: object): Promise<T> =>
    cluster.client.call('POST', `/api/v1/namespaces/default/${path}`, { apiVersion: 'v1', kind, metadata, ...fields });
  const { spec } = await create<Service>('Service', 'services', { spec: { ports } });
  await create('Endpoints', 'endpoints', { subsets: [{ addresses: [{ ip }], ports }] });

  // Linux lets wrk reuse its ports towards HAProxy's address, which is local. Towards a ClusterIP it would run out.
  await onNode('sh', '-c', 'echo 1 >/proc/sys/net/ipv4/tcp_tw_reuse');
  const url = side === 'pinnace' ? `http://${spec?.clusterIP}:${SERVER_PORT}/` : `http://${ip}:${HAPROXY_PORT}/`;
  async function load(seconds: number): Promise<number> {
    const report = await onNode('wrk', '--threads', '1', '--duration', `${seconds}s`, ...wrkArgs, url);
    if (/Socket errors|Non-2xx/.test(report)) throw new Error(`some requests failed:\n${report}`);
    return Number(/Requests\/sec:\s+([\d.]+)/.exec(report)?.[1]);
  }
  await until('the proxy', () => load(scaled(2)));
  return load(scaled(5));
}

export const proxyKeepAlive: Row = {
  name: 'proxy-keep-alive',
  title: 'kube-proxy beside HAProxy: keep-alive',
  unit: 'requests/s',
  needsRoot: true,
  measure: (trial) => requestRate(trial, 100, ['--connections', '64']),
};

export const proxyConnections: Row = {
  name: 'proxy-connections',
  title: 'kube-proxy beside HAProxy: new connections',
  unit: 'connections/s',
  needsRoot: true,
  measure: (trial) => requestRate(trial, 100, ['--connections', '64', '--header', 'Connection: close']),
};

export const proxyBulk: Row = {
  name: 'proxy-bulk',
  title: 'kube-proxy beside HAProxy: bulk',
  unit: 'MB/s',
  needsRoot: true,
  measure: async (trial) => ((await requestRate(trial, BULK_BYTES, ['--connections', '4'])) * BULK_BYTES) / 1e6,
};

export const kernelProxy: Row = {
  name: 'kernel-proxy',
  title: 'kube-proxy in nftables mode beside HAProxy: keep-alive',
  unit: 'requests/s',
  needsRoot: true,
  measure: (trial) => requestRate(trial, 100, ['--connections', '64'], ['--kube-proxy-arg=--proxy-mode=nftables']),
};

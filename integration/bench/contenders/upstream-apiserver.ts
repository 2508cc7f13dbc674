import { createPublicKey } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { API_SERVICE_ADDRESS, SERVICE_NETWORK } from '#lab/cluster/spec';
import { type Keyring, loadKeyring } from '#lab/pki/keyring';
import { ADMIN } from '#lab/pki/kubeconfig';
import { writeHostFiles } from '#lab/pki/provision';
import { HostFiles } from '#lab/plan/files';
import type { Flags } from '#lab/plan/recipe';
import { freePorts } from '../../support/free-ports.ts';
import { until } from '../../support/until.ts';
import { Client } from '../client/client.ts';
import type { Processes } from './processes.ts';

function startEtcd(processes: Processes, files: HostFiles, port: number, peerPort: number): string {
  const [url, peerUrl] = [`http://127.0.0.1:${port}`, `http://127.0.0.1:${peerPort}`];
  processes.start('etcd', {
    'data-dir': files.path('etcd'),
    'listen-client-urls': url,
    'advertise-client-urls': url,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    'heartbeat-interval': 10,
    'election-timeout': 100,
    'log-level': 'warn',
  });
  return url;
}

async function listens(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
  return true;
}

export interface UpstreamApiserver {
  readonly apiserver: number;
  readonly client: Client;
  readonly kubeconfig: string;
  readonly keyring: Keyring;
  /** The path of the CA's certificate. */
  readonly authority: string;
  readonly startedMs: number;
}

/** Upstream's etcd and kube-apiserver, on loopback. The differential test uses them too. */
export async function startUpstreamApiserver(
  dir: string,
  processes: Processes,
  flags: Flags = {},
): Promise<UpstreamApiserver> {
  const [port = 0, etcdPort = 0, peerPort = 0] = await freePorts(3);
  const files = new HostFiles(dir);
  const names = ['127.0.0.1', API_SERVICE_ADDRESS];
  const serving = files.keyPair('apiserver', 'cluster', { user: 'apiserver', usages: ['server'], names });
  const [authority, accountKey] = [files.authority('cluster'), files.secret('service-account.key')];
  const kubeconfig = files.kubeconfig('kubeconfig', `https://127.0.0.1:${port}`, ADMIN);
  const keyring = loadKeyring(files.path('keyring'), Date.now());
  const publicKey = createPublicKey(keyring.secrets['service-account.key']).export({ type: 'spki', format: 'pem' });
  const accountPublicKey = files.text('service-account.pub', publicKey.toString());
  writeHostFiles(files.planned, keyring, dir, Date.now());
  const client = new Client(kubeconfig);

  const startedMs = performance.now();
  const etcdUrl = startEtcd(processes, files, etcdPort, peerPort);
  // An apiserver that finds no etcd waits a second before it tries again.
  await until('etcd', () => listens(etcdPort));
  const apiserver = processes.start('kube-apiserver', {
    'etcd-servers': etcdUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'kubelet-preferred-address-types': 'InternalIP',
    'secure-port': port,
    'tls-cert-file': serving.certFile,
    'tls-private-key-file': serving.keyFile,
    'client-ca-file': authority,
    'service-account-key-file': accountPublicKey,
    'service-account-signing-key-file': accountKey,
    'service-account-issuer': 'https://kubernetes.default.svc.cluster.local',
    'service-cluster-ip-range': SERVICE_NETWORK,
    'authorization-mode': 'Node,RBAC',
    'allow-privileged': true,
    'enable-admission-plugins': 'NodeRestriction',
    ...flags,
  });
  await until('kube-apiserver', () => client.isReady(), 60_000);
  return { apiserver, client, kubeconfig, keyring, authority, startedMs };
}

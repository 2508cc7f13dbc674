import type { Row } from './row.ts';
import { commands } from './rows/commands.ts';
import { schedulingAfterLoss, writesAfterLoss } from './rows/control-plane-loss.ts';
import { create, grpcCreate, http2Create, protobufCreate } from './rows/create.ts';
import { customResources } from './rows/custom-resources.ts';
import { dns } from './rows/dns.ts';
import { endpointChange } from './rows/endpoint-change.ts';
import { failover, partitionFailover, worstFailover, worstPartitionFailover } from './rows/failover.ts';
import { fanOut } from './rows/fan-out.ts';
import { flood } from './rows/flood.ts';
import { get, getLatency, grpcGet, http2Get } from './rows/get.ts';
import { idleCpu } from './rows/idle-cpu.ts';
import { job } from './rows/job.ts';
import { largeCluster } from './rows/large-cluster.ts';
import { lostConnections } from './rows/lost-connections.ts';
import { largeConfigMaps, largeDefinition } from './rows/large-objects.ts';
import { lists } from './rows/list.ts';
import { manyNamespaces, manyServices } from './rows/many-objects.ts';
import { idleMemory, loadedMemory } from './rows/memory.ts';
import { namespaceDeletion } from './rows/namespace-deletion.ts';
import { nodesReady } from './rows/nodes-ready.ts';
import { apply, strategicPatch } from './rows/patch.ts';
import { podBurst, podStart } from './rows/pod-start.ts';
import { kernelProxy, proxyBulk, proxyConnections, proxyKeepAlive } from './rows/proxy.ts';
import { affinityRollout, rollout, spreadRollout } from './rows/rollout.ts';
import { start } from './rows/start.ts';
import { execThroughput, logThroughput } from './rows/streams.ts';
import { helmInstall, kubectlApply, kubectlGet } from './rows/tools.ts';
import { writeLatency } from './rows/write-latency.ts';

/** In the table's order. */
export const rows: readonly Row[] = [
  start,
  idleMemory,
  loadedMemory,
  create,
  protobufCreate,
  http2Create,
  grpcCreate,
  writeLatency,
  get,
  getLatency,
  http2Get,
  grpcGet,
  strategicPatch,
  apply,
  customResources,
  largeConfigMaps,
  largeDefinition,
  ...lists,
  fanOut,
  flood,
  rollout,
  spreadRollout,
  affinityRollout,
  job,
  manyNamespaces,
  manyServices,
  namespaceDeletion,
  kubectlApply,
  kubectlGet,
  helmInstall,
  podStart,
  podBurst,
  execThroughput,
  logThroughput,
  failover,
  worstFailover,
  partitionFailover,
  worstPartitionFailover,
  lostConnections,
  proxyKeepAlive,
  proxyConnections,
  proxyBulk,
  kernelProxy,
  endpointChange,
  dns,
  nodesReady,
  ...commands,
  idleCpu,
  writesAfterLoss,
  schedulingAfterLoss,
  largeCluster,
];

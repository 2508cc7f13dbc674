import type { Row } from './row.ts';
import { schedulingAfterLoss, writesAfterLoss } from './rows/control-plane-loss.ts';
import { create, protobufCreate } from './rows/create.ts';
import { customResources } from './rows/custom-resources.ts';
import { dns } from './rows/dns.ts';
import { endpointChange } from './rows/endpoint-change.ts';
import { failover, partitionFailover, worstFailover, worstPartitionFailover } from './rows/failover.ts';
import { fanOut } from './rows/fan-out.ts';
import { flood } from './rows/flood.ts';
import { get, http2Get } from './rows/get.ts';
import { idleCpu } from './rows/idle-cpu.ts';
import { job } from './rows/job.ts';
import { largeCluster } from './rows/large-cluster.ts';
import { lostConnections } from './rows/lost-connections.ts';
import { largeConfigMaps, largeDefinition } from './rows/large-objects.ts';
import { list, protobufList, protobufOnlyList } from './rows/list.ts';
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
  writeLatency,
  get,
  http2Get,
  strategicPatch,
  apply,
  customResources,
  largeConfigMaps,
  largeDefinition,
  list,
  protobufList,
  protobufOnlyList,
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
  idleCpu,
  writesAfterLoss,
  schedulingAfterLoss,
  largeCluster,
];

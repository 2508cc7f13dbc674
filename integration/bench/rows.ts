import type { Row } from './row.ts';
import { schedulingAfterLoss, writesAfterLoss } from './rows/control-plane-loss.ts';
import { create, protobufCreate } from './rows/create.ts';
import { customResources } from './rows/custom-resources.ts';
import { dns } from './rows/dns.ts';
import { endpointChange } from './rows/endpoint-change.ts';
import { failover, partitionFailover, worstFailover, worstPartitionFailover } from './rows/failover.ts';
import { fanOut } from './rows/fan-out.ts';
import { flood } from './rows/flood.ts';
import { get } from './rows/get.ts';
import { idleCpu } from './rows/idle-cpu.ts';
import { job } from './rows/job.ts';
import { largeCluster } from './rows/large-cluster.ts';
import { list, protobufList } from './rows/list.ts';
import { lostConnections } from './rows/lost-connections.ts';
import { idleMemory, loadedMemory } from './rows/memory.ts';
import { namespaceDeletion } from './rows/namespace-deletion.ts';
import { nodesReady } from './rows/nodes-ready.ts';
import { apply, strategicPatch } from './rows/patch.ts';
import { podBurst, podStart } from './rows/pod-start.ts';
import { kernelProxy, proxyBulk, proxyConnections, proxyKeepAlive } from './rows/proxy.ts';
import { rollout, spreadRollout } from './rows/rollout.ts';
import { start } from './rows/start.ts';
import { execThroughput, logThroughput } from './rows/streams.ts';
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
  strategicPatch,
  apply,
  customResources,
  list,
  protobufList,
  fanOut,
  flood,
  rollout,
  spreadRollout,
  job,
  namespaceDeletion,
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

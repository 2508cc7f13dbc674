// Serves metrics.k8s.io straight from the kubelets, so that `kubectl top` and autoscaling need no metrics-server.
import { conditionHolds } from '#api/conditions';
import { Node, Pod } from '#api/kinds';
import { NodeMetrics, PodMetrics, type Usage } from '#api/metrics';
import { canonicalQuantity } from '#api/quantity';
import { ANY_JSON, addField, type ObjectSchema, schemaNamed, structOf } from '#api/schema/schema';
import type { ResourceStats, StatsSummary } from '#api/stats-summary';
import type { StoredMeta } from '#api/types';
import { asBuffer } from '#rpc/service';
import { defineResource } from '../registry/definition.ts';
import { type KubeletAccess, queryKubelet } from './kubelets.ts';

const SUMMARY_LIMIT_MS = 5000;

/** A node that does not answer is left out, as are its pods. */
async function summariesOf(api: KubeletAccess, nodeNames: Iterable<string>): Promise<Map<string, StatsSummary>> {
  const ready = [...new Set(nodeNames)].filter((name) =>
    conditionHolds(api.storage.get(Node, { name })?.status.conditions, 'Ready'),
  );
  const summaries = new Map<string, StatsSummary>();
  await Promise.allSettled(
    ready.map(async (name) => {
      const { body } = await queryKubelet(api, name, { method: 'GET', url: '/stats/summary' }, SUMMARY_LIMIT_MS);
      summaries.set(name, JSON.parse(asBuffer(body).toString()) as StatsSummary);
    }),
  );
  return summaries;
}

const usageOf = ({ cpu, memory }: ResourceStats): Usage => ({
  cpu: canonicalQuantity(`${cpu.usageNanoCores ?? 0}n`) ?? '0',
  memory: canonicalQuantity(`${Math.ceil(memory.workingSetBytes / 1024)}Ki`) ?? '0',
});

/** The registry adds the kind. */
function measurement({ name, namespace, labels }: StoredMeta, { cpu }: ResourceStats): Omit<NodeMetrics, 'usage'> {
  const metadata = { name, namespace, labels, creationTimestamp: cpu.time } as StoredMeta;
  return { kind: '', apiVersion: '', metadata, timestamp: cpu.time, window: `${cpu.windowSeconds}s` };
}

function schemaWith(measured: string): ObjectSchema {
  const schema = structOf({});
  addField(schema, 'metadata', schemaNamed('ObjectMeta'));
  for (const name of ['kind', 'apiVersion', 'timestamp', 'window', measured]) addField(schema, name, ANY_JSON);
  return schema;
}

export const nodeMetrics = defineResource(NodeMetrics, {
  singular: '',
  custom: true,
  schema: schemaWith('usage'),
  async compute({ api, request }) {
    const nodes = api.storage.list(Node).filter(({ metadata }) => !request.name || metadata.name === request.name);
    const summaries = await summariesOf(
      api,
      nodes.map(({ metadata }) => metadata.name),
    );
    return nodes.flatMap(({ metadata }) => {
      const stats = summaries.get(metadata.name)?.node;
      return stats ? { ...measurement(metadata, stats), usage: usageOf(stats) } : [];
    });
  },
});

export const podMetrics = defineResource(PodMetrics, {
  singular: '',
  custom: true,
  schema: schemaWith('containers'),
  async compute({ api, request }) {
    const pods = api.storage
      .list(Pod, request.namespace || undefined)
      .filter(
        ({ metadata, status }) => status.phase === 'Running' && (!request.name || metadata.name === request.name),
      );
    const summaries = await summariesOf(
      api,
      pods.map(({ spec }) => spec.nodeName ?? ''),
    );
    return pods.flatMap(({ metadata, spec }) => {
      const isThisPod = ({ podRef }: StatsSummary['pods'][number]): boolean =>
        podRef.name === metadata.name && podRef.namespace === metadata.namespace;
      const containers = summaries.get(spec.nodeName ?? '')?.pods.find(isThisPod)?.containers ?? [];
      const [first] = containers;
      // Zero for a container that has not been measured twice would make an autoscaler scale down.
      if (first === undefined || containers.some(({ cpu }) => cpu.usageNanoCores === undefined)) return [];
      return {
        ...measurement(metadata, first),
        containers: containers.map((stats) => ({ name: stats.name, usage: usageOf(stats) })),
      };
    });
  },
});

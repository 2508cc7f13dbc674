// autoscaling/v1 knows only a CPU target. What else the stored v2 object holds rides along in annotations, so that a
// client which reads and writes through v1 loses nothing.
import { parseJson, stringifyJson } from '#api/codec/json';
import { badRequest } from '#api/errors';
import { apiVersionOf } from '#api/kind';
import { AutoscalingV1HorizontalPodAutoscaler as Version1, HorizontalPodAutoscaler } from '#api/kinds';
import { normalize } from '#api/schema/normalize';
import { schemaOf } from '#api/schema/schema';
import type { MetricSpec } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { faultsOf } from '../validation/field.ts';
import {
  AUTOSCALER_NAMES,
  autoscalerColumns,
  autoscalerStatus,
  checkAutoscaler,
  cpuMetric,
} from './horizontal-pod-autoscaler.ts';

const METRICS = 'autoscaling.alpha.kubernetes.io/metrics';
const BEHAVIOR = 'autoscaling.alpha.kubernetes.io/behavior';
const CURRENT_METRICS = 'autoscaling.alpha.kubernetes.io/current-metrics';
const CONDITIONS = 'autoscaling.alpha.kubernetes.io/conditions';

const cpuTargetOf = ({ resource }: MetricSpec): number | undefined =>
  resource?.name === 'cpu' ? resource.target.averageUtilization : undefined;

function fromStored({ metadata, spec, status }: HorizontalPodAutoscaler): Version1 {
  const cpu = spec.metrics?.find(cpuTargetOf);
  const others = spec.metrics?.filter((metric) => metric !== cpu);
  const riders = Object.entries({
    [METRICS]: others?.length ? others : undefined,
    [BEHAVIOR]: spec.behavior,
    [CURRENT_METRICS]: status.currentMetrics,
    [CONDITIONS]: status.conditions,
  }).flatMap(([key, value]) => (value ? [[key, stringifyJson(value)] as const] : []));
  const currentCpu = status.currentMetrics?.find(({ resource }) => resource?.name === 'cpu')?.resource?.current;
  return normalize(schemaOf(Version1), {
    kind: Version1.kind,
    apiVersion: apiVersionOf(Version1),
    metadata: { ...metadata, annotations: { ...metadata.annotations, ...Object.fromEntries(riders) } },
    spec: { ...spec, targetCPUUtilizationPercentage: cpu && cpuTargetOf(cpu) },
    status: { ...status, currentCPUUtilizationPercentage: currentCpu?.averageUtilization },
  }) as Version1;
}

function toStored({ metadata, spec, status }: Version1): HorizontalPodAutoscaler {
  const {
    [METRICS]: listed,
    [BEHAVIOR]: behavior,
    [CURRENT_METRICS]: current,
    [CONDITIONS]: conditions,
    ...annotations
  } = metadata.annotations ?? {};
  const read = (text: string | undefined): unknown => text && parseJson(text);
  const others = read(listed) ?? [];
  if (!Array.isArray(others)) throw badRequest(`the annotation ${METRICS} must hold a list`);
  const cpuTarget = spec.targetCPUUtilizationPercentage ?? (others.length === 0 ? 80 : undefined);
  const { currentCPUUtilizationPercentage: averageUtilization } = status;
  const currentCpu =
    averageUtilization === undefined
      ? []
      : [{ type: 'Resource', resource: { name: 'cpu', current: { averageUtilization } } }];
  return normalize(schemaOf(HorizontalPodAutoscaler), {
    kind: HorizontalPodAutoscaler.kind,
    apiVersion: apiVersionOf(HorizontalPodAutoscaler),
    metadata: { ...metadata, annotations },
    spec: {
      ...spec,
      metrics: cpuTarget === undefined ? others : [...others, cpuMetric(cpuTarget)],
      behavior: read(behavior),
    },
    status: { ...status, currentMetrics: read(current) ?? currentCpu, conditions: read(conditions) },
  }) as HorizontalPodAutoscaler;
}

export const horizontalPodAutoscalersV1 = defineResource(Version1, {
  ...AUTOSCALER_NAMES,
  conversion: {
    storedAs: HorizontalPodAutoscaler,
    toStored,
    fromStored: (stored) => (stored as HorizontalPodAutoscaler[]).map(fromStored),
  },
  applyDefaults({ spec }) {
    spec.minReplicas ??= 1;
  },
  validate: (autoscaler) => faultsOf(toStored(autoscaler), checkAutoscaler),
  status: autoscalerStatus,
  columns: autoscalerColumns.map((column) => ({
    ...column,
    cell: (object, nowMs) => column.cell(toStored(object), nowMs),
  })),
});

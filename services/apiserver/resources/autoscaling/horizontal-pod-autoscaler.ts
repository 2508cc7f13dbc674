import { HorizontalPodAutoscaler } from '#api/kinds';
import { dnsLabelProblems, pathSegmentProblems } from '#api/names';
import type {
  CrossVersionObjectReference,
  HPAScalingRules,
  MetricSpec,
  MetricTarget,
  MetricValueStatus,
} from '#api/types';
import { type Column, defineResource, type ResourceTraits } from '../../registry/definition.ts';
import { ageColumn, NONE, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkPositiveAmount, containerResourceProblems } from '../validation/resource-lists.ts';

const MEMBERS = new Map(
  Object.entries({
    ContainerResource: 'containerResource',
    External: 'external',
    Object: 'object',
    Pods: 'pods',
    Resource: 'resource',
  } as const),
);

export const cpuMetric = (averageUtilization: number): MetricSpec => ({
  type: 'Resource',
  resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization } },
});

function applyDefaults({ spec }: HorizontalPodAutoscaler): void {
  spec.minReplicas ??= 1;
  spec.metrics ??= [cpuMetric(80)];
  if (!spec.behavior) return;
  const double = { type: 'Percent', value: 100, periodSeconds: 15 };
  const up = {
    stabilizationWindowSeconds: 0,
    selectPolicy: 'Max',
    policies: [{ ...double, type: 'Pods', value: 4 }, double],
  };
  // 1.34 ships `tolerance` switched off.
  spec.behavior = {
    scaleUp: { ...up, ...spec.behavior.scaleUp, tolerance: undefined },
    scaleDown: { selectPolicy: 'Max', policies: [{ ...double }], ...spec.behavior.scaleDown, tolerance: undefined },
  };
}

function checkReference(reference: Field<CrossVersionObjectReference>): void {
  reference.at('kind').required().is(pathSegmentProblems);
  reference.at('name').required().is(pathSegmentProblems);
}

function checkTarget(target: Field<MetricTarget>, ...measures: (keyof MetricTarget)[]): void {
  target
    .at('type')
    .must(
      (type) => ['Utilization', 'Value', 'AverageValue'].includes(type),
      'must be either Utilization, Value, or AverageValue',
    );
  target.at('type').required('must specify a metric target type');
  checkPositiveAmount(target.at('value'));
  checkPositiveAmount(target.at('averageValue'));
  target.at('averageUtilization').atLeast(1);
  const [first = 'value'] = measures;
  if (measures.every((measure) => target.value[measure] === undefined))
    target.at(first).missing(`must set ${measures.join(' or ')}`);
}

function checkMetric(metric: Field<MetricSpec>): void {
  const { type } = metric.value;
  metric.at('type').required('must specify a metric source type');
  metric.at('type').oneOf(...MEMBERS.keys());
  const expected = MEMBERS.get(type);
  if (expected) metric.at(expected).required('must populate information for the given metric source');
  const present = [...MEMBERS.values()].filter((member) => metric.value[member]);
  for (const member of present.length > 1 ? present : []) {
    if (member !== expected) metric.at(member).forbidden('must populate the given metric source only');
  }
  for (const member of ['object', 'pods', 'external'] as const) {
    metric
      .at(member)
      .at('metric')
      .ifSet((id) => id.at('name').required('must specify a metric name').is(pathSegmentProblems));
  }
  metric.at('object').at('describedObject').ifSet(checkReference);
  metric
    .at('object')
    .at('target')
    .ifSet((target) => checkTarget(target, 'averageValue', 'value'));
  metric
    .at('pods')
    .at('target')
    .ifSet((target) => checkTarget(target, 'averageValue'));
  metric
    .at('external')
    .at('target')
    .ifSet((target) => {
      checkTarget(target, 'averageValue', 'value');
      if (target.value.averageValue)
        target.at('value').absent('may not set both a target value for metric and a per-pod target');
    });
  metric.at('containerResource').ifSet((source) => {
    source.at('container').required('must specify a container').is(dnsLabelProblems);
    if (source.value.name) source.at('name').is(containerResourceProblems);
  });
  for (const member of ['resource', 'containerResource'] as const) {
    metric.at(member).ifSet((source) => {
      source.at('name').required('must specify a resource name');
      const target = source.at('target');
      checkTarget(target, 'averageUtilization', 'averageValue');
      if (target.value.averageUtilization !== undefined)
        target.at('averageValue').absent('may not set both a target raw value and a target utilization');
    });
  }
}

function checkRules(rules: Field<HPAScalingRules>): void {
  rules.at('stabilizationWindowSeconds').between(0, 3600);
  rules.at('selectPolicy').oneOf('Disabled', 'Max', 'Min');
  rules.at('policies').each((policy) => {
    policy.at('type').oneOf('Percent', 'Pods');
    policy.at('value').atLeast(1);
    policy.at('periodSeconds').between(1, 1800);
  });
}

export function checkAutoscaler(autoscaler: Field<HorizontalPodAutoscaler>): void {
  const spec = autoscaler.at('spec');
  const { minReplicas = 1, scaleTargetRef } = spec.value;
  spec.at('minReplicas').atLeast(1);
  spec.at('maxReplicas').atLeast(Math.max(1, minReplicas));
  checkReference(spec.at('scaleTargetRef'));
  if (scaleTargetRef.kind !== 'ReplicationController') {
    spec
      .at('scaleTargetRef')
      .at('apiVersion')
      .or('')
      .must((version) => /^[^/]+\/[^/]*$/.test(version), 'apiVersion must specify API group');
  }
  spec.at('metrics').each(checkMetric);
  spec.at('behavior').at('scaleUp').ifSet(checkRules);
  spec.at('behavior').at('scaleDown').ifSet(checkRules);
}

function showTarget(metric: MetricSpec, current: MetricValueStatus = {}): string {
  const member = MEMBERS.get(metric.type);
  const target = member && metric[member]?.target;
  if (!target) return '<unknown type>';
  const resource = metric.resource ?? metric.containerResource;
  const label = resource ? `${resource.name}: ` : '';
  if (target.averageValue !== undefined) {
    return `${label}${current.averageValue ?? '<unknown>'}/${target.averageValue}${resource || metric.pods ? '' : ' (avg)'}`;
  }
  if (!resource) return `${current.value ?? '<unknown>'}/${target.value}`;
  return `${label}${current.averageUtilization === undefined ? '<unknown>' : `${current.averageUtilization}%`}/${target.averageUtilization}%`;
}

function showTargets({ spec: { metrics = [] }, status }: HorizontalPodAutoscaler): string {
  const shown = metrics.slice(0, 2).map((metric, index) => {
    const member = MEMBERS.get(metric.type);
    return showTarget(metric, member && status.currentMetrics?.[index]?.[member]?.current);
  });
  return (shown.join(', ') || NONE) + (metrics.length > 2 ? ` + ${metrics.length - 2} more...` : '');
}

export const autoscalerColumns: Column<HorizontalPodAutoscaler>[] = [
  textColumn(
    'Reference',
    ({
      spec: {
        scaleTargetRef: { kind, name },
      },
    }) => `${kind}/${name}`,
  ),
  textColumn('Targets', showTargets),
  textColumn('MinPods', ({ spec }) => String(spec.minReplicas)),
  textColumn('MaxPods', ({ spec }) => spec.maxReplicas),
  textColumn('Replicas', ({ status }) => status.currentReplicas ?? 0),
  ageColumn,
];

export const AUTOSCALER_NAMES = { shortNames: ['hpa'], categories: ['all'] };

export const autoscalerStatus: ResourceTraits<
  Pick<HorizontalPodAutoscaler, 'apiVersion' | 'kind' | 'metadata' | 'status'>
>['status'] = {
  validate: checking((autoscaler) => {
    autoscaler.at('status').at('currentReplicas').atLeast(0);
    autoscaler.at('status').at('desiredReplicas').atLeast(0);
  }),
};

export const horizontalPodAutoscalers = defineResource(HorizontalPodAutoscaler, {
  ...AUTOSCALER_NAMES,
  applyDefaults,
  validate: checking(checkAutoscaler),
  status: autoscalerStatus,
  columns: autoscalerColumns,
});

import { sameJson } from '#api/equal';
import { StatefulSet } from '#api/kinds';
import { dnsLabelProblems } from '#api/names';
import type { PodTemplateSpec, StatefulSetSpec } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, containerColumns, textColumn } from '../columns.ts';
import { checkClaimSpec } from '../pod-spec/claim-spec.ts';
import { applyClaimSpecDefaults, applyPodSpecDefaults } from '../pod-spec/defaults.ts';
import { wholeByteWarnings } from '../pod-spec/warnings.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkCounts, checkWorkload, REPLICA_SCALE, templateWarnings } from './workload.ts';

const MUTABLE_FIELDS = [
  'replicas',
  'ordinals',
  'template',
  'updateStrategy',
  'revisionHistoryLimit',
  'persistentVolumeClaimRetentionPolicy',
  'minReadySeconds',
];

function applyDefaults({ spec }: StatefulSet): void {
  spec.replicas ??= 1;
  spec.revisionHistoryLimit ??= 10;
  spec.podManagementPolicy ??= 'OrderedReady';
  const strategy = (spec.updateStrategy ??= {});
  if (strategy.type === undefined) strategy.rollingUpdate ??= {};
  strategy.type ??= 'RollingUpdate';
  if (strategy.type === 'RollingUpdate' && strategy.rollingUpdate) strategy.rollingUpdate.partition ??= 0;
  // 1.34 ships this switched off.
  delete strategy.rollingUpdate?.maxUnavailable;
  const retention = spec.persistentVolumeClaimRetentionPolicy;
  spec.persistentVolumeClaimRetentionPolicy = { whenDeleted: 'Retain', whenScaled: 'Retain', ...retention };
  applyPodSpecDefaults(spec.template.spec);
  for (const claim of spec.volumeClaimTemplates ?? []) {
    claim.apiVersion = 'v1';
    claim.kind = 'PersistentVolumeClaim';
    claim.status.phase ??= 'Pending';
    applyClaimSpecDefaults(claim.spec);
  }
}

/** The template as a pod will have it: each claim template becomes a volume, in place of any of the same name. */
function withClaimVolumes({ template, volumeClaimTemplates = [] }: StatefulSetSpec): PodTemplateSpec {
  const names = new Set(volumeClaimTemplates.map(({ metadata }) => metadata.name ?? ''));
  const claimed = [...names].map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  const others = template.spec.volumes?.filter(({ name }) => !names.has(name)) ?? [];
  return { ...template, spec: { ...template.spec, volumes: [...claimed, ...others] } };
}

function checkUpdateStrategy(spec: Field<StatefulSetSpec>): void {
  const strategy = spec.at('updateStrategy');
  const rolling = strategy.at('rollingUpdate');
  if (strategy.value?.type === 'RollingUpdate') rolling.at('partition').atLeast(0);
  else if (strategy.value?.type === 'OnDelete')
    rolling.unchanged(undefined, "only allowed for updateStrategy 'RollingUpdate'");
  else strategy.invalid("must be 'RollingUpdate' or 'OnDelete'");
}

const fixedPart = (spec: StatefulSetSpec): object =>
  Object.fromEntries(Object.entries(spec).filter(([key]) => !MUTABLE_FIELDS.includes(key)));

function checkSpec(spec: Field<StatefulSetSpec>, before: StatefulSetSpec | undefined): void {
  // A negative limit on its history means none.
  const asWorkload = { ...spec.value, template: withClaimVolumes(spec.value), revisionHistoryLimit: undefined };
  checkWorkload(spec.holding(asWorkload), 'StatefulSet');
  checkUpdateStrategy(spec);
  spec
    .at('podManagementPolicy')
    .must((policy) => policy === 'OrderedReady' || policy === 'Parallel', "must be 'OrderedReady' or 'Parallel'");
  for (const when of ['whenDeleted', 'whenScaled'] as const) {
    spec.at('persistentVolumeClaimRetentionPolicy').at(when).oneOf('Retain', 'Delete');
  }
  spec.at('ordinals').at('start').atLeast(0);
  if (!before) {
    if (spec.value.serviceName) spec.at('serviceName').is(dnsLabelProblems);
    spec.at('volumeClaimTemplates').each((claim) => checkClaimSpec(claim.at('spec')));
  } else if (!sameJson(fixedPart(spec.value), fixedPart(before))) {
    const mutable = MUTABLE_FIELDS.map((name) => `'${name}'`).join(', ');
    spec.forbidden(`updates to statefulset spec for fields other than ${mutable} are forbidden`);
  }
}

export const statefulSets = defineResource(StatefulSet, {
  shortNames: ['sts'],
  categories: ['all'],
  // Its pods are named after it, and those names are host names.
  nameProblems: dnsLabelProblems,
  generation: true,
  scale: REPLICA_SCALE,
  applyDefaults,
  validate: checking((set, before) => checkSpec(set.at('spec'), before?.spec)),
  warnings: (set) => [
    ...templateWarnings(set),
    ...(set.spec.volumeClaimTemplates ?? []).flatMap(({ spec }, index) =>
      wholeByteWarnings(spec.resources, `spec.volumeClaimTemplates[${index}].spec`),
    ),
  ],
  status: {
    validate: checking((set) =>
      checkCounts(set.at('status'), 'readyReplicas', 'currentReplicas', 'updatedReplicas', 'availableReplicas'),
    ),
  },
  columns: [
    textColumn('Ready', ({ spec, status }) => `${status.readyReplicas ?? 0}/${spec.replicas}`),
    ageColumn,
    ...containerColumns(({ spec }: StatefulSet) => spec.template.spec),
  ],
});

import { sameJson } from '#api/equal';
import { Deployment } from '#api/kinds';
import type { DeploymentSpec, DeploymentStrategy } from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { applyPodSpecDefaults } from '../pod-spec/defaults.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkCountOrPercent, countOrPercentOf } from '../validation/formats.ts';
import { checkCounts, checkWorkload, REPLICA_SCALE, templateColumns, templateWarnings } from './workload.ts';

function applyDefaults({ spec, status }: Deployment): void {
  spec.replicas ??= 1;
  spec.revisionHistoryLimit ??= 10;
  spec.progressDeadlineSeconds ??= 600;
  const strategy = (spec.strategy ??= {});
  strategy.type ??= 'RollingUpdate';
  if (strategy.type === 'RollingUpdate')
    strategy.rollingUpdate = { maxUnavailable: '25%', maxSurge: '25%', ...strategy.rollingUpdate };
  applyPodSpecDefaults(spec.template.spec);
  delete status.terminatingReplicas;
}

function checkStrategy(strategy: Field<DeploymentStrategy>): void {
  const { type } = strategy.value;
  const rolling = strategy.at('rollingUpdate');
  if (type === 'Recreate') return rolling.absent("may not be specified when strategy `type` is 'Recreate'");
  if (type !== 'RollingUpdate') return strategy.holding(type).oneOf('Recreate', 'RollingUpdate');
  const [unavailable, surge] = [rolling.at('maxUnavailable'), rolling.at('maxSurge')];
  checkCountOrPercent(unavailable, 100);
  checkCountOrPercent(surge);
  // With neither, the first step of a rollout could never be taken.
  if (!countOrPercentOf(unavailable.value) && !countOrPercentOf(surge.value))
    unavailable.invalid('may not be 0 when `maxSurge` is 0');
}

function checkSpec(spec: Field<DeploymentSpec>): void {
  checkWorkload(spec, 'ReplicaSet');
  spec.at('strategy').ifSet(checkStrategy);
  const { minReadySeconds = 0 } = spec.value;
  spec
    .at('progressDeadlineSeconds')
    .must((seconds) => seconds > minReadySeconds, 'must be greater than minReadySeconds');
}

export const deployments = defineResource(Deployment, {
  shortNames: ['deploy'],
  categories: ['all'],
  // The controller copies annotations to the ReplicaSet, so a change to them is something to observe.
  generation: (deployment, before) => !sameJson(deployment.metadata.annotations, before.metadata.annotations),
  scale: REPLICA_SCALE,
  applyDefaults,
  validate: checking((deployment) => checkSpec(deployment.at('spec'))),
  immutable: ['spec.selector'],
  warnings: templateWarnings,
  status: {
    validate: checking((deployment, before) => {
      checkCounts(deployment.at('status'), 'updatedReplicas', 'readyReplicas', 'availableReplicas');
      deployment
        .at('status')
        .at('collisionCount')
        .or(0)
        .atLeast(before.status.collisionCount ?? 0);
    }),
  },
  columns: [
    textColumn('Ready', ({ spec, status }) => `${status.readyReplicas ?? 0}/${spec.replicas}`),
    textColumn('Up-to-date', ({ status }) => status.updatedReplicas ?? 0),
    textColumn('Available', ({ status }) => status.availableReplicas ?? 0),
    ageColumn,
    ...templateColumns,
  ],
});

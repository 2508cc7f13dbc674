// The kinds of dynamic resource allocation. They are stored and checked, and nothing in Pinnace allocates devices.
import { isObject } from '#api/json-value';
import { DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice } from '#api/kinds';
import { isDeleting } from '#api/meta';
import { dnsLabelProblems, dnsSubdomainProblems, type NameRule } from '#api/names';
import type {
  DeviceClassConfiguration,
  DeviceSelector,
  ExactDeviceRequest,
  ResourceClaimSpec,
  ResourceSliceSpec,
} from '#api/types';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';
import { checkDriverName } from '../pod-spec/volumes.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkLabels, checkNodeSelector } from '../validation/selectors.ts';

const MAX_ITEMS = 32;
const MAX_ALTERNATIVES = 8;
const MAX_DEVICES = 128;
const MAX_EXPRESSION_BYTES = 10 * 1024;

const poolNameProblems: NameRule = (name) => name.split('/').flatMap(dnsSubdomainProblems);

function checkSelectors(selectors: Field<DeviceSelector[] | undefined>): void {
  selectors.maxItems(MAX_ITEMS).each((selector) => {
    selector
      .at('cel')
      .required()
      .ifSet((cel) => cel.at('expression').required().maxBytes(MAX_EXPRESSION_BYTES));
  });
}

function checkConfigurations(configurations: Field<DeviceClassConfiguration[] | undefined>): void {
  configurations.maxItems(MAX_ITEMS).each((configuration) => {
    configuration
      .at('opaque')
      .required()
      .ifSet((opaque) => {
        checkDriverName(opaque.at('driver'));
        opaque
          .holding({ parameters: opaque.value.parameters ?? undefined })
          .at('parameters')
          .required()
          .must(isObject, 'must be a valid JSON object');
      });
  });
}

function checkDemand(demand: Field<Omit<ExactDeviceRequest, 'adminAccess'>>): void {
  const { allocationMode } = demand.value;
  demand.at('deviceClassName').required().is(dnsSubdomainProblems);
  checkSelectors(demand.at('selectors'));
  demand.at('allocationMode').oneOf('All', 'ExactCount');
  if (allocationMode === 'All')
    demand.at('count').unchanged(undefined, "must not be specified when allocationMode is 'All'");
  if (allocationMode === 'ExactCount') demand.at('count').atLeast(1);
}

function checkClaimSpec(spec: Field<ResourceClaimSpec>): void {
  const devices = spec.at('devices');
  const names = new Set<string>();
  devices
    .at('requests')
    .maxItems(MAX_ITEMS)
    .each((request) => {
      const { exactly, firstAvailable } = request.value;
      request.at('name').is(dnsLabelProblems).unique(names);
      if (!exactly && !firstAvailable) request.missing('exactly one of `exactly` or `firstAvailable` is required');
      if (exactly && firstAvailable)
        return request.holding(null).invalid('exactly one of `exactly` or `firstAvailable` is required');
      request.at('exactly').ifSet(checkDemand);
      request
        .at('firstAvailable')
        .maxItems(MAX_ALTERNATIVES)
        .each((alternative) => {
          alternative
            .at('name')
            .is(dnsLabelProblems)
            .holding(`${request.value.name}/${alternative.value.name}`)
            .unique(names);
          checkDemand(alternative);
        });
    });
  const checkReferences = (item: Field<{ requests?: string[] }>): void => {
    const seen = new Set<string>();
    item.at('requests').each((name) => {
      name.must((text) => names.has(text), 'must be the name of a request in the claim');
      name.unique(seen);
    });
  };
  devices
    .at('constraints')
    .maxItems(MAX_ITEMS)
    .each((constraint) => {
      checkReferences(constraint);
      constraint
        .at('matchAttribute')
        .required()
        .must(
          (name) => /^[a-z0-9.-]+\/[A-Za-z_]\w*$/.test(name),
          'must be a domain and an identifier, as in example.com/model',
        );
    });
  devices.at('config').each(checkReferences);
  checkConfigurations(devices.at('config'));
}

function applyClaimDefaults({ devices }: ResourceClaimSpec): void {
  for (const demand of devices?.requests?.flatMap(({ exactly, firstAvailable = [] }) =>
    exactly ? [exactly, ...firstAvailable] : firstAvailable,
  ) ?? []) {
    demand.allocationMode ??= 'ExactCount';
    if (demand.allocationMode === 'ExactCount') demand.count ??= 1;
  }
}

function checkSliceSpec(spec: Field<ResourceSliceSpec>): void {
  checkDriverName(spec.at('driver'));
  const pool = spec.at('pool');
  pool.at('name').required().is(poolNameProblems);
  pool.at('generation').atLeast(0);
  pool.at('resourceSliceCount').atLeast(1);
  spec.at('nodeName').is(dnsSubdomainProblems);
  spec.at('nodeSelector').ifSet(checkNodeSelector);
  const { nodeName, nodeSelector, allNodes } = spec.value;
  const placements = [nodeName, nodeSelector, allNodes].filter(Boolean).length;
  const detail = 'exactly one of `nodeName`, `nodeSelector` and `allNodes` is required';
  if (placements === 0) spec.missing(detail);
  if (placements > 1) spec.holding(null).invalid(detail);
  const names = new Set<string>();
  spec
    .at('devices')
    .maxItems(MAX_DEVICES)
    .each((device) => {
      device.at('name').is(dnsLabelProblems).unique(names);
      device.at('attributes').eachEntry((attribute) => {
        const values = Object.keys(attribute.value).length;
        if (values === 0) attribute.missing('exactly one value must be specified');
        if (values > 1) attribute.invalid('exactly one value must be specified');
      });
    });
}

function showClaimState(claim: ResourceClaim): string {
  const { allocation, reservedFor } = claim.status;
  const states = [isDeleting(claim) && 'deleted', allocation && 'allocated', allocation && reservedFor && 'reserved'];
  return states.filter((state) => typeof state === 'string').join(',') || 'pending';
}

export const deviceClasses = defineResource(DeviceClass, {
  generation: true,
  returnsDeleted: true,
  validate: checking((deviceClass) => {
    checkSelectors(deviceClass.at('spec').at('selectors'));
    checkConfigurations(deviceClass.at('spec').at('config'));
  }),
  columns: [ageColumn],
});

export const resourceClaims = defineResource(ResourceClaim, {
  returnsDeleted: true,
  applyDefaults: ({ spec }) => applyClaimDefaults(spec),
  validate: checking((claim) => checkClaimSpec(claim.at('spec'))),
  immutable: ['spec'],
  status: {},
  columns: [textColumn('State', showClaimState), ageColumn],
});

export const resourceClaimTemplates = defineResource(ResourceClaimTemplate, {
  returnsDeleted: true,
  applyDefaults: ({ spec }) => applyClaimDefaults(spec.spec),
  validate: checking((template) => {
    checkLabels(template.at('spec').at('metadata').at('labels'));
    checkClaimSpec(template.at('spec').at('spec'));
  }),
  immutable: ['spec'],
  columns: [ageColumn],
});

export const resourceSlices = defineResource(ResourceSlice, {
  generation: true,
  returnsDeleted: true,
  validate: checking((slice) => checkSliceSpec(slice.at('spec'))),
  immutable: ['spec.driver', 'spec.nodeName', 'spec.pool.name'],
  selectableFields: { 'spec.driver': 'spec.driver', 'spec.nodeName': 'spec.nodeName' },
  columns: [
    textColumn('Node', ({ spec }) => spec.nodeName ?? ''),
    textColumn('Driver', ({ spec }) => spec.driver),
    textColumn('Pool', ({ spec }) => spec.pool.name),
    ageColumn,
  ],
});

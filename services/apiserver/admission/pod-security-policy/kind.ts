import type { Kind, KubeObject } from '#api/kind';
import { addField, type ObjectSchema, type Schema, structOf } from '#api/schema/schema';
import type { SELinuxOptions } from '#api/types';
import { defineResource, type ResourceDefinition } from '../../registry/definition.ts';
import { textColumn } from '../../resources/columns.ts';
import { checking, type Field } from '../../resources/validation/field.ts';

// Kubernetes removed this kind in 1.25, so it is not in the schema table.

export interface Range {
  min?: number;
  max?: number;
}

export interface IdStrategy {
  rule?: string;
  ranges?: Range[];
}

export interface PolicySpec {
  privileged?: boolean;
  hostNetwork?: boolean;
  hostPID?: boolean;
  hostIPC?: boolean;
  hostPorts?: Range[];
  readOnlyRootFilesystem?: boolean;
  allowPrivilegeEscalation?: boolean;
  defaultAllowPrivilegeEscalation?: boolean;
  defaultAddCapabilities?: string[];
  requiredDropCapabilities?: string[];
  allowedCapabilities?: string[];
  volumes?: string[];
  allowedHostPaths?: { pathPrefix?: string; readOnly?: boolean }[];
  allowedFlexVolumes?: { driver?: string }[];
  allowedCSIDrivers?: { name?: string }[];
  allowedUnsafeSysctls?: string[];
  forbiddenSysctls?: string[];
  allowedProcMountTypes?: string[];
  seLinux?: { rule?: string; seLinuxOptions?: SELinuxOptions };
  runAsUser?: IdStrategy;
  runAsGroup?: IdStrategy;
  supplementalGroups?: IdStrategy;
  fsGroup?: IdStrategy;
  runtimeClass?: { allowedRuntimeClassNames?: string[]; defaultRuntimeClassName?: string };
}

export interface PodSecurityPolicy extends KubeObject {
  spec: PolicySpec;
}

export const PodSecurityPolicy: Kind<PodSecurityPolicy> = {
  group: 'policy',
  version: 'v1beta1',
  kind: 'PodSecurityPolicy',
  resource: 'podsecuritypolicies',
  namespaced: false,
};

/** A type is its name in the schema table, or a schema. */
function struct(fields: Record<string, string | Schema>): ObjectSchema {
  const schema = structOf({});
  for (const [name, type] of Object.entries(fields)) {
    addField(
      schema,
      name,
      typeof type === 'string' ? (structOf({ [name]: { type } }).fields.get(name)?.schema as Schema) : type,
    );
  }
  return schema;
}

const listOf = (fields: Record<string, string>): Schema => ({
  type: 'list',
  items: struct(fields),
  ownership: 'atomic',
  keys: [],
});

function policySchema(): Schema {
  const ranges = listOf({ min: 'int64', max: 'int64' });
  const ids = struct({ rule: 'string', ranges });
  const spec: Record<keyof PolicySpec, string | Schema> = {
    privileged: 'boolean',
    hostNetwork: 'boolean',
    hostPID: 'boolean',
    hostIPC: 'boolean',
    hostPorts: ranges,
    readOnlyRootFilesystem: 'boolean',
    allowPrivilegeEscalation: 'boolean',
    defaultAllowPrivilegeEscalation: 'boolean',
    defaultAddCapabilities: '[]string',
    requiredDropCapabilities: '[]string',
    allowedCapabilities: '[]string',
    volumes: '[]string',
    allowedHostPaths: listOf({ pathPrefix: 'string', readOnly: 'boolean' }),
    allowedFlexVolumes: listOf({ driver: 'string' }),
    allowedCSIDrivers: listOf({ name: 'string' }),
    allowedUnsafeSysctls: '[]string',
    forbiddenSysctls: '[]string',
    allowedProcMountTypes: '[]string',
    seLinux: struct({ rule: 'string', seLinuxOptions: 'SELinuxOptions' }),
    runAsUser: ids,
    runAsGroup: ids,
    supplementalGroups: ids,
    fsGroup: ids,
    runtimeClass: struct({ allowedRuntimeClassNames: '[]string', defaultRuntimeClassName: 'string' }),
  };
  return struct({ kind: 'string', apiVersion: 'string', metadata: 'ObjectMeta', spec: struct(spec) });
}

const checkRange = (range: Field<Range>): void =>
  range.must(({ min = 0, max = 0 }) => min >= 0 && min <= max, 'must have 0 <= min <= max');

function checkIds(strategy: Field<IdStrategy | undefined>, ownRule: string): void {
  strategy.at('rule').required().oneOf('MustRunAs', ownRule, 'RunAsAny');
  strategy.at('ranges').each(checkRange);
  if (strategy.value?.rule?.endsWith('RunAs')) strategy.at('ranges').required('must provide at least one range');
}

function checkPolicy(policy: Field<PodSecurityPolicy>): void {
  const spec = policy.at('spec');
  spec.at('seLinux').at('rule').required().oneOf('MustRunAs', 'RunAsAny');
  checkIds(spec.at('runAsUser'), 'MustRunAsNonRoot');
  checkIds(spec.at('supplementalGroups'), 'MayRunAs');
  checkIds(spec.at('fsGroup'), 'MayRunAs');
  spec.at('runAsGroup').ifSet((strategy) => checkIds(strategy, 'MayRunAs'));
  spec.at('hostPorts').each(checkRange);
  spec.at('allowedHostPaths').each((allowed) => allowed.at('pathPrefix').required());
}

export const podSecurityPolicies = (): ResourceDefinition =>
  defineResource(PodSecurityPolicy, {
    shortNames: ['psp'],
    custom: true,
    schema: policySchema(),
    applyDefaults(policy) {
      policy.spec = { allowPrivilegeEscalation: true, ...policy.spec };
    },
    validate: checking(checkPolicy),
    columns: [
      textColumn('Priv', ({ spec }) => String(spec.privileged ?? false)),
      textColumn('Caps', ({ spec }) => spec.allowedCapabilities?.join(',') ?? ''),
      textColumn('RunAsUser', ({ spec }) => spec.runAsUser?.rule ?? ''),
      textColumn('Volumes', ({ spec }) => spec.volumes?.join(',') ?? ''),
    ],
  });

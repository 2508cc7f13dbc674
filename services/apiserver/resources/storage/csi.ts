// The kinds through which CSI drivers work. They are stored and checked, and nothing in Pinnace acts on them.
import { sameJson } from '#api/equal';
import { CSIDriver, CSINode, CSIStorageCapacity, VolumeAttachment, VolumeAttributesClass } from '#api/kinds';
import { dnsSubdomainProblems, qualifiedNameProblems } from '#api/names';
import { toNanos } from '#api/quantity';
import type { CSIDriverSpec, CSINodeDriver } from '#api/types';
import { type Column, defineResource } from '../../registry/definition.ts';
import { ageColumn, countColumn, textColumn, UNSET } from '../columns.ts';
import { checkDriverName } from '../pod-spec/volumes.ts';
import { checking, type Field } from '../validation/field.ts';
import { anyCaseQualifiedNameProblems } from '../validation/formats.ts';
import { checkLabelSelector } from '../validation/selectors.ts';
import { checkForbiddenChanges, checkParameters } from './storage-class.ts';

const flagColumn = (name: string, key: keyof CSIDriverSpec): Column<CSIDriver> => ({
  name,
  type: 'boolean',
  cell: ({ spec }) => spec[key] === true,
});

export const csiDrivers = defineResource(CSIDriver, {
  returnsDeleted: true,
  applyDefaults(driver) {
    driver.spec = {
      attachRequired: true,
      podInfoOnMount: false,
      volumeLifecycleModes: ['Persistent'],
      storageCapacity: false,
      fsGroupPolicy: 'ReadWriteOnceWithFSType',
      requiresRepublish: false,
      seLinuxMount: false,
      ...driver.spec,
    };
  },
  prepareUpdate({ metadata, spec }, before) {
    if (!sameJson(spec, before.spec)) metadata.generation = (metadata.generation ?? 0) + 1;
  },
  validate: checking((driver, before) => {
    const spec = driver.at('spec');
    spec.at('fsGroupPolicy').oneOf('File', 'None', 'ReadWriteOnceWithFSType');
    spec.at('nodeAllocatableUpdatePeriodSeconds').atLeast(10);
    for (const mode of spec.value.volumeLifecycleModes ?? [])
      spec.child('volumeLifecycleModes', mode).oneOf('Persistent', 'Ephemeral');
    const audiences = new Set<string>();
    spec.at('tokenRequests').each((request) => {
      request.at('audience').unique(audiences);
      request.at('expirationSeconds').between(600, 2 ** 32);
    });
    if (before) spec.child('attachedRequired', spec.value.attachRequired).unchanged(before.spec.attachRequired);
  }),
  immutable: ['spec.volumeLifecycleModes'],
  columns: [
    flagColumn('AttachRequired', 'attachRequired'),
    flagColumn('PodInfoOnMount', 'podInfoOnMount'),
    flagColumn('StorageCapacity', 'storageCapacity'),
    textColumn('TokenRequests', ({ spec }) => spec.tokenRequests?.map(({ audience }) => audience).join(',') ?? UNSET),
    flagColumn('RequiresRepublish', 'requiresRepublish'),
    textColumn('Modes', ({ spec }) => spec.volumeLifecycleModes?.join(',') ?? ''),
    ageColumn,
  ],
});

function checkNodeDriver(driver: Field<CSINodeDriver>, names: Set<string>): void {
  checkDriverName(driver.at('name'));
  driver.at('name').unique(names);
  driver
    .at('nodeID')
    .required()
    .must(({ length }) => length <= 256, 'must be 256 characters or less');
  driver.at('allocatable').at('count').atLeast(0);
  const keys = new Set<string>();
  for (const key of driver.value.topologyKeys ?? []) {
    driver.holding(key).is(qualifiedNameProblems).unique(keys);
    driver.holding(key).required();
  }
}

export const csiNodes = defineResource(CSINode, {
  returnsDeleted: true,
  updateNeedsVersion: true,
  validate: checking((node, before) => {
    const names = new Set<string>();
    node
      .at('spec')
      .at('drivers')
      .each((driver) => checkNodeDriver(driver, names));
    const byName = new Map(node.value.spec.drivers.map((driver) => [driver.name, driver]));
    for (const old of before?.spec.drivers ?? [])
      node.child('spec.drivers', byName.get(old.name) ?? old).unchanged(old);
  }),
  columns: [countColumn('Drivers', ({ spec }) => spec.drivers.length), ageColumn],
});

export const csiStorageCapacities = defineResource(CSIStorageCapacity, {
  validate: checking((capacity) => {
    checkLabelSelector(capacity.at('nodeTopology'));
    capacity.at('storageClassName').is(dnsSubdomainProblems);
    capacity.at('capacity').must((amount) => toNanos(amount) >= 0n, 'must be greater than or equal to 0');
  }),
  immutable: ['nodeTopology', 'storageClassName'],
});

export const volumeAttachments = defineResource(VolumeAttachment, {
  returnsDeleted: true,
  updateNeedsVersion: true,
  validate: checking((attachment, before) => {
    const spec = attachment.at('spec');
    const source = spec.at('source');
    if (before) spec.at('attacher').required();
    else checkDriverName(spec.at('attacher'));
    spec.at('nodeName').is(dnsSubdomainProblems);
    if (!before) source.at('persistentVolumeName').is(dnsSubdomainProblems);
    const count = Object.keys(source.value).length;
    if (count === 0) source.missing('must specify exactly one of inlineVolumeSpec and persistentVolumeName');
    if (count > 1) source.forbidden('must specify exactly one of inlineVolumeSpec and persistentVolumeName');
  }),
  immutable: ['spec'],
  status: {},
  columns: [
    { ...textColumn('Attacher', ({ spec }) => spec.attacher), format: 'name' },
    textColumn('PV', ({ spec }) => spec.source.persistentVolumeName ?? ''),
    textColumn('Node', ({ spec }) => spec.nodeName),
    { name: 'Attached', type: 'boolean', cell: ({ status }) => status.attached },
    ageColumn,
  ],
});

export const volumeAttributesClasses = defineResource(VolumeAttributesClass, {
  shortNames: ['vac'],
  returnsDeleted: true,
  validate: checking((attributes, before) => {
    attributes.at('driverName').required().is(anyCaseQualifiedNameProblems);
    checkParameters(attributes.at('parameters').required('must contain at least one key/value pair'));
    checkForbiddenChanges(attributes, before, 'driverName', 'parameters');
  }),
  columns: [textColumn('DriverName', ({ driverName }) => driverName), ageColumn],
});

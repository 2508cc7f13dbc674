import { expect, test } from 'vitest';
import { PersistentVolume, PersistentVolumeClaim, type Pod, StorageClass } from '#api/kinds';
import type { PersistentVolumeSpec } from '#api/types';
import { aPod, DELETED, NOW_MS, stored, summary } from '../fixtures.ts';
import { planClaim } from './claims.ts';
import { DATA_FINALIZER } from './provisioner.ts';
import { planVolume } from './volumes.ts';

const folders = { 'local-volume-dir': '/volumes', 'shared-volume-dir': undefined, 'volume-helper-image': 'helper' };

function planReleased(
  spec: PersistentVolumeSpec,
  { helper = undefined as Pod | undefined, isNodeGone = false, metadata = {} } = {},
) {
  const annotations = { 'pv.kubernetes.io/provisioned-by': 'pinnace.dev/local', 'pinnace.dev/node': 'node-1' };
  const volume = stored(PersistentVolume, {
    metadata: { name: 'data', uid: '7', annotations, finalizers: [DATA_FINALIZER], ...metadata },
    spec: { claimRef: { uid: 'gone' }, persistentVolumeReclaimPolicy: 'Delete', ...spec },
    status: { phase: 'Released' },
  });
  return planVolume({ volume, claim: undefined, helper, isNodeGone, folders, nowMs: NOW_MS }).writes;
}

test('a released volume goes only after its data, and Retain keeps the data', () => {
  expect(summary(planReleased({}))).toEqual(['create delete-volume-7']);
  expect(summary(planReleased({}, { helper: aPod('pending'), metadata: DELETED }))).toEqual([]);
  expect(summary(planReleased({}, { helper: aPod('succeeded') }))).toEqual(['delete data']);
  expect(summary(planReleased({}, { isNodeGone: true }))).toEqual(['delete data']);
  expect(summary(planReleased({ persistentVolumeReclaimPolicy: 'Retain' }, { metadata: DELETED }))).toEqual([
    'patch data',
  ]);
});

test("only the volume's own folder is deleted, whatever path the volume names", () => {
  const spec = {
    containers: [{ command: ['rm', '-rf', '/volumes/data'] }],
    volumes: [{ hostPath: { path: '/volumes/node-1' } }],
  };
  expect(planReleased({ hostPath: { path: '/etc' } })).toMatchObject([{ object: { spec } }]);
});

test.for([
  ['pinnace.dev/shared', 'no --shared-volume-dir'],
  ['pinnace.dev/local', 'needs volumeBindingMode WaitForFirstConsumer'],
  ['example.com/disks', 'created by example.com/disks'],
])('a claim that %s does not serve is told why', ([provisioner, why]) => {
  const claim = stored(PersistentVolumeClaim, { spec: { storageClassName: 'some' } });
  const classes = [stored(StorageClass, { metadata: { name: 'some' }, provisioner })];
  expect(planClaim({ claim, volumes: [], classes, node: undefined, folders }).events).toMatchObject([
    { message: expect.stringContaining(why!) },
  ]);
});

test("a bound claim whose volume has become another's is lost", () => {
  const claim = stored(PersistentVolumeClaim, { spec: { volumeName: 'data' }, status: { phase: 'Bound' } });
  const volumes = [stored(PersistentVolume, { spec: { claimRef: { name: 'other', uid: 'other' } } })];
  expect(planClaim({ claim, volumes, classes: [], node: undefined, folders }).status).toEqual({ phase: 'Lost' });
});

import type { Volume } from '#api/types';
import { fits, type SchedulerPlugin } from '../framework/plugin.ts';

const diskInUse = ['node(s) had no available disk'];

/** A GCE disk can be shared if all who mount it only read. An AWS volume cannot be shared. */
function conflict(one: Volume, other: Volume): boolean {
  const [gce, otherGce] = [one.gcePersistentDisk, other.gcePersistentDisk];
  if (gce && otherGce) return gce.pdName === otherGce.pdName && !(gce.readOnly && otherGce.readOnly);
  const [aws, otherAws] = [one.awsElasticBlockStore, other.awsElasticBlockStore];
  return aws !== undefined && aws.volumeID === otherAws?.volumeID;
}

export const noDiskConflict: SchedulerPlugin = {
  name: 'NoDiskConflict',
  retryOn: ['node-added', 'pod-removed'],
  forPod({ spec: { volumes = [] } }) {
    const disks = volumes.filter((volume) => volume.gcePersistentDisk ?? volume.awsElasticBlockStore);
    if (disks.length === 0) return {};
    const isInTheWay = (used: Volume): boolean => disks.some((disk) => conflict(disk, used));
    return {
      filter: (node) => (node.pods.some(({ shape }) => shape.spec.volumes?.some(isInTheWay)) ? diskInUse : fits),
    };
  },
};

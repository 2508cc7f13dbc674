import type { Volume } from '#api/types';
import type { SchedulerPlugin } from '../framework/plugin.ts';

/** No node can start such a pod, so it stays Pending and says why. */
export const noUnsupportedDrivers: SchedulerPlugin = {
  name: 'NoUnsupportedDrivers',
  retryOn: ['storage-changed'],
  forPod({ namespace, spec }, { claims, volumes }) {
    if (spec.resourceClaims?.length) {
      return { refusal: 'the pod has resourceClaims, and Pinnace does not allocate dynamic resources' };
    }
    function csiDriverOf({ csi, persistentVolumeClaim }: Volume): string | undefined {
      const claim = persistentVolumeClaim && claims.get({ namespace, name: persistentVolumeClaim.claimName });
      return (csi ?? volumes.get(claim?.spec.volumeName ?? '')?.spec.csi)?.driver;
    }
    const driver = spec.volumes?.map(csiDriverOf).find(Boolean);
    return driver ? { refusal: `the pod needs the CSI driver "${driver}", and Pinnace runs no CSI drivers` } : {};
  },
};

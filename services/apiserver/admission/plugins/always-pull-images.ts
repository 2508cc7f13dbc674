import { Pod } from '#api/kinds';
import { allContainers } from '#api/pod-references';
import type { AdmissionRequest } from '../../pipeline.ts';
import { CONTAINERS_CHANGE, type Hook, mutating, refuse, validating } from '../plugin.ts';

/** Those whose image the pod did not have before this write. */
export function containersWithNewImages(
  { spec }: Pod,
  { before }: AdmissionRequest<Pod>,
): ReturnType<typeof allContainers> {
  const known = new Set(before ? allContainers(before.spec).map(({ image }) => image) : []);
  return allContainers(spec).filter(({ image }) => !known.has(image));
}

/** Makes every pod pull its images, so that nobody runs a private image merely because it is on the node already. */
export const alwaysPullImages = (): Hook[] => [
  mutating(Pod, CONTAINERS_CHANGE, (pod, admission) => {
    for (const container of containersWithNewImages(pod, admission)) container.imagePullPolicy = 'Always';
  }),
  validating(Pod, CONTAINERS_CHANGE, (pod, admission) => {
    const lax = containersWithNewImages(pod, admission).find(({ imagePullPolicy }) => imagePullPolicy !== 'Always');
    if (lax) throw refuse(admission, `container "${lax.name}" must have imagePullPolicy Always`);
  }),
];

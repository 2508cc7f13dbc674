import { Pod } from '#api/kinds';
import { PodMetrics, type Usage } from '#api/metrics';
import { canonicalQuantity, toMillis, toNanos } from '#api/quantity';
import { flag, type FlagValues } from '#process/flags';
import type { Apiserver } from '../../apiserver.ts';
import { repeat } from '../../duties/repeat.ts';
import { ExpiringCache } from '../../expiring-cache.ts';
import { CREATE, type Hook, mutating } from '../plugin.ts';

export const initialResourcesFlags = {
  'ir-percentile': flag.integer(90, "The percentile of an image's measured usage that InitialResources requests"),
  'ir-namespace-only': flag.boolean(false, "Go only by the usage in the pod's own namespace"),
  'ir-sample-interval': flag.duration('1m', 'How often InitialResources measures every container'),
};

const MAX_IMAGES = 1024;
const MAX_SAMPLES_PER_IMAGE = 1440;
const SAMPLE_LIFE_MS = 30 * 86_400_000;
/** With fewer samples than this, the image's other tags count too. */
const ENOUGH_SAMPLES = 60;

const withoutTag = (image: string): string => image.replace(/(?::[^/@]*)?(?:@.*)?$/, '');

export function percentileOf(quantities: readonly string[], percentile: number): string | undefined {
  const ascending = quantities.toSorted((one, other) => Number(toNanos(one) - toNanos(other)));
  return ascending[Math.min(ascending.length, Math.max(1, Math.ceil((ascending.length * percentile) / 100))) - 1];
}

/** Gives a container that asks for nothing a request from what its image has been measured to use. */
export function initialResources(api: Apiserver, flags: FlagValues<typeof initialResourcesFlags>): Hook[] {
  const history = new ExpiringCache<Usage[]>(api.clock, 2 * MAX_IMAGES);

  function keysOf(namespace: string | undefined, image: string): [exact: string, anyTag: string] {
    const scope = flags['ir-namespace-only'] ? namespace : '';
    return [`${scope} ${image}`, `${scope} ${withoutTag(image)}:*`];
  }

  async function measure(): Promise<void> {
    for (const { metadata, containers } of (await api.client.list(PodMetrics)).items) {
      const declared = api.storage.get(Pod, metadata)?.spec.containers;
      for (const { name, usage } of containers) {
        const image = declared?.find((container) => container.name === name)?.image;
        for (const key of image ? keysOf(metadata.namespace, image) : []) {
          history.set(key, [...(history.get(key) ?? []), usage].slice(-MAX_SAMPLES_PER_IMAGE), SAMPLE_LIFE_MS);
        }
      }
    }
  }
  void repeat(api, flags['ir-sample-interval'], measure);

  return [
    mutating(Pod, CREATE, ({ metadata, spec }, { request }) => {
      const set: string[] = [];
      for (const container of spec.containers) {
        const [exact = [], anyTag = []] = keysOf(request.namespace, container.image ?? '').map((key) =>
          history.get(key),
        );
        for (const resource of ['cpu', 'memory'] as const) {
          const { requests, limits } = container.resources ?? {};
          const samples = (exact.length >= ENOUGH_SAMPLES ? exact : anyTag).map((usage) => usage[resource]);
          const measured = percentileOf(samples, flags['ir-percentile']);
          if (measured === undefined || requests?.[resource] || limits?.[resource]) continue;
          const estimate = resource === 'cpu' ? (canonicalQuantity(`${toMillis(measured)}m`) ?? measured) : measured;
          container.resources = { ...container.resources, requests: { ...requests, [resource]: estimate } };
          set.push(`${resource} request for container ${container.name}`);
        }
      }
      if (set.length > 0)
        (metadata.annotations ??= {})['kubernetes.io/initial-resources'] =
          `Initial Resources plugin set: ${set.join('; ')}`;
    }),
  ];
}

import { dirname, resolve } from 'node:path';
import { isObject } from '#api/json-value';
import { Pod } from '#api/kinds';
import { messageOf, UserError } from '#process/errors';
import type { Apiserver } from '../../apiserver.ts';
import { ExpiringCache } from '../../expiring-cache.ts';
import { webhookFromKubeconfig } from '../../webhooks/from-kubeconfig.ts';
import { type ConfigurationFlags, readPluginConfiguration } from '../configuration.ts';
import { CONTAINERS_CHANGE, type Hook, refuse, validating } from '../plugin.ts';
import { containersWithNewImages } from './always-pull-images.ts';

const MAX_REMEMBERED_REVIEWS = 1024;

interface Verdict {
  readonly allowed?: boolean;
  readonly reason?: string;
}

const lifeMs = (seconds: unknown, fallback: number): number =>
  1000 * (typeof seconds === 'number' && seconds !== 0 ? seconds : fallback);

/** Asks another server whether a pod's images may run. */
export function imagePolicyWebhook({ clock, log }: Apiserver, flags: ConfigurationFlags): Hook[] {
  const { settings, file } = readPluginConfiguration(flags, 'ImagePolicyWebhook');
  const policy = isObject(settings['imagePolicy']) ? settings['imagePolicy'] : {};
  const { kubeConfigFile, allowTTL, denyTTL, defaultAllow } = policy;
  if (typeof kubeConfigFile !== 'string') throw new UserError(`${file}: imagePolicy.kubeConfigFile is not set`);
  const ask = webhookFromKubeconfig<Verdict>(resolve(dirname(file), kubeConfigFile));
  const verdicts = new ExpiringCache<Verdict>(clock, MAX_REMEMBERED_REVIEWS);

  async function review(key: string, spec: object): Promise<Verdict> {
    try {
      const verdict = await ask({ apiVersion: 'imagepolicy.k8s.io/v1alpha1', kind: 'ImageReview', spec });
      return verdicts.set(key, verdict, verdict.allowed ? lifeMs(allowTTL, 300) : lifeMs(denyTTL, 30));
    } catch (error) {
      log.warn(`the image policy webhook failed: ${messageOf(error)}`);
      return { allowed: defaultAllow === true, reason: `it could not be asked: ${messageOf(error)}` };
    }
  }

  return [
    validating(Pod, CONTAINERS_CHANGE, async (pod, admission) => {
      const containers = containersWithNewImages(pod, admission).map(({ image }) => ({ image }));
      if (containers.length === 0) return;
      const annotations = Object.entries(pod.metadata.annotations ?? {}).filter(([key]) =>
        key.includes('.image-policy.k8s.io/'),
      );
      const spec = { containers, annotations: Object.fromEntries(annotations), namespace: admission.request.namespace };
      const key = JSON.stringify(spec);
      const { allowed, reason = 'no reason given' } = verdicts.get(key) ?? (await review(key, spec));
      if (allowed !== true)
        throw refuse(admission, `image policy webhook backend denied one or more images: ${reason}`);
    }),
  ];
}

import { Pod } from '#api/kinds';
import { isMirrorPod } from '#api/pod-references';
import type { Cache } from '#client/cache';
import { inform } from '#client/informers';
import type { NodeContext } from '../context.ts';
import type { PodManager } from '../pods/manager.ts';

/**
 * Runs the pods that the API has bound to this node. The first list is a consistent read, so a kubelet that starts
 * against a lagging apiserver never runs a pod that has since moved away.
 */
export function followApiPods(context: NodeContext, pods: PodManager): Cache<Pod> {
  const cache = inform(context, Pod, { fieldSelector: `spec.nodeName=${context.node.name}` });
  cache.onChange((now, before) => {
    if (now && !isMirrorPod(now)) pods.want(now, now);
    else if (!now && before) pods.drop(before.metadata.uid);
  });
  return cache;
}

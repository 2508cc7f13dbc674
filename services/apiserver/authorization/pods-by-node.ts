import { Pod } from '#api/kinds';
import type { Apiserver } from '../apiserver.ts';
import type { Entry } from '../storage/entry.ts';

/** The pods of a namespace that are bound to a node, parsed one at a time. */
export type PodsOnNode = (nodeName: string, namespace: string) => Iterable<Pod>;

/** Files stored pods by node. It shares the field selector's reading of a pod, and so parses nothing more. */
export function indexPodsByNode({ catalog }: Apiserver): PodsOnNode {
  const pods = catalog.find(Pod);
  if (!pods) throw new Error('pods are not served');
  const { collection } = pods;
  const nodeOf = pods.selectors.readerOf('spec.nodeName');
  const keysByNode = new Map<string, Set<string>>();

  function file(entry: Entry): boolean {
    const nodeName = nodeOf(entry);
    if (nodeName) keysByNode.set(nodeName, (keysByNode.get(nodeName) ?? new Set<string>()).add(entry.key));
    return true;
  }

  function unfile(entry: Entry): void {
    const keys = keysByNode.get(nodeOf(entry));
    if (keys?.delete(entry.key) && keys.size === 0) keysByNode.delete(nodeOf(entry));
  }

  function onReset(): void {
    keysByNode.clear();
    collection.scan({}, file);
  }

  onReset();
  collection.subscribe({
    onReset,
    onChange({ now, before }) {
      if (before) unfile(before);
      if (now) file(now);
    },
  });

  return function* (nodeName, namespace) {
    for (const key of keysByNode.get(nodeName) ?? []) {
      if (key.startsWith(`${namespace}/`)) yield collection.get(key)?.parse() as Pod;
    }
  };
}

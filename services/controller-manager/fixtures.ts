// Objects for the tests of plans, and a small stand-in for the apiserver that applies a plan's writes to them.
import { apiVersionOf, type Draft, type Kind, type KubeObject } from '#api/kind';
import { Node, Pod } from '#api/kinds';
import { toTime } from '#api/time';
import type { ObjectMeta, PodSpec, PodStatus, PodTemplateSpec } from '#api/types';
import type { Write } from '#client/plan';

export const NOW_MS = Date.UTC(2030, 0, 1, 12);
export const secondsAgo = (seconds: number): string => toTime(NOW_MS - seconds * 1000);

let serial = 0;

/** The object as the apiserver would have stored it. */
export function stored<T extends KubeObject>(kind: Kind<T>, draft: NoInfer<Partial<Draft<T>>>): T {
  const id = String(++serial).padStart(6, '0');
  const { generateName = 'object-', name = generateName + id } = draft.metadata ?? {};
  const given = { uid: `uid-${id}`, resourceVersion: '1', generation: 1, creationTimestamp: secondsAgo(3600) };
  const metadata = { namespace: kind.namespaced ? 'test' : undefined, ...given, ...draft.metadata, name };
  return { apiVersion: apiVersionOf(kind), kind: kind.kind, spec: {}, status: {}, ...draft, metadata } as unknown as T;
}

export const templateWith = (image: string, spec: Partial<PodSpec> = {}): PodTemplateSpec => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'main', image }], ...spec },
});
export const SELECTOR = { matchLabels: { app: 'web' } };

export const STATUSES = {
  pending: { phase: 'Pending' },
  unready: { phase: 'Running' },
  ready: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: secondsAgo(60) }] },
  succeeded: { phase: 'Succeeded' },
  failed: { phase: 'Failed' },
} satisfies Record<string, PodStatus>;
export type PodState = keyof typeof STATUSES;

export const DELETED = { deletionTimestamp: secondsAgo(1) };

export const aPod = (state: PodState, metadata: ObjectMeta = {}, spec: Partial<PodSpec> = {}): Pod =>
  stored(Pod, { metadata, spec: templateWith('app:1', spec).spec, status: STATUSES[state] });

export const aNode = (ready: string, draft: Partial<Draft<Node>> = {}): Node =>
  stored(Node, { ...draft, status: { conditions: [{ type: 'Ready', status: ready }], ...draft.status } });

/** Each write as `verb name`. */
export const summary = (writes: readonly Write[] = []): string[] =>
  writes.map(({ verb, object: { metadata } }) => `${verb} ${metadata.name ?? metadata.generateName}`);

/** The objects after a write. A deletion is immediate, and a patch replaces the fields that it names. */
export function applied<T extends KubeObject>(objects: readonly T[], write: Write): T[] {
  if (write.verb === 'create') return [...objects, stored(write.kind, write.object) as T];
  return objects.flatMap((object) => {
    if (object.metadata.uid !== write.object.metadata.uid) return [object];
    if (write.verb === 'delete') return [];
    if (write.verb === 'update') return [write.object as T];
    const parts = Object.entries(write.patch).map(([part, fields]) => [
      part,
      { ...(object[part as keyof T] as object), ...(fields as object) },
    ]);
    return [{ ...object, ...Object.fromEntries(parts) } as T];
  });
}

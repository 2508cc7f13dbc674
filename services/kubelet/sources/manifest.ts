// A static pod comes from a file or a URL and runs without an apiserver. Its mirror in the API only shows it.
import { createHash } from 'node:crypto';
import type { Draft } from '#api/kind';
import { Node, type Pod } from '#api/kinds';
import { controlledBy } from '#api/meta';
import { dnsLabelProblems, dnsSubdomainProblems } from '#api/names';
import { MIRROR_ANNOTATION } from '#api/pod-references';
import { membersOf } from '../pods/members.ts';

const SOURCE = 'kubernetes.io/config.source';
const HASH = 'kubernetes.io/config.hash';

export type ManifestSource = 'file' | 'http';

/** A static pod's uid is `SOURCE-HASH`. */
export const isStaticUid = (uid: string): boolean => /^(file|http)-/.test(uid);

/** The uid of the static pod that a mirror shows. */
export const mirroredUid = (mirror: Pod): string | undefined => mirror.metadata.annotations?.[MIRROR_ANNOTATION];

/** The apiserver never sees a static pod, so what the node relies on is checked here. Names become paths. */
function problemsOf(pod: Pod): string[] {
  const { name, namespace = 'default' } = pod.metadata;
  const containers = membersOf(pod).map(({ container }) => container);
  const names = containers.map((container) => container.name);
  const labelled = (field: string, problems: string[]): string[] => problems.map((problem) => `${field}: ${problem}`);
  return [
    ...labelled('metadata.name', dnsSubdomainProblems(name || '')),
    ...labelled('metadata.namespace', dnsLabelProblems(namespace)),
    ...(pod.spec.containers.length === 0 ? ['spec.containers: Required value'] : []),
    ...(new Set(names).size < names.length ? ['spec.containers: two have the same name'] : []),
    ...containers.flatMap((container) => [
      ...labelled(`container "${container.name}"`, dnsLabelProblems(container.name)),
      ...(container.image ? [] : [`container "${container.name}": image: Required value`]),
    ]),
    ...(pod.spec.volumes ?? []).flatMap((volume) => labelled(`volume "${volume.name}"`, dnsLabelProblems(volume.name))),
  ];
}

/** The uid is a hash of the manifest, so an edit makes a new pod and a restart of the kubelet does not. */
function asStaticPod(manifest: Pod, nodeName: string, source: ManifestSource): Pod {
  const problems = problemsOf(manifest);
  if (problems.length > 0) throw new Error(problems.join('; '));
  const { name, namespace = 'default', labels, annotations } = manifest.metadata;
  const hash = createHash('sha256').update(JSON.stringify([nodeName, manifest]));
  const uid = `${source}-${hash.digest('hex').slice(0, 32)}`;
  // A volume with nothing but a name is an emptyDir.
  const volumes = manifest.spec.volumes?.map((volume) =>
    Object.keys(volume).length > 1 ? volume : { ...volume, emptyDir: {} },
  );
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `${name}-${nodeName}`,
      namespace,
      uid,
      labels,
      annotations: { ...annotations, [SOURCE]: source, [HASH]: uid },
      resourceVersion: '',
      creationTimestamp: '',
    },
    spec: {
      ...manifest.spec,
      nodeName,
      volumes,
      // Evicting the mirror would move nothing.
      tolerations: [...(manifest.spec.tolerations ?? []), { operator: 'Exists', effect: 'NoExecute' }],
    },
    status: {},
  };
}

/** Reads a Pod or a PodList, in YAML or JSON. It throws what is wrong with it. */
export async function parseManifest(bytes: Uint8Array, nodeName: string, source: ManifestSource): Promise<Pod[]> {
  // Most nodes have no static pods, and need not hold the schema in memory.
  const [{ parseYaml }, { normalize }, { schemaNamed }] = await Promise.all([
    import('#api/codec/yaml'),
    import('#api/schema/normalize'),
    import('#api/schema/schema'),
  ]);
  const document = parseYaml(new TextDecoder().decode(bytes)) as { kind?: unknown; items?: unknown } | null | undefined;
  const items = document?.kind === 'Pod' ? [document] : document?.kind === 'PodList' ? document.items : undefined;
  if (!Array.isArray(items)) throw new Error('it is neither a Pod nor a PodList');
  return items.map((item) => asStaticPod(normalize(schemaNamed('Pod'), item) as Pod, nodeName, source));
}

export function mirrorOf(
  { metadata: { name, namespace, uid, labels, annotations }, spec }: Pod,
  node: Node,
): Draft<Pod> {
  const ownerReferences = [{ ...controlledBy(Node, node), blockOwnerDeletion: undefined }];
  return {
    metadata: { name, namespace, labels, annotations: { ...annotations, [MIRROR_ANNOTATION]: uid }, ownerReferences },
    spec,
  };
}

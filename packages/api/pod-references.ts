import type { Container, EphemeralContainer, Pod, PodSpec, Volume } from '#api/types';

/** Marks the pod by which a kubelet reports one of its static pods. */
export const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';

export const isMirrorPod = ({ metadata }: Pod): boolean => metadata.annotations?.[MIRROR_ANNOTATION] !== undefined;

export const allContainers = (spec: PodSpec): (Container | EphemeralContainer)[] => [
  ...(spec.initContainers ?? []),
  ...spec.containers,
  ...(spec.ephemeralContainers ?? []),
];

/** The names of the objects in its namespace that a pod uses. */
export type PodReferences = Record<'secrets' | 'configMaps' | 'claims' | 'serviceAccounts', string[]>;

const given = (names: (string | undefined)[]): string[] => names.filter((name): name is string => Boolean(name));

function secretsOf(volume: Volume): (string | undefined)[] {
  const { cephfs, cinder, flexVolume, iscsi, rbd, scaleIO, storageos } = volume;
  return [
    volume.secret?.secretName,
    volume.azureFile?.secretName,
    volume.csi?.nodePublishSecretRef?.name,
    ...[cephfs, cinder, flexVolume, iscsi, rbd, scaleIO, storageos].map((source) => source?.secretRef?.name),
  ];
}

export function podReferences({ metadata, spec }: Pod): PodReferences {
  const { volumes = [], imagePullSecrets = [] } = spec;
  const containers = allContainers(spec);
  const variables = containers.flatMap(({ env = [] }) => env).map(({ valueFrom }) => valueFrom);
  const imports = containers.flatMap(({ envFrom = [] }) => envFrom);
  const projections = volumes.flatMap(({ projected }) => projected?.sources ?? []);
  return {
    secrets: given([
      ...imagePullSecrets.map(({ name }) => name),
      ...variables.map((source) => source?.secretKeyRef?.name),
      ...imports.map(({ secretRef }) => secretRef?.name),
      ...volumes.flatMap(secretsOf),
      ...projections.map(({ secret }) => secret?.name),
    ]),
    configMaps: given([
      ...variables.map((source) => source?.configMapKeyRef?.name),
      ...imports.map(({ configMapRef }) => configMapRef?.name),
      ...[...volumes, ...projections].map(({ configMap }) => configMap?.name),
    ]),
    claims: given(
      volumes.map(({ name, ephemeral, persistentVolumeClaim }) =>
        ephemeral ? `${metadata.name}-${name}` : persistentVolumeClaim?.claimName,
      ),
    ),
    serviceAccounts: given([spec.serviceAccountName]),
  };
}

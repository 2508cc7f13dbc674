// What a volume of the spec should hold, worked out from the API.
import { join, relative } from 'node:path';
import { PersistentVolume, PersistentVolumeClaim } from '#api/kinds';
import { controllerOf } from '#api/meta';
import { allContainers } from '#api/pod-references';
import { toUnits } from '#api/quantity';
import type {
  ConfigMapProjection,
  DownwardAPIVolumeFile,
  HostPathVolumeSource,
  Pod,
  ProjectedVolumeSource,
  ServiceAccountTokenProjection,
  Volume,
  VolumeProjection,
} from '#api/types';
import { fieldValue, resourceValue } from '../containers/downward-api.ts';
import type { DataKind, ReferencedObjects } from '../pods/referenced-objects.ts';

const DEFAULT_FILE_MODE = 0o644;

export interface ProjectedFile {
  readonly path: string;
  readonly data: Buffer;
  readonly mode: number;
}

export type VolumeContent =
  | { readonly type: 'files'; readonly files: ProjectedFile[]; readonly mountPoints: string[] }
  | { readonly type: 'empty'; readonly inMemory: boolean; readonly sizeLimitBytes: number }
  | {
      readonly type: 'host';
      readonly source: HostPathVolumeSource;
      readonly isClaimed: boolean;
      readonly readOnly: boolean;
    };

export interface ContentSources {
  readonly objects: ReferencedObjects;
  readonly allocatable: Readonly<Record<string, string>>;
  readonly token: (projection: ServiceAccountTokenProjection) => Promise<string>;
}

/** ConfigMap, Secret and downward API volumes are projected volumes with one source. */
export function projectionOf({ projected, configMap, secret, downwardAPI }: Volume): ProjectedVolumeSource | undefined {
  if (configMap) return { defaultMode: configMap.defaultMode, sources: [{ configMap }] };
  if (secret) return { defaultMode: secret.defaultMode, sources: [{ secret: { ...secret, name: secret.secretName } }] };
  if (downwardAPI) return { defaultMode: downwardAPI.defaultMode, sources: [{ downwardAPI }] };
  return projected;
}

/** Where other volumes are mounted inside this one. It is read-only, so the runtime could not make those folders. */
function mountPointsIn({ spec }: Pod, volume: Volume): string[] {
  return allContainers(spec).flatMap(({ volumeMounts = [] }) =>
    volumeMounts
      .filter(({ name }) => name === volume.name)
      .flatMap((outer) => volumeMounts.map((inner) => relative(join('/', outer.mountPath), join('/', inner.mountPath))))
      .filter((path) => path !== '' && !path.startsWith('..')),
  );
}

export async function contentOf(pod: Pod, volume: Volume, sources: ContentSources): Promise<VolumeContent> {
  const projection = projectionOf(volume);
  if (projection) {
    const { defaultMode = DEFAULT_FILE_MODE, sources: parts = [] } = projection;
    const files = (await Promise.all(parts.map((part) => filesOf(pod, part, sources)))).flat();
    const mountPoints = mountPointsIn(pod, volume);
    return { type: 'files', files: files.map((file) => ({ ...file, mode: file.mode ?? defaultMode })), mountPoints };
  }
  const { name, emptyDir, hostPath, persistentVolumeClaim, ephemeral, ...others } = volume;
  if (emptyDir)
    return { type: 'empty', inMemory: emptyDir.medium === 'Memory', sizeLimitBytes: toUnits(emptyDir.sizeLimit) };
  if (hostPath) return { type: 'host', source: hostPath, isClaimed: false, readOnly: false };
  if (!persistentVolumeClaim && !ephemeral) throw new Error(`${Object.keys(others).join()} volumes are not supported`);
  const claimName = persistentVolumeClaim?.claimName ?? `${pod.metadata.name}-${name}`;
  const source = await claimedPath(claimName, ephemeral && pod, sources.objects);
  return { type: 'host', source, isClaimed: true, readOnly: persistentVolumeClaim?.readOnly === true };
}

/** An ephemeral volume's claim must be `owner`'s own, and not somebody else's that happens to have the name. */
async function claimedPath(
  name: string,
  owner: Pod | undefined,
  objects: ReferencedObjects,
): Promise<HostPathVolumeSource> {
  const claim = await objects.find(PersistentVolumeClaim, name);
  if (claim === undefined) throw new Error(`persistentvolumeclaim "${name}" not found`);
  if (owner && controllerOf(claim)?.uid !== owner.metadata.uid)
    throw new Error(`claim "${name}" was not made for this pod`);
  const { volumeName } = claim.spec;
  const volume = volumeName ? await objects.find(PersistentVolume, volumeName) : undefined;
  if (volume?.spec.claimRef?.uid !== claim.metadata.uid) throw new Error(`claim "${name}" is not bound`);
  const { hostPath, local } = volume.spec;
  if (hostPath) return hostPath;
  if (local) return { path: local.path, type: 'Directory' };
  throw new Error(`volume "${volumeName}" is neither hostPath nor local, and no other type is supported`);
}

type DraftFile = Omit<ProjectedFile, 'mode'> & { readonly mode?: number };

async function filesOf(pod: Pod, part: VolumeProjection, sources: ContentSources): Promise<DraftFile[]> {
  const { configMap, secret, downwardAPI, serviceAccountToken } = part;
  if (configMap) return dataFiles('configmap', configMap, sources);
  if (secret) return dataFiles('secret', secret, sources);
  if (downwardAPI) return (downwardAPI.items ?? []).map((item) => downwardFile(pod, item, sources));
  if (serviceAccountToken)
    return [{ path: serviceAccountToken.path, data: Buffer.from(await sources.token(serviceAccountToken)) }];
  return [];
}

async function dataFiles(
  kind: DataKind,
  { name, items, optional }: ConfigMapProjection,
  { objects }: ContentSources,
): Promise<DraftFile[]> {
  const entries = await objects.entries(kind, name, optional);
  if (!items?.length) return [...entries].map(([path, data]) => ({ path, data }));
  return items.flatMap(({ key, path, mode }) => {
    const data = entries.get(key);
    if (data === undefined && !optional) throw new Error(`${kind} references non-existent key: ${key}`);
    return data ? { path, data, mode } : [];
  });
}

function downwardFile(pod: Pod, item: DownwardAPIVolumeFile, { allocatable }: ContentSources): DraftFile {
  const { path, mode, fieldRef, resourceFieldRef } = item;
  const text = resourceFieldRef
    ? resourceValue(pod, resourceFieldRef, allocatable)
    : fieldValue(pod, fieldRef?.fieldPath ?? '', { podIP: '', hostIP: '' });
  return { path, mode, data: Buffer.from(text) };
}

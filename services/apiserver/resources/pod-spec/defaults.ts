import { isSidecar } from '#api/pod-resources';
import type {
  Container,
  DownwardAPIVolumeFile,
  HTTPGetAction,
  PersistentVolumeClaimSpec,
  PersistentVolumeSpec,
  PodSpec,
  Probe,
  ResourceRequirements,
  Volume,
} from '#api/types';
import { roundUpToMillis } from '../validation/resource-lists.ts';

const DEFAULT_FILE_MODE = 0o644;

export const allContainers = ({ initContainers, containers, ephemeralContainers }: PodSpec): readonly Container[] =>
  initContainers || ephemeralContainers
    ? [...(initContainers ?? []), ...containers, ...(ephemeralContainers ?? [])]
    : containers;

/** For a pod and for a template of one. It also drops the fields of features that 1.34 ships switched off. */
export function applyPodSpecDefaults(spec: PodSpec): void {
  spec.dnsPolicy ??= 'ClusterFirst';
  spec.restartPolicy ??= 'Always';
  spec.securityContext ??= {};
  spec.terminationGracePeriodSeconds ??= 30;
  spec.schedulerName ??= 'default-scheduler';
  // `serviceAccount` is the older name of the same field.
  const account = spec.serviceAccountName ?? spec.serviceAccount;
  if (account !== undefined) spec.serviceAccountName = spec.serviceAccount = account;
  delete spec.hostnameOverride;
  roundUpToMillis(spec.overhead);
  roundResources(spec.resources);
  for (const container of spec.initContainers ?? []) if (!isSidecar(container)) delete container.restartPolicy;
  allContainers(spec).forEach(applyContainerDefaults);
  spec.volumes?.forEach(applyVolumeDefaults);
}

function roundResources(resources: ResourceRequirements | undefined): void {
  roundUpToMillis(resources?.limits);
  roundUpToMillis(resources?.requests);
}

/** An image with neither tag nor digest means `latest`, which may have moved since the last pull. */
const MOVING_IMAGE = /^(?:[\w.:-]+\/)*[a-z0-9][a-z0-9._-]*(?::latest(?:@.+)?)?$/;

function applyContainerDefaults(container: Container): void {
  container.imagePullPolicy ??= MOVING_IMAGE.test(container.image ?? '') ? 'Always' : 'IfNotPresent';
  container.terminationMessagePath ??= '/dev/termination-log';
  container.terminationMessagePolicy ??= 'File';
  delete container.restartPolicyRules;
  for (const port of container.ports ?? []) port.protocol ??= 'TCP';
  for (const { valueFrom } of container.env ?? []) {
    if (valueFrom?.fieldRef) valueFrom.fieldRef.apiVersion ??= 'v1';
    delete valueFrom?.fileKeyRef;
  }
  roundResources(container.resources);
  applyProbeDefaults(container.livenessProbe);
  applyProbeDefaults(container.readinessProbe);
  applyProbeDefaults(container.startupProbe);
  applyHttpDefaults(container.lifecycle?.postStart?.httpGet);
  applyHttpDefaults(container.lifecycle?.preStop?.httpGet);
  delete container.lifecycle?.stopSignal;
}

function applyProbeDefaults(probe: Probe | undefined): void {
  if (!probe) return;
  probe.timeoutSeconds ??= 1;
  probe.periodSeconds ??= 10;
  probe.successThreshold ??= 1;
  probe.failureThreshold ??= 3;
  if (probe.grpc) probe.grpc.service ??= '';
  applyHttpDefaults(probe.httpGet);
}

function applyHttpDefaults(action: HTTPGetAction | undefined): void {
  if (!action) return;
  action.path ??= '/';
  action.scheme ??= 'HTTP';
}

function applyVolumeDefaults(volume: Volume): void {
  if (Object.keys(volume).length === 1) volume.emptyDir = {};
  delete volume.image;
  const files = volume.projected ?? volume.secret ?? volume.configMap ?? volume.downwardAPI;
  if (files) files.defaultMode ??= DEFAULT_FILE_MODE;
  applyDownwardDefaults(volume.downwardAPI?.items);
  for (const source of volume.projected?.sources ?? []) {
    applyDownwardDefaults(source.downwardAPI?.items);
    if (source.serviceAccountToken) source.serviceAccountToken.expirationSeconds ??= 3600;
    delete source.clusterTrustBundle;
    delete source.podCertificate;
  }
  if (volume.ephemeral?.volumeClaimTemplate) applyClaimSpecDefaults(volume.ephemeral.volumeClaimTemplate.spec);
  applyDiskDefaults(volume);
}

function applyDownwardDefaults(items: DownwardAPIVolumeFile[] = []): void {
  for (const { fieldRef } of items) if (fieldRef) fieldRef.apiVersion ??= 'v1';
}

export function applyClaimSpecDefaults(spec: PersistentVolumeClaimSpec): void {
  spec.volumeMode ??= 'Filesystem';
  roundResources(spec.resources);
}

/** For the sources that a pod's volume and a PersistentVolume have in common. */
export function applyDiskDefaults({ hostPath, iscsi, rbd, scaleIO, azureDisk }: Volume | PersistentVolumeSpec): void {
  if (hostPath) hostPath.type ??= '';
  if (iscsi) iscsi.iscsiInterface ??= 'default';
  if (rbd) Object.assign(rbd, { pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring', ...rbd });
  if (scaleIO) Object.assign(scaleIO, { storageMode: 'ThinProvisioned', fsType: 'xfs', ...scaleIO });
  if (azureDisk) {
    Object.assign(azureDisk, {
      cachingMode: 'ReadWrite',
      fsType: 'ext4',
      readOnly: false,
      kind: 'Shared',
      ...azureDisk,
    });
  }
}

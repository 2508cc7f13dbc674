import { dnsLabelProblems, portNameProblems } from '#api/names';
import { isSidecar } from '#api/pod-resources';
import type { Container, EphemeralContainer, PodSpec, Volume, VolumeMount } from '#api/types';
import type { Field } from '../validation/field.ts';
import { checkPort, innerPathProblems, noBackstepProblems, PROTOCOLS } from '../validation/formats.ts';
import { checkEnvironment } from './environment.ts';
import { checkProbesAndHooks, PROBES } from './probes.ts';
import { checkContainerResources } from './resources.ts';
import { checkContainerSecurity } from './security.ts';

/** What the checks of one container need to know of the rest of its pod. */
interface Surroundings {
  readonly pod: PodSpec;
  readonly volumes: ReadonlyMap<string, Volume>;
  readonly claimNames: ReadonlySet<string>;
  readonly containerNames: Set<string>;
}

function checkPorts(container: Field<Container>, hostPorts: Set<string>): void {
  const names = new Set<string>();
  container.at('ports').each((port) => {
    const { hostPort, hostIP = '', protocol } = port.value;
    port.at('name').is(portNameProblems).unique(names);
    checkPort(port.at('containerPort').required());
    checkPort(port.at('hostPort'));
    port.at('protocol').oneOf(...PROTOCOLS);
    if (hostPort) port.child('hostPort', `${protocol}/${hostIP}/${hostPort}`).unique(hostPorts);
  });
}

function checkMountOptions(mount: Field<VolumeMount>, container: Container): void {
  const { mountPropagation, recursiveReadOnly, readOnly } = mount.value;
  mount.at('subPath').is(innerPathProblems);
  mount.at('subPathExpr').is(innerPathProblems);
  mount.at('mountPropagation').oneOf('Bidirectional', 'HostToContainer', 'None');
  if (mountPropagation === 'Bidirectional' && !container.securityContext?.privileged) {
    mount
      .at('mountPropagation')
      .forbidden('Bidirectional mount propagation is available only to privileged containers');
  }
  const recursion = mount.at('recursiveReadOnly');
  recursion.oneOf('Disabled', 'IfPossible', 'Enabled');
  if (recursiveReadOnly !== 'Enabled' && recursiveReadOnly !== 'IfPossible') return;
  if (!readOnly || (mountPropagation ?? 'None') !== 'None') {
    recursion.forbidden('may only be specified when readOnly is true and mountPropagation is None');
  }
}

function checkMounts(container: Field<Container>, { volumes }: Surroundings): void {
  const { volumeMounts = [], volumeDevices = [] } = container.value;
  const deviceNames = new Set(volumeDevices.map(({ name }) => name));
  const devicePaths = new Set(volumeDevices.map(({ devicePath }) => devicePath));
  const paths = new Set<string>();
  const mounts = container.at('volumeMounts');
  mounts.each((mount) => {
    const { name, mountPath, subPath, subPathExpr } = mount.value;
    mount.at('name').required();
    if (!volumes.has(name)) mount.at('name').notFound();
    mount.at('mountPath').required();
    if (paths.has(mountPath)) mount.at('mountPath').invalid('must be unique');
    paths.add(mountPath);
    if (deviceNames.has(name)) mount.at('name').invalid('must not already exist in volumeDevices');
    if (devicePaths.has(mountPath)) mount.at('mountPath').invalid('must not already exist as a path in volumeDevices');
    if (subPath && subPathExpr) mount.at('subPathExpr').invalid('subPathExpr and subPath are mutually exclusive');
    checkMountOptions(mounts.holding(mount.value), container.value);
  });
  if (volumeDevices.length === 0) return;
  const names = new Set(volumeMounts.map(({ name }) => name));
  container.at('volumeDevices').each((device) => {
    const [name, path] = [device.at('name'), device.at('devicePath')];
    const volume = volumes.get(name.value);
    name.required();
    if (!volume) name.notFound();
    else if (!volume.persistentVolumeClaim && !volume.ephemeral) name.invalid('only a claim can be used in block mode');
    path.required().is(noBackstepProblems);
    if (names.has(name.value)) name.invalid('must be unique among volumeMounts and volumeDevices');
    if (paths.has(path.value)) path.invalid('must be unique among volumeMounts and volumeDevices');
    names.add(name.value);
    paths.add(path.value);
  });
}

function checkContainer(container: Field<Container>, around: Surroundings, hostPorts: Set<string>): void {
  container.at('name').required().is(dnsLabelProblems);
  container.at('name').unique(around.containerNames);
  container.at('image').required();
  container.at('imagePullPolicy').oneOf('Always', 'IfNotPresent', 'Never');
  container.at('terminationMessagePolicy').oneOf('File', 'FallbackToLogsOnError');
  checkEnvironment(container);
  checkPorts(container, hostPorts);
  checkMounts(container, around);
  checkContainerResources(container, around.pod, around.claimNames);
  checkContainerSecurity(container, around.pod);
}

function checkInitContainer(container: Field<Container>, graceSeconds: number): void {
  if (isSidecar(container.value)) return checkProbesAndHooks(container, graceSeconds);
  for (const key of ['lifecycle', ...PROBES] as const) {
    container.at(key).absent('may not be set for init containers without restartPolicy=Always');
  }
}

/** It is added to a running pod, whose ports and resources are settled, and it is never restarted. */
function checkEphemeralContainer(container: Field<EphemeralContainer>, targets: ReadonlySet<string>): void {
  const { targetContainerName: target, resources = {} } = container.value;
  if (target && !targets.has(target)) container.at('targetContainerName').notFound();
  const detail = 'cannot be set for an Ephemeral Container';
  for (const key of ['ports', 'resizePolicy', 'restartPolicy', 'lifecycle', ...PROBES] as const) {
    container.at(key).absent(detail);
  }
  if (Object.keys(resources).length > 0) container.at('resources').forbidden(detail);
  container.at('volumeMounts').each((mount) => {
    mount.at('subPath').absent(detail);
    mount.at('subPathExpr').absent(detail);
  });
}

export function checkContainers(spec: Field<PodSpec>, volumes: ReadonlyMap<string, Volume>): void {
  const pod = spec.value;
  const claimNames = new Set(pod.resourceClaims?.map(({ name }) => name));
  const around = { pod, volumes, claimNames, containerNames: new Set<string>() };
  const graceSeconds = pod.terminationGracePeriodSeconds ?? 0;
  const hostPorts = new Set<string>();
  spec
    .at('containers')
    .required()
    .each((container) => {
      checkContainer(container, around, hostPorts);
      checkProbesAndHooks(container, graceSeconds);
      container.at('restartPolicy').absent('may not be set for non-init containers');
      if (!pod.hostNetwork) return;
      container.at('ports').each((port) => {
        const detail = 'must match `containerPort` when `hostNetwork` is true';
        port.at('hostPort').must((hostPort) => hostPort === port.value.containerPort, detail);
      });
    });
  spec.at('initContainers').each((container) => {
    // They run one at a time, so two may use the same port of the host.
    checkContainer(container, around, new Set());
    checkInitContainer(container, graceSeconds);
  });
  const targets = new Set(around.containerNames);
  spec.at('ephemeralContainers').each((container) => {
    checkContainer(container, around, new Set());
    checkEphemeralContainer(container, targets);
  });
}

// From a container's spec to what the runtime needs in order to create it.
import { isAbsolute } from 'node:path';
import type { Pod, VolumeMount } from '#api/types';
import { runtime } from '#rpc/generated/cri';
import type { NodeContext } from '../context.ts';
import { allocatableOf } from '../node/capacity.ts';
import type { AnyContainer } from '../pods/members.ts';
import type { ReferencedObjects } from '../pods/referenced-objects.ts';
import { notesFor } from '../pods/run-notes.ts';
import { type ContainerConfig, type Image, LABELS, type Run } from '../runtime/runtime.ts';
import type { MountedVolume } from '../volumes/pod-volumes.ts';
import { type Environment, environmentOf, expand } from './environment.ts';
import { limitsOf } from './limits.ts';
import { hostsFileOf } from './names.ts';
import { podLabels } from './sandbox-config.ts';
import { securityOf } from './security.ts';

type Mount = runtime.v1.Mount.$Properties;

const { Propagation } = runtime.v1.Mount;
const PROPAGATIONS = {
  None: Propagation.PRIVATE,
  HostToContainer: Propagation.HOST_TO_CONTAINER,
  Bidirectional: Propagation.BIDIRECTIONAL,
};

export interface Launch {
  readonly pod: Pod;
  readonly container: AnyContainer;
  readonly previous: Run | undefined;
  readonly image: Image;
  readonly podIP: string;
  readonly volumes: ReadonlyMap<string, MountedVolume>;
  readonly objects: ReferencedObjects;
  /** The run whose processes an ephemeral container shares. */
  readonly targetId: string | undefined;
}

/** Relative to the pod's log directory. */
export const logFileOf = ({ name, attempt }: Pick<Run, 'name' | 'attempt'>): string => `${name}/${attempt}.log`;

export async function containerConfigOf(launch: Launch, context: NodeContext): Promise<ContainerConfig> {
  const { pod, container, previous, image, podIP, objects, targetId } = launch;
  const { node, machine } = context;
  const metadata = { name: container.name, attempt: previous ? previous.attempt + 1 : 0 };
  const securityContext = securityOf(pod, container, { image, rootDir: node.rootDir, targetId });
  const environment = await environmentOf(pod, container, {
    objects,
    services: context.services(),
    addresses: { podIP, hostIP: node.ip },
    allocatable: allocatableOf(context),
  });
  const [volumeMounts, ownMounts] = await Promise.all([
    Promise.all(
      (container.volumeMounts ?? []).map((mount, index) => mountOf(launch, mount, index, environment, context)),
    ),
    kubeletMounts(launch, metadata.attempt, context),
  ]);
  const isFree = (mount: Mount): boolean =>
    !volumeMounts.some(({ containerPath }) => containerPath === mount.containerPath);
  return {
    metadata,
    image: { image: image.id },
    command: container.command?.map((word) => expand(word, environment)),
    args: container.args?.map((word) => expand(word, environment)),
    workingDir: container.workingDir,
    envs: [...environment].map(([key, value]) => ({ key, value })),
    mounts: [...volumeMounts, ...ownMounts.filter(isFree)],
    labels: { ...podLabels(pod), [LABELS.container]: container.name },
    annotations: notesFor(container, previous),
    logPath: logFileOf(metadata),
    stdin: container.stdin,
    stdinOnce: container.stdinOnce,
    tty: container.tty,
    linux: { resources: limitsOf(pod, container, node.budget, machine.facts.hasCgroupV2), securityContext },
  };
}

async function mountOf(
  { pod, container, volumes }: Launch,
  { name, mountPath, readOnly, subPath, subPathExpr, mountPropagation = 'None' }: VolumeMount,
  index: number,
  environment: Environment,
  { machine }: NodeContext,
): Promise<Mount> {
  const volume = volumes.get(name);
  if (volume === undefined) throw new Error(`cannot find volume "${name}" to mount into container "${container.name}"`);
  const part = subPathExpr ? expandSubPath(subPathExpr, environment) : subPath;
  return {
    containerPath: isAbsolute(mountPath) ? mountPath : `/${mountPath}`,
    hostPath: part ? await machine.disk.bindSubPath(pod, volume.path, part, `${container.name}.${index}`) : volume.path,
    readonly: readOnly === true || volume.readOnly,
    propagation: PROPAGATIONS[mountPropagation],
  };
}

/** A variable without a value would give every pod the same folder. */
function expandSubPath(expression: string, environment: Environment): string {
  for (const [, name] of expression.matchAll(/\$\$|\$\(([^)]*)\)/g)) {
    if (name !== undefined && !environment.get(name)) throw new Error(`missing value for ${name} in subPathExpr`);
  }
  const subPath = expand(expression, environment);
  if (isAbsolute(subPath)) throw new Error(`subPathExpr gives "${subPath}", which must not be an absolute path`);
  return subPath;
}

async function kubeletMounts(
  { pod, container, podIP }: Launch,
  attempt: number,
  context: NodeContext,
): Promise<Mount[]> {
  const { disk, facts } = context.machine;
  const [hostsFile, messageFile] = await Promise.all([
    disk.writeHostsFile(pod, hostsFileOf(pod, podIP, context.node, facts.hostsFile)),
    disk.prepareRun(pod.metadata.uid, container.name, attempt),
  ]);
  return [
    { containerPath: '/etc/hosts', hostPath: hostsFile, readonly: container.securityContext?.readOnlyRootFilesystem },
    { containerPath: container.terminationMessagePath ?? '/dev/termination-log', hostPath: messageFile },
  ];
}

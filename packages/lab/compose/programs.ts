import { catalog, CONTROL_PLANE_PROGRAMS, NODE_PROGRAMS } from '../programs/catalog.ts';
import type { Program } from '../programs/program.ts';

/** The image is built with apt alone, so its kubectl is Debian's, which is older than the cluster. */
const debianKubectl: Program = {
  name: 'debian-kubectl',
  commands: ['kubectl'],
  // Not from PATH, where kubectl is often a script that needs the rest of its machine.
  folders: ['/usr/local/lib/kubectl'],
  source: { kind: 'apt', package: 'kubectl', fromTrixie: true },
};

/** Every program in the image. */
export const IMAGE_PROGRAMS: readonly Program[] = [
  ...[...CONTROL_PLANE_PROGRAMS, ...NODE_PROGRAMS].map((name) => catalog[name]),
  catalog.busybox,
  catalog.catatonit,
  debianKubectl,
];

import { PAUSE_IMAGE } from '../../images/builtin.ts';
import type { Recipe } from '../recipe.ts';

export const CONTAINERD_SOCKET = '/run/containerd/containerd.sock';
/** In the host's folder. */
export const CNI_CONFIG_FOLDER = 'cni';

const UNUSED_PLUGINS = [
  ...['aufs', 'btrfs', 'devmapper', 'zfs'].map((name) => `io.containerd.snapshotter.v1.${name}`),
  // It would make /opt/containerd on the user's machine.
  'io.containerd.internal.v1.opt',
];

/** A JSON string or list is a TOML one too. */
const toml = (value: string | string[]): string => JSON.stringify(value);

/** Version 2 of the configuration is the one that containerd 1.6 to 2.x all read. */
export const containerd: Recipe = ({ site, files }) => ({
  config: files.text(
    'containerd.toml',
    `version = 2
root = ${toml(files.path('containerd'))}
disabled_plugins = ${toml(UNUSED_PLUGINS)}

[grpc]
address = ${toml(CONTAINERD_SOCKET)}

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = ${toml(PAUSE_IMAGE)}
# A host is a guest on the machine: it may lack these powers, and must not load profiles into a shared kernel.
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = ${toml(site.cniFolder)}
conf_dir = ${toml(files.path(CNI_CONFIG_FOLDER))}

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = ${toml(files.path('registries'))}
`,
  ),
});

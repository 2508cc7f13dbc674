export interface Distribution {
  readonly family: 'debian' | 'ubuntu';
  readonly codename: string;
}

/** Reads the text of /etc/os-release. Derivatives count as their parent. */
export function parseDistribution(osRelease: string): Distribution {
  const field = (name: string): string | undefined => new RegExp(`^${name}="?([\\w-]+)`, 'm').exec(osRelease)?.[1];
  const ubuntu = field('UBUNTU_CODENAME');
  if (ubuntu) return { family: 'ubuntu', codename: ubuntu };
  return { family: 'debian', codename: field('DEBIAN_CODENAME') ?? field('VERSION_CODENAME') ?? 'stable' };
}

/** The `--format` of `apt-get indextargets` that `sourceLines` reads. */
export const TARGET_FORMAT = '$(REPO_URI) $(RELEASE) $(COMPONENT)';

/**
 * A sources.list for the distribution's own archive, on the mirrors that the machine is set to use.
 * With `suite`, for that release instead of the machine's.
 */
export function sourceLines(targets: string, { family, codename }: Distribution, suite?: string): string[] {
  const ownRelease = new RegExp(`^(${codename}|(old)*stable)(-updates|-security)?$`);
  const archives = targets
    .split('\n')
    .map((line) => line.split(' '))
    .filter(([, release = '', component]) => component === 'main' && ownRelease.test(release))
    .filter(([, release = '']) => suite === undefined || !release.includes('-'));
  // The keyring also shuts out other publishers' repositories that use the same release name.
  const signedBy = `[signed-by=/usr/share/keyrings/${family}-archive-keyring.gpg]`;
  const components = family === 'ubuntu' ? 'main universe' : 'main';
  return [
    ...new Set(archives.map(([mirror, release]) => `deb ${signedBy} ${mirror} ${suite ?? release} ${components}`)),
  ];
}

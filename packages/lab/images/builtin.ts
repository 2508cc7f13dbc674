import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheDir, makeOnce } from '../programs/cache.ts';
import { capture } from '../programs/capture.ts';
import { ensurePrograms } from '../programs/ensure.ts';
import type { Progress } from '../programs/program.ts';
import { type Entry, file, type Image, imageArchive } from './archive.ts';

/** Holds a pod's namespaces open. */
export const PAUSE_IMAGE = 'pinnace.local/pause:1';
/** BusyBox with every applet. Its default command answers HTTP on `$PORT`, or 8080, with the pod's name. */
export const HELLO_IMAGE = 'pinnace.local/hello:1';

/** Process 1 ignores every signal that it has no handler for, so the shell stays to handle SIGTERM. */
const HELLO_SCRIPT = `#!/bin/sh
trap 'exit 0' TERM INT
mkdir -p /tmp/www
hostname >/tmp/www/index.html
echo "$(hostname) listens on port \${PORT:=8080}"
httpd -f -p "$PORT" -h /tmp/www &
wait $!
`;

const directory = (name: string, mode: number = 0o755): Entry => ({ type: 'directory', name, mode });

const pauseImage = (catatonit: Buffer): Image => ({
  name: PAUSE_IMAGE,
  entries: [file('pause', catatonit, 0o755)],
  config: { Entrypoint: ['/pause', '-P'] },
});

const helloImage = (busybox: Buffer, applets: string[]): Image => ({
  name: HELLO_IMAGE,
  entries: [
    ...['bin', 'etc', 'root', 'var'].map((name) => directory(name)),
    directory('tmp', 0o1777),
    file('bin/busybox', busybox, 0o755),
    ...applets.map((applet): Entry => ({ type: 'symlink', name: `bin/${applet}`, linkname: 'busybox' })),
    file('bin/hello', HELLO_SCRIPT, 0o755),
    file('etc/passwd', 'root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n'),
    file('etc/group', 'root:x:0:\nnobody:x:65534:\n'),
  ],
  config: { Cmd: ['/bin/hello'], Env: ['PATH=/bin'] },
});

/** Writes the image's archive into the cache, under a name that changes with its content. */
export async function cacheImage(image: Image, env: NodeJS.ProcessEnv = process.env): Promise<string> {
  const archive = await imageArchive(image, process.arch === 'x64' ? 'amd64' : process.arch);
  const name = `${image.name.replaceAll(/\W/g, '-')}-${createHash('sha256').update(archive).digest('hex').slice(0, 16)}`;
  return makeOnce(join(cacheDir(env), 'images', `${name}.tar`), (draft) => writeFile(draft, archive));
}

/** The archives of the images that every node starts with. They are made here, so a lab needs no registry. */
export async function ensureImages(progress: Progress, env: NodeJS.ProcessEnv = process.env): Promise<string[]> {
  const programs = await ensurePrograms(['busybox', 'catatonit'], progress, env);
  const [busybox, catatonit] = [programs.path('busybox'), programs.path('catatonit')];
  const applets = (await capture(busybox, ['--list'], { env }))
    .split('\n')
    .filter((name) => name && name !== 'busybox');
  const images = [pauseImage(await readFile(catatonit)), helloImage(await readFile(busybox), applets)];
  return Promise.all(images.map((image) => cacheImage(image, env)));
}

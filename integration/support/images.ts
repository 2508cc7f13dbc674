import { readFileSync } from 'node:fs';
import { file, imageArchive } from '#lab/images/archive';
import { ensurePrograms } from '#lab/programs/ensure';
import { until } from './until.ts';

/** No node has it until it is loaded. It prints "loaded". */
const LOADED_IMAGE = 'example.test/loaded:1';

export async function loadedImageArchive(): Promise<Buffer> {
  const busybox = readFileSync((await ensurePrograms(['busybox'], console.error)).path('busybox'));
  const config = { Cmd: ['/busybox', 'echo', 'loaded'] };
  const image = { name: LOADED_IMAGE, entries: [file('busybox', busybox, 0o755)], config };
  return imageArchive(image, process.arch === 'x64' ? 'amd64' : process.arch);
}

/** Resolves once that image has run on the node. */
export async function runLoadedImage(kubectl: (...args: string[]) => Promise<string>, nodeName: string): Promise<void> {
  const pod = `loaded-on-${nodeName}`;
  const overrides = `--overrides=${JSON.stringify({ spec: { nodeName } })}`;
  await kubectl('run', pod, `--image=${LOADED_IMAGE}`, '--restart=Never', overrides);
  await until(`the image to run on ${nodeName}`, async () => (await kubectl('logs', pod)) === 'loaded\n');
  await kubectl('delete', 'pod', pod);
}

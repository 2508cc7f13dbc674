/*
 * ROOT/pods/UID/volumes/NAME              emptyDir volumes
 * ROOT/pods/UID/subpaths/CONTAINER.INDEX  bind mounts
 * ROOT/pods/UID/logs/CONTAINER/N.log      one log for each run
 * ROOT/pods/UID/messages/CONTAINER.N      termination messages
 * ROOT/memory/UID/NAME                    volumes of files, on one tmpfs so that no Secret reaches a disk
 */
import { appendFile, chmod, mkdir, open, realpath, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Pod } from '#api/types';
import { logFileOf } from '../containers/container-config.ts';
import { readLog } from '../logs/reader.ts';
import type { Run } from '../runtime/runtime.ts';
import type { VolumeContent } from '../volumes/content.ts';
import { writeFilesAtomically } from './atomic-files.ts';
import { namesIn, unlessMissing } from './files.ts';
import { diskUsage, prepareHostPath, shareWithGroup } from './host-paths.ts';
import type { PodDisk } from './machine.ts';
import { bindWithin, mountMemory, unmountUnder } from './mounts.ts';

const MAX_MESSAGE_BYTES = 4096;
const LAST_LOG_LINES = 80;
const MAX_LAST_LOG_BYTES = 2048;

const removeAll = (path: string): Promise<void> => rm(path, { recursive: true, force: true });

async function readEnd(path: string, maxBytes: number): Promise<string> {
  const file = await unlessMissing(open(path));
  if (file === undefined) return '';
  try {
    const position = Math.max(0, (await file.stat()).size - maxBytes);
    const { buffer: bytes, bytesRead } = await file.read({ buffer: Buffer.alloc(maxBytes), position });
    return bytes.toString('utf8', 0, bytesRead);
  } finally {
    await file.close();
  }
}

export class LinuxDisk implements PodDisk {
  readonly #root: string;

  static async open(rootDir: string): Promise<LinuxDisk> {
    await mkdir(join(rootDir, 'pods'), { recursive: true, mode: 0o700 });
    // The mount table knows a folder only by its real path.
    const root = await realpath(rootDir);
    await mountMemory(join(root, 'memory'), 'mode=700');
    return new LinuxDisk(root);
  }

  private constructor(root: string) {
    this.#root = root;
  }

  #path(podUid: string, ...steps: string[]): string {
    return join(this.#root, 'pods', podUid, ...steps);
  }

  async mountVolume({ metadata: { uid }, spec }: Pod, name: string, content: VolumeContent): Promise<string> {
    const group = spec.securityContext?.fsGroup;
    if (content.type === 'host') {
      // A claim's new folder is for whichever user its pods run as.
      await prepareHostPath(content.source, content.isClaimed ? 0o777 : 0o755);
      if (content.isClaimed && !content.readOnly && group !== undefined)
        await shareWithGroup(content.source.path, group);
      return content.source.path;
    }
    if (content.type === 'files') {
      const folder = join(this.#root, 'memory', uid, name);
      await writeFilesAtomically(folder, content.files, group);
      for (const point of content.mountPoints.map((path) => join(folder, path))) {
        if (!(await unlessMissing(stat(point)))) await mkdir(point, { recursive: true });
      }
      return folder;
    }
    const folder = this.#path(uid, 'volumes', name);
    // Zero is no limit.
    if (content.inMemory) await mountMemory(folder, `mode=777,size=${content.sizeLimitBytes}`);
    else if (await mkdir(folder, { recursive: true })) await chmod(folder, 0o777);
    if (group !== undefined) await shareWithGroup(folder, group);
    return folder;
  }

  async bindSubPath({ metadata }: Pod, volumePath: string, subPath: string, mountName: string): Promise<string> {
    const target = this.#path(metadata.uid, 'subpaths', mountName);
    await bindWithin(volumePath, subPath, target);
    return target;
  }

  /** In place and without truncating first, because the pod's other containers have this very file mounted. */
  async writeHostsFile({ metadata }: Pod, text: string): Promise<string> {
    const path = this.#path(metadata.uid, 'hosts');
    await mkdir(this.#path(metadata.uid), { recursive: true });
    await appendFile(path, '');
    const file = await open(path, 'r+');
    try {
      await file.truncate((await file.write(text, 0)).bytesWritten);
    } finally {
      await file.close();
    }
    return path;
  }

  logDirectory(podUid: string): string {
    return this.#path(podUid, 'logs');
  }

  #messageFile(podUid: string, { name, attempt }: Pick<Run, 'name' | 'attempt'>): string {
    return this.#path(podUid, 'messages', `${name}.${attempt}`);
  }

  async prepareRun(podUid: string, name: string, attempt: number): Promise<string> {
    const folders = [this.#path(podUid, 'logs', name), this.#path(podUid, 'messages')];
    await Promise.all(folders.map((folder) => mkdir(folder, { recursive: true })));
    const file = this.#messageFile(podUid, { name, attempt });
    await appendFile(file, '');
    // The container may run as anybody.
    await chmod(file, 0o666);
    return file;
  }

  async terminationMessage(podUid: string, run: Run, orLastLogLines: boolean): Promise<string> {
    const message = await readEnd(this.#messageFile(podUid, run), MAX_MESSAGE_BYTES);
    if (message !== '' || !orLastLogLines) return message;
    const lines = await buffer(readLog(this.#path(podUid, 'logs', logFileOf(run)), { tailLines: LAST_LOG_LINES }));
    return lines.subarray(-MAX_LAST_LOG_BYTES).toString();
  }

  async removeRun(podUid: string, run: Run): Promise<void> {
    const folder = this.#path(podUid, 'logs', run.name);
    const logs = (await namesIn(folder)).filter((name) => name.startsWith(`${run.attempt}.log`));
    await Promise.all([this.#messageFile(podUid, run), ...logs.map((name) => join(folder, name))].map(removeAll));
  }

  /** Unmounting comes first: removing through a bind mount would empty a persistent volume. */
  async unmountVolumes(podUid: string): Promise<void> {
    await unmountUnder(this.#path(podUid));
    await Promise.all([this.#path(podUid, 'volumes'), join(this.#root, 'memory', podUid)].map(removeAll));
  }

  async removePod(podUid: string): Promise<void> {
    await this.unmountVolumes(podUid);
    await removeAll(this.#path(podUid));
  }

  async listPodUids(): Promise<string[]> {
    return (await Promise.all(['pods', 'memory'].map((folder) => namesIn(join(this.#root, folder))))).flat();
  }

  async usage(podUid: string): ReturnType<PodDisk['usage']> {
    const volumeBytes = new Map<string, number>();
    for (const name of await namesIn(this.#path(podUid, 'volumes'))) {
      volumeBytes.set(name, await diskUsage(this.#path(podUid, 'volumes', name)));
    }
    return { volumeBytes, logBytes: await diskUsage(this.logDirectory(podUid)) };
  }
}

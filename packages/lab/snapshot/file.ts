// A snapshot is gzipped lines of JSON: a header, and then one line for each key of etcd.
import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { messageOf, UserError } from '#process/errors';
import type { ClusterSpec } from '../cluster/spec.ts';

const FORMAT_VERSION = 1;

export interface SnapshotHeader {
  readonly spec: ClusterSpec;
  /** The keyring's files by name. Secrets cannot be read without them, nor tokens and certificates checked. */
  readonly keys: Readonly<Record<string, string>>;
}

/** Both in base64, as etcd's JSON gateway has them. */
export interface EtcdPair {
  readonly key: string;
  readonly value: string;
}

/** Gives the number of pairs. The file appears whole or not at all, and only its owner can read it. */
export async function writeSnapshot(
  file: string,
  header: SnapshotHeader,
  pairs: AsyncIterable<EtcdPair>,
): Promise<number> {
  let count = 0;
  async function* lines(): AsyncGenerator<string> {
    yield `${JSON.stringify({ pinnaceSnapshot: FORMAT_VERSION, ...header })}\n`;
    for await (const { key, value } of pairs) {
      count++;
      yield `${JSON.stringify({ key, value })}\n`;
    }
  }
  const draft = `${file}.partial`;
  try {
    await rm(draft, { force: true });
    await pipeline(lines, createGzip(), createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true }));
    await rename(draft, file);
    return count;
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw new UserError(`cannot save ${file}: ${messageOf(error)}`);
  }
}

/** gzip's checksum comes last, so a file is known to be sound only once it has been read to the end. */
async function* readLines(file: string): AsyncGenerator<unknown> {
  const source = createReadStream(file);
  const input = source.pipe(createGunzip());
  source.once('error', (error) => input.destroy(error));
  try {
    for await (const line of createInterface({ input })) yield JSON.parse(line);
  } catch (error) {
    throw new UserError(`${file} is not a whole snapshot: ${messageOf(error)}`);
  } finally {
    source.destroy();
  }
}

/** Reads the whole file, so that a damaged one is refused before anything is given up for it. */
export async function checkSnapshot(file: string): Promise<SnapshotHeader> {
  let header: (SnapshotHeader & { pinnaceSnapshot?: number }) | null | undefined;
  for await (const line of readLines(file)) header ??= line as typeof header;
  if (header?.pinnaceSnapshot === undefined) throw new UserError(`${file} is not a Pinnace snapshot`);
  if (header.pinnaceSnapshot === FORMAT_VERSION) return header;
  throw new UserError(`${file} has format ${header.pinnaceSnapshot}, and this Pinnace reads format ${FORMAT_VERSION}`);
}

export async function* readPairs(file: string): AsyncGenerator<EtcdPair> {
  let isHeader = true;
  for await (const line of readLines(file)) {
    if (!isHeader) yield line as EtcdPair;
    isHeader = false;
  }
}

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync, renameSync, rmdirSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';
import type { ClusterSpec } from './spec.ts';

/** Raised whenever a folder written by this version could mislead an older one. */
export const FORMAT_VERSION = 1;

const RECORD_FILE = 'cluster.json';
/** All that the lab puts in the folder. The record comes last, so a `destroy` that is cut short can be run again. */
const OWN_ENTRIES = ['hosts', 'images', 'volumes', 'reports', 'pki', 'kubeconfig', 'supervisor', RECORD_FILE];

/** The content of `cluster.json`. */
export interface ClusterRecord {
  readonly spec: ClusterSpec;
  /** The subnet or block of ports that the last run had. The next run tries it first. */
  readonly lastRange?: number;
  /** Likewise the port that `--port 0` gave, so that copies of the kubeconfig keep working. */
  readonly lastPort?: number;
  /** The cgroups that the last run made, so that they can be found after its supervisor was killed. */
  readonly cgroups?: readonly string[];
}

/** The folder that `--dir` names. The user may keep files of their own in it, and those are never touched. */
export class ClusterFolder {
  readonly path: string;
  readonly kubeconfig: string;
  readonly pki: string;
  readonly hosts: string;
  readonly images: string;
  readonly volumes: string;
  readonly reports: string;
  readonly supervisor: string;
  /** A snapshot that the next start is to restore. */
  readonly pendingSnapshot: string;

  constructor(path: string) {
    this.path = resolve(path);
    this.kubeconfig = join(this.path, 'kubeconfig');
    this.pki = join(this.path, 'pki');
    this.hosts = join(this.path, 'hosts');
    this.images = join(this.path, 'images');
    this.volumes = join(this.path, 'volumes');
    this.reports = join(this.path, 'reports');
    this.supervisor = join(this.path, 'supervisor');
    this.pendingSnapshot = join(this.supervisor, 'restore.snapshot');
  }

  /** Tells this lab's links, rules and cgroups from those of others. It is short, as a link's name must be. */
  get id(): string {
    return createHash('sha256').update(realpathSync(this.path)).digest('hex').slice(0, 7);
  }

  host(name: string): string {
    return join(this.hosts, name);
  }

  read(): ClusterRecord | undefined {
    const file = join(this.path, RECORD_FILE);
    if (!existsSync(file)) return undefined;
    const text = readTextFile(file);
    let stored: (Partial<ClusterRecord> & { format?: unknown }) | null;
    try {
      stored = JSON.parse(text) as typeof stored;
    } catch (error) {
      throw new UserError(`${file} is damaged (${messageOf(error)}). Mend it, or delete the folder`);
    }
    if (typeof stored?.format !== 'number' || !stored.spec) {
      throw new UserError(`${file} does not describe a Pinnace cluster. Use another --dir`);
    }
    if (stored.format !== FORMAT_VERSION) {
      throw new UserError(
        `${this.path} has format ${stored.format}, and this Pinnace reads format ${FORMAT_VERSION}. Use the version that made it`,
      );
    }
    return { ...stored, spec: stored.spec };
  }

  require(): ClusterRecord {
    const record = this.read();
    if (!record) throw new UserError(`there is no cluster in ${this.path}. Run \`pinnace up\`, or name one with --dir`);
    return record;
  }

  create(spec: ClusterSpec): void {
    const taken = OWN_ENTRIES.find((entry) => existsSync(join(this.path, entry)));
    if (taken) {
      throw new UserError(
        `${this.path} holds no cluster, yet has a "${taken}" that one would overwrite. Use another --dir`,
      );
    }
    try {
      mkdirSync(this.supervisor, { recursive: true, mode: 0o700 });
    } catch (error) {
      throw new UserError(`cannot make the cluster's folder: ${messageOf(error)}. Use another --dir`);
    }
    this.#write({ spec });
  }

  update(change: Partial<ClusterRecord>): void {
    this.#write({ ...this.require(), ...change });
  }

  async remove(): Promise<void> {
    for (const entry of OWN_ENTRIES) await rm(join(this.path, entry), { recursive: true, force: true });
    try {
      rmdirSync(this.path);
    } catch {
      // The folder has the user's files, is a mount point or a link, or lies in one that the user cannot write.
    }
  }

  #write(record: ClusterRecord): void {
    const draft = join(this.supervisor, RECORD_FILE);
    writeFileSync(draft, `${JSON.stringify({ format: FORMAT_VERSION, ...record }, undefined, 2)}\n`, { flush: true });
    renameSync(draft, join(this.path, RECORD_FILE));
  }
}

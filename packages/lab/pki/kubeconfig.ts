import { existsSync, renameSync } from 'node:fs';
import { isMap, isSeq, parse, parseDocument } from 'yaml';
import { readTextFile, replaceFile } from '#process/files';
import type { Identity, KeyPair } from './certificates.ts';

export const ADMIN: Identity = { user: 'pinnace-admin', groups: ['system:masters'], usages: ['client'] };

export const LAB_CONTEXT = 'pinnace';

export interface KubeconfigParts extends KeyPair {
  readonly server: string;
  readonly authority: string;
  readonly user: string;
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

/** In the layout that kubectl writes, which users' scripts pick apart line by line. */
export function renderKubeconfig({ server, authority, user, certificate, key }: KubeconfigParts): string {
  return `apiVersion: v1
kind: Config
current-context: ${LAB_CONTEXT}
contexts:
- name: ${LAB_CONTEXT}
  context:
    cluster: pinnace
    user: ${user}
clusters:
- name: pinnace
  cluster:
    server: ${server}
    certificate-authority-data: ${base64(authority)}
users:
- name: ${user}
  user:
    client-certificate-data: ${base64(certificate)}
    client-key-data: ${base64(key)}
`;
}

type Section = 'clusters' | 'users' | 'contexts';
const SECTIONS: readonly Section[] = ['clusters', 'users', 'contexts'];

/**
 * Puts the lab's own entries into a kubeconfig that the user may have edited, and keeps the rest, such as other users and
 * the namespace. An entry that is there already is replaced only in the `stale` sections. What is no kubeconfig gives undefined.
 */
export function updateKubeconfig(
  edited: string,
  parts: KubeconfigParts,
  stale: readonly Section[],
): string | undefined {
  const document = parseDocument(edited);
  if (document.errors.length > 0 || document.get('kind') !== 'Config') return undefined;

  const own = parse(renderKubeconfig(parts)) as Record<Section, [{ name: string }]> & { 'current-context': string };
  for (const section of SECTIONS) {
    const [entry] = own[section];
    const list = document.get(section);
    if (!isSeq(list)) {
      document.set(section, [entry]);
      continue;
    }
    const index = list.items.findIndex((item) => isMap(item) && item.get('name') === entry.name);
    if (index < 0) list.add(entry);
    else if (stale.includes(section)) list.items[index] = entry;
  }
  if (!document.get('current-context')) document.set('current-context', own['current-context']);
  return document.toString({ indentSeq: false, lineWidth: 0 });
}

/** A file that an edit has broken is moved to `asidePath`, so that what else it held is not lost. */
export function writeUserKubeconfig(
  path: string,
  asidePath: string,
  parts: KubeconfigParts,
  stale: readonly Section[],
): void {
  if (!existsSync(path)) return replaceFile(path, renderKubeconfig(parts));
  const updated = updateKubeconfig(readTextFile(path), parts, stale);
  if (updated === undefined) renameSync(path, asidePath);
  replaceFile(path, updated ?? renderKubeconfig(parts));
}

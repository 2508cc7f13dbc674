import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { replaceFile } from '#process/files';
import type { PlannedFile } from '../plan/files.ts';
import { issue } from './certificates.ts';
import type { Keyring } from './keyring.ts';
import { renderKubeconfig } from './kubeconfig.ts';

/** The text of each file that `file` stands for, by path. */
function render(
  file: PlannedFile,
  keyring: Keyring | undefined,
  nowMs: number,
  lifeMs: number | undefined,
): Record<string, string> {
  if (file.kind === 'text') return { [file.path]: file.text };
  if (!keyring) return {};
  const { authorities, secrets } = keyring;
  switch (file.kind) {
    case 'secret':
      return { [file.path]: secrets[file.name] };
    case 'authority':
      return { [file.path]: authorities[file.authority].certificate };
    case 'key-pair': {
      const { certificate, key } = issue(authorities[file.authority], file.identity, nowMs, lifeMs);
      return { [`${file.path}.crt`]: certificate, [`${file.path}.key`]: key };
    }
    case 'kubeconfig': {
      const { path, server, identity } = file;
      const pair = issue(authorities.cluster, identity, nowMs, lifeMs);
      const authority = authorities.cluster.certificate;
      return { [path]: renderKubeconfig({ server, authority, user: identity.user, ...pair }) };
    }
  }
}

/** Gives a host the keys and configuration that its own processes need, and no others. */
export function writeHostFiles(
  files: readonly PlannedFile[],
  keyring: Keyring | undefined,
  folder: string,
  nowMs: number,
  lifeMs?: number,
): void {
  for (const file of files) {
    mkdirSync(dirname(join(folder, file.path)), { recursive: true, mode: 0o700 });
    for (const [path, text] of Object.entries(render(file, keyring, nowMs, lifeMs))) {
      replaceFile(join(folder, path), text);
    }
  }
}

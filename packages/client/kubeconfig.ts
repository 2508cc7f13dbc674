import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';

/** The current context of a kubeconfig. Certificates and keys are PEM. */
export interface Kubeconfig {
  readonly server: string;
  readonly ca?: Buffer;
  readonly cert?: Buffer;
  readonly key?: Buffer;
  readonly token?: string;
}

type Settings = Record<string, string | undefined>;
type Section = 'cluster' | 'user' | 'context';
type Document = { 'current-context'?: string } & {
  [S in Section as `${S}s`]?: ({ name?: string } & Partial<Record<Section, Settings>>)[];
};

function currentContext(document: Document, folder: string): Kubeconfig {
  const entry = (section: Section, name: string | undefined): Settings | undefined =>
    document[`${section}s`]?.find((candidate) => !name || candidate.name === name)?.[section];
  const context = entry('context', document['current-context']);
  const cluster = entry('cluster', context?.['cluster']);
  const user = entry('user', context?.['user']) ?? {};
  if (!cluster?.['server']) throw new Error('its current context names no server');

  const pem = (settings: Settings, field: string): Buffer | undefined => {
    const [data, file] = [settings[`${field}-data`], settings[field]];
    if (data) return Buffer.from(data, 'base64');
    return file ? Buffer.from(readTextFile(resolve(folder, file))) : undefined;
  };
  return {
    server: cluster['server'],
    ca: pem(cluster, 'certificate-authority'),
    cert: pem(user, 'client-certificate'),
    key: pem(user, 'client-key'),
    token: user['token'],
  };
}

export function readKubeconfig(path: string): Kubeconfig {
  const text = readTextFile(path);
  try {
    return currentContext((parse(text) ?? {}) as Document, dirname(path));
  } catch (error) {
    throw new UserError(`${path} is not a usable kubeconfig: ${messageOf(error)}`);
  }
}

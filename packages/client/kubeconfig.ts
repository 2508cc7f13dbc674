import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';

/** One context of a kubeconfig. Certificates and keys are PEM. */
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

function contextIn(document: Document, folder: string, contextName: string | undefined): Kubeconfig {
  const entry = (section: Section, name: string | undefined): Settings | undefined =>
    document[`${section}s`]?.find((candidate) => !name || candidate.name === name)?.[section];
  const context = entry('context', contextName ?? document['current-context']);
  const cluster = entry('cluster', context?.['cluster']);
  const user = entry('user', context?.['user']) ?? {};
  if (!cluster?.['server'])
    throw new Error(`its ${contextName ? `context ${contextName}` : 'current context'} names no server`);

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

/** The current context, unless another is named. */
export function readKubeconfig(path: string, contextName?: string): Kubeconfig {
  const text = readTextFile(path);
  try {
    return contextIn((parse(text) ?? {}) as Document, dirname(path), contextName);
  } catch (error) {
    throw new UserError(`${path} is not a usable kubeconfig: ${messageOf(error)}`);
  }
}

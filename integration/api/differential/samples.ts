import { readdirSync, readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { apiVersionOf, type Kind, type KubeObject } from '#api/kind';
import * as kinds from '#api/kinds';

export interface Sample {
  /** Such as `Pod/plain`. */
  readonly title: string;
  readonly kind: Kind;
  /** Without its status. */
  readonly object: KubeObject;
  readonly status: object | undefined;
  readonly collection: string;
  readonly path: string;
}

export function collectionOf(kind: Kind, namespace = 'default'): string {
  const scope = kind.namespaced ? `/namespaces/${namespace}` : '';
  return `/${kind.group ? 'apis' : 'api'}/${apiVersionOf(kind)}${scope}/${kind.resource}`;
}

function toSample({ status, ...object }: KubeObject & { status?: object }): Sample {
  const { name, namespace } = object.metadata;
  const kind = Object.values<Kind>(kinds).find(
    (each) => each.kind === object.kind && apiVersionOf(each) === object.apiVersion,
  );
  if (!kind) throw new Error(`no kind is ${object.apiVersion} ${object.kind}`);
  const collection = collectionOf(kind, namespace);
  return { title: `${object.kind}/${name}`, kind, object, status, collection, path: `${collection}/${name}` };
}

const folder = new URL('samples/', import.meta.url);

/** Valid objects that set as many fields as they can. */
export const samples: Sample[] = readdirSync(folder)
  .flatMap((file) => parseAllDocuments(readFileSync(new URL(file, folder), 'utf8')))
  .map((document) => toSample(document.toJS() as KubeObject));

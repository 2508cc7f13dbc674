import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { table } from '#api/schema/table';

const MODELS = 'node_modules/@kubernetes/client-node/dist/gen/models';
const COMMENT_AND_NAME = /\/\*\*\n\s*\* (.*)\n\s*\*\/\n\s*(?:export declare class|'(.+?)')/g;

const capitalized = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);
/** The library renames fields that JavaScript would not like: `_default`, `x_kubernetes_list_type`. */
const letters = (name: string): string => name.replace(/[-_$]/g, '');

/**
 * Writes the texts that `kubectl explain` shows, by `Type` and `Type.field`. They are the comments in the Kubernetes
 * client library, and have a file of their own so that an apiserver loads them only when somebody asks for OpenAPI.
 */
export function writeDescriptions(path: string): void {
  const descriptions: Record<string, string> = {};
  for (const [type, { id, fields }] of Object.entries(table.types)) {
    const [group = '', version = '', name = ''] = id.split('.').slice(-3).map(capitalized);
    const model = [group + version + name, version + name].map((each) => `${MODELS}/${each}.d.ts`).find(existsSync);
    if (model === undefined) continue;
    for (const [, text = '', property] of readFileSync(model, 'utf8').matchAll(COMMENT_AND_NAME)) {
      const field = Object.keys(fields).find((each) => letters(each) === letters(property ?? ''));
      descriptions[property === undefined ? type : `${type}.${field}`] = text.replace(/\\(.)/g, '$1');
    }
  }
  writeFileSync(path, JSON.stringify(descriptions));
}

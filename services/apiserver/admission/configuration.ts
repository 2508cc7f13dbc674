import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { isObject, type JsonObject } from '#api/json-value';
import { messageOf, UserError } from '#process/errors';
import { readTextFile } from '#process/files';
import { flag, type FlagValues } from '#process/flags';

export const configurationFlags = {
  'admission-control-config-file': flag.optional(
    'An AdmissionConfiguration, for EventRateLimit and ImagePolicyWebhook',
  ),
};

export type ConfigurationFlags = FlagValues<typeof configurationFlags>;

export interface PluginConfiguration {
  readonly settings: JsonObject;
  /** Where they were read. Paths in them are relative to it. */
  readonly file: string;
}

function readYaml(file: string): JsonObject {
  const text = readTextFile(file);
  try {
    const document: unknown = parse(text);
    if (isObject(document)) return document;
    throw new Error('expected a mapping');
  } catch (error) {
    throw new UserError(`${file}: ${messageOf(error)}`);
  }
}

/** A plugin's settings are in the file's list of `plugins`, or in a file named there. Without that list they are the file. */
export function readPluginConfiguration(
  { 'admission-control-config-file': file }: ConfigurationFlags,
  plugin: string,
): PluginConfiguration {
  if (!file) throw new UserError(`the admission plugin ${plugin} needs --admission-control-config-file`);
  const document = readYaml(file);
  if (!Array.isArray(document['plugins'])) return { settings: document, file };
  const { configuration, path } = document['plugins'].filter(isObject).find(({ name }) => name === plugin) ?? {};
  if (isObject(configuration)) return { settings: configuration, file };
  if (typeof path !== 'string') throw new UserError(`${file} has neither a configuration nor a path for ${plugin}`);
  const ownFile = resolve(dirname(file), path);
  return { settings: readYaml(ownFile), file: ownFile };
}

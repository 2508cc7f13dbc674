import { badRequest, unsupportedMediaType } from '../errors.ts';
import { checkSize } from '../json-value.ts';
import type { Schema } from '../schema/schema.ts';
import { findDuplicateKeys } from './duplicate-keys.ts';
import { decodeText, parseJson } from './json.ts';
import { decodeProtobuf, PROTOBUF_TYPE } from './protobuf.ts';
import { parseYaml } from './yaml.ts';

/**
 * Reads a request's body, which may also be a patch, into a JSON value that `normalize` has yet to check.
 * Keys given twice are looked for only when there is a list to push the complaints to.
 */
export function decodeBody(
  bytes: Uint8Array,
  contentType: string,
  schema: Schema,
  duplicateFields?: string[],
): unknown {
  const mediaType = contentType.replace(/;.*/, '').trim().toLowerCase() || 'application/json';
  const hasProtobuf = schema.type === 'object' && !schema.custom;
  if (mediaType === PROTOBUF_TYPE && hasProtobuf) return reading('protobuf', () => decodeProtobuf(schema, bytes));
  if (/^application\/(.+\+)?json$/.test(mediaType)) {
    return reading('JSON', () => readJson(decodeText(bytes), duplicateFields));
  }
  if (/^application\/(.+\+)?yaml$/.test(mediaType)) {
    return reading('YAML', () => readYaml(decodeText(bytes), duplicateFields));
  }
  const accepted = `application/json, application/yaml${hasProtobuf ? `, ${PROTOBUF_TYPE}` : ''}`;
  throw unsupportedMediaType(
    `the body of the request was in an unknown format - accepted media types include: ${accepted}`,
  );
}

function readJson(text: string, duplicateFields: string[] | undefined): unknown {
  const value = parseJson(text);
  duplicateFields?.push(...findDuplicateKeys(text).map((path) => `duplicate field "${path}"`));
  return value;
}

function readYaml(text: string, duplicateFields: string[] | undefined): unknown {
  // Server-side apply's media type says YAML, but nearly every client sends JSON, which reads much faster.
  try {
    if (text.startsWith('{')) return readJson(text, duplicateFields);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  return parseYaml(text, duplicateFields);
}

function reading(format: string, read: () => unknown): unknown {
  let value: unknown;
  try {
    value = read();
  } catch (error) {
    // Parsers go on to quote the text around the fault, which may be a Secret's content.
    const cause = (error instanceof Error ? error.message : String(error)).replace(/(\n|, (\.\.\.)?")[^]*/, '');
    throw badRequest(`cannot read the body as ${format}: ${cause}`);
  }
  checkSize(value);
  return value;
}

// Go clients ask for OpenAPI v2 as protobuf. The numbers are those of the `openapi.v2` package of Google's gnostic.
import protobuf, { type Writer } from 'protobufjs/minimal.js';
import { stringifyJson } from '#api/codec/json';
import { WIRE } from '#api/codec/layout';
import { isObject } from '#api/json-value';
import type { Definition } from './definitions.ts';
import type { DocumentV2, OperationV2, ParameterV2 } from './v2.ts';

/** Fields by number. A list is a repeated field. */
interface Message {
  [number: number]: Value | readonly Value[] | undefined;
}
type Value = string | boolean | Message;

const METHOD_NUMBERS: Record<string, number> = { get: 2, put: 3, post: 4, delete: 5, patch: 8 };

export function encodeDocumentV2({ swagger, info, paths, definitions }: DocumentV2): Buffer {
  const pathItem = (methods: Record<string, OperationV2>): Message =>
    Object.fromEntries(Object.entries(methods).map(([method, each]) => [METHOD_NUMBERS[method], operation(each)]));
  const document = {
    1: swagger,
    2: { 1: info.title, 2: info.version },
    8: { 2: named(paths, pathItem) },
    9: { 1: named(definitions, schema) },
  };
  return Buffer.from(write(protobuf.Writer.create(), document).finish());
}

function operation(source: OperationV2): Message {
  return {
    7: source.consumes,
    8: source.parameters.map((each) => ({ 1: parameter(each) })),
    9: { 1: named(source.responses, (reply) => ({ 1: { 1: reply.description, 2: { 1: schema(reply.schema) } } })) },
    13: extensions(source),
  };
}

function parameter({ name, in: place, required, type, schema: body }: ParameterV2): Message {
  if (body) return { 1: { 2: name, 3: place, 5: schema(body) } };
  return {
    2: place === 'query' ? { 3: { 2: place, 4: name, 6: type } } : { 4: { 1: required, 2: place, 4: name, 5: type } },
  };
}

function schema(source: Definition): Message {
  const { $ref, format, description, required, additionalProperties, type, items, properties } = source;
  return {
    1: $ref,
    2: format,
    4: description,
    19: required,
    21: isObject(additionalProperties) ? { 1: schema(additionalProperties) } : undefined,
    22: type === undefined ? undefined : { 1: type },
    23: isObject(items) ? { 1: schema(items) } : undefined,
    25: properties && { 1: named(properties, schema) },
    31: extensions(source),
  };
}

/** An extension's value travels as YAML, which JSON is. */
function extensions(source: object): Message[] {
  const present = Object.entries(source).filter(([key, value]) => key.startsWith('x-') && value !== undefined);
  return present.map(([key, value]) => ({ 1: key, 2: { 2: stringifyJson(value) } }));
}

function named<T>(map: Record<string, T>, convert: (value: T) => Message): Message[] {
  return Object.entries(map).map(([name, value]) => ({ 1: name, 2: convert(value) }));
}

function write(writer: Writer, message: Message): Writer {
  for (const [key, values] of Object.entries<Message[number]>(message as Record<string, Message[number]>)) {
    const tag = Number(key) << 3;
    for (const value of [values ?? []].flat()) {
      if (typeof value === 'boolean') writer.uint32(tag | WIRE.varint).bool(value);
      else if (typeof value === 'string') writer.uint32(tag | WIRE.delimited).string(value);
      else write(writer.uint32(tag | WIRE.delimited).fork(), value).ldelim();
    }
  }
  return writer;
}

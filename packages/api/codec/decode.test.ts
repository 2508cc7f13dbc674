import fc from 'fast-check';
import { stringify as toYaml } from 'yaml';
import { describe, expect, test } from 'vitest';
import { sameJson } from '../equal.ts';
import { ApiError } from '../errors.ts';
import { normalize } from '../schema/normalize.ts';
import { type Schema, schemaNamed, schemaOf } from '../schema/schema.ts';
import { table } from '../schema/table.ts';
import { decodeBody } from './decode.ts';
import { parseJson, stringifyJson } from './json.ts';
import { encodeProtobuf, PROTOBUF_TYPE } from './protobuf.ts';

const [JSON_TYPE, YAML_TYPE] = ['application/json', 'application/yaml'];
const pod = schemaNamed('Pod');
const decode = (text: string, type: string, duplicates?: string[]) =>
  decodeBody(Buffer.from(text), type, pod, duplicates);
const refusal = (code: number, message: string) =>
  expect.objectContaining({ code, message: expect.stringContaining(message) });

const key = fc.oneof(
  fc.string({ unit: 'grapheme', maxLength: 4 }),
  fc.constantFrom('__proto__', 'constructor', '0', '10'),
);
const hugeInteger = fc.oneof(fc.bigInt(2n ** 53n + 1n, 2n ** 63n - 1n), fc.bigInt(-(2n ** 63n), -(2n ** 53n) - 1n));
const instant = fc
  .date({ min: new Date(0), max: new Date('9999-01-01'), noInvalidDate: true })
  .map((date) => date.toISOString());
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      fc.constant(null),
      fc.boolean(),
      fc.integer(),
      hugeInteger,
      key,
      fc.constantFrom(0.5, 'no', '0644', ':12345678901234567', '"\\'),
    ),
    fc.array(tie('json'), { maxLength: 3 }),
    fc.dictionary(key, tie('json'), { maxKeys: 3 }),
  ),
}));

const SCALARS: Record<string, fc.Arbitrary<unknown>> = {
  string: key,
  bytes: fc.base64String(),
  boolean: fc.boolean(),
  int32: fc.integer(),
  int64: fc.oneof(fc.maxSafeInteger(), hugeInteger),
  double: fc.constantFrom(0, 0.5, -3),
  Quantity: fc.constantFrom('0.5', '1024Mi', 3),
  IntOrString: fc.oneof(fc.integer(), key),
  Time: instant,
  MicroTime: instant.map((time) => time.replace('Z', '123Z')),
  either: fc.constant({ type: 'string' }),
};

/** Any value of the schema. It picks its fields first, since a whole Pod's worth of arbitraries is slow to build. */
function valueOf(schema: Schema, depth = 0): fc.Arbitrary<unknown> {
  if (schema.type === 'list') return fc.array(valueOf(schema.items, depth), { maxLength: 2 });
  if (schema.type !== 'object') return SCALARS[schema.type] ?? fc.dictionary(key, json, { maxKeys: 2 });
  if (schema.others) return fc.dictionary(key, valueOf(schema.others, depth), { maxKeys: 2 });
  const fields = [...schema.fields.values()].filter(({ number }) => number.length > 0);
  return fc
    .shuffledSubarray(fields, { maxLength: Math.min(fields.length, Math.max(0, 7 - depth)) })
    .chain((chosen) =>
      fc.record(Object.fromEntries(chosen.map((field) => [field.name, valueOf(field.schema, depth + 1)]))),
    );
}

test('JSON keeps every value, with every digit of a 64-bit integer', () => {
  fc.assert(
    fc.property(json, (value) => sameJson(parseJson(stringifyJson(value)), value)),
    { numRuns: 500 },
  );
  expect(stringifyJson(parseJson('{"n": 8611686018427387904}'))).toBe('{"n":8611686018427387904}');
});

test('YAML gives what JSON gives', () => {
  const asYaml = (value: unknown) => toYaml({ value }, { version: '1.1', aliasDuplicateObjects: false });
  fc.assert(
    fc.property(json, (value) => sameJson(decode(asYaml(value), YAML_TYPE), { value })),
    { numRuns: 300 },
  );
});

test.each(table.kinds)('a $type is the same after protobuf, and normalizing it again changes nothing', (kind) => {
  const schema = schemaOf(kind);
  const property = fc.property(valueOf(schema), (value) => {
    const object = normalize(schema, { ...(value as object), kind: kind.kind, apiVersion: kind.version });
    const decoded = decodeBody(encodeProtobuf(schema, object), PROTOBUF_TYPE, schema);
    expect(stringifyJson(normalize(schema, decoded))).toBe(stringifyJson(object));
    expect(stringifyJson(normalize(schema, object))).toBe(stringifyJson(object));
  });
  fc.assert(property, { numRuns: 15 });
});

test('a damaged body either reads as an object or is refused with a 400', () => {
  const sample = normalize(pod, {
    kind: 'Pod',
    metadata: { name: 'web', labels: { app: 'web' }, creationTimestamp: '2025-01-02T03:04:05Z' },
    spec: { containers: [{ name: 'web', ports: [{ containerPort: 80 }], resources: { limits: { cpu: '1' } } }] },
  });
  const bodies = [
    [PROTOBUF_TYPE, encodeProtobuf(pod, sample)],
    [JSON_TYPE, JSON.stringify(sample)],
    [YAML_TYPE, toYaml(sample)],
  ] as const;
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
  const property = fc.property(fc.constantFrom(...bodies), damage, ([type, body], edits) => {
    const bytes = Buffer.from(body);
    for (const [at, byte] of edits) bytes[at % bytes.length] = byte;
    try {
      return 'spec' in normalize(pod, decodeBody(bytes, type, pod, []));
    } catch (error) {
      return error instanceof ApiError && error.code === 400;
    }
  });
  fc.assert(property, { numRuns: 2000 });
});

describe('YAML is read as Kubernetes reads it', () => {
  test.each([
    ['a: [yes, "yes", off, ~]', [true, 'yes', false, null]],
    ['a: [0644, 0x10, 1_000, 1e3, 089]', [420, 16, 1000, 1000, 89]],
    ['a: [2025-01-02, 1:30, 1.2.3]', ['2025-01-02', '1:30', '1.2.3']],
    ['b: &b {x: 1}\na: {<<: *b, z: 2}', { x: 1, z: 2 }],
    ['\uFEFF---\r\n\r\na: |\r\n  größe\r\n  二\r\n', 'größe\n二\n'],
    ['{a: flow}', 'flow'],
  ])('%j', (text, a) => expect(decode(text, YAML_TYPE)).toMatchObject({ a }));
});

test('a byte order mark before JSON is ignored', () => {
  expect(decode('\uFEFF{\r\n"a": "é"\r\n}\r\n', `${JSON_TYPE}; charset=utf-8`)).toEqual({ a: 'é' });
});

test('a key that is given twice is reported, and its last value counts', () => {
  const duplicates: string[] = [];
  expect(decode('{"a":[{},{"b":"\\",\\"b\\":","c":1,"\\u0063":2}],"c":3}', JSON_TYPE, duplicates)).toMatchObject({
    a: [{}, { c: 2 }],
  });
  expect(decode('x: 1\nx: 2', YAML_TYPE, duplicates)).toEqual({ x: 2 });
  expect(duplicates).toEqual(['duplicate field "a[1].c"', 'line 2: key "x" already set in map']);
});

describe('a body that would exhaust the server is refused', () => {
  const laughs = Array.from({ length: 30 }, (_, level) => `l${level + 1}: &l${level + 1} [*l${level}, *l${level}]`);
  test.each([
    ['deep JSON', `${'['.repeat(100_000)}12345678901234567${']'.repeat(100_000)}`, JSON_TYPE, 'nested more than'],
    ['deep YAML', `a: ${'['.repeat(100_000)}`, YAML_TYPE, 'nesting'],
    ['aliases that double', ['l0: &l0 lol', ...laughs].join('\n'), YAML_TYPE, 'excessive aliasing'],
    ['an alias of itself', 'a: &a [*a]', YAML_TYPE, 'nested more than'],
  ])('%s', (_, text, type, message) => expect(() => decode(text, type)).toThrow(refusal(400, message)));
});

test("a refusal does not quote the body, which may be a Secret's", () => {
  for (const [text, type] of [
    ['{"password": hunter2}', JSON_TYPE],
    ['password: "hunter2\nx', YAML_TYPE],
  ] as const) {
    expect(() => decode(text, type)).toThrow(
      expect.objectContaining({ code: 400, message: expect.not.stringContaining('hunter2') }),
    );
  }
});

test('an unknown media type is a 415, and protobuf of another kind is a 400', () => {
  expect(() => decode('{}', 'text/plain')).toThrow(refusal(415, 'application/json'));
  const secret = encodeProtobuf(schemaNamed('Secret'), { kind: 'Secret', apiVersion: 'v1' });
  expect(() => decodeBody(secret, PROTOBUF_TYPE, pod)).toThrow(refusal(400, 'holds a Secret'));
});

test('a body with more values than any object needs is a 413', () => {
  expect(() => decode(JSON.stringify(Array(200_000).fill(0)), JSON_TYPE)).toThrow(refusal(413, 'no more than'));
});

test('a long integer is found beside a string of a million escapes', () => {
  const value = ['"'.repeat(1_500_000), 2n ** 62n];
  expect(sameJson(parseJson(stringifyJson(value)), value)).toBe(true);
});

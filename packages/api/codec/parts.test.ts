import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonText } from './json.ts';
import { metadataOf, parseAroundFieldSets, parseWithoutManagedFields, upToMetadata } from './parts.ts';

const text = fc.string({ unit: fc.constantFrom('"', '\\', '[', ']', '}', ',"managedFields":[', 'é', 'a') });
const list = fc.array(fc.record({ manager: text, fieldsV1: fc.dictionary(text, fc.array(fc.array(text))) }));
const metadata = fc.record(
  { name: text, labels: fc.dictionary(text, text), managedFields: list },
  { requiredKeys: [] },
);

test("only the object's own managedFields are left out, whatever its strings and templates hold", () => {
  fc.assert(
    fc.property(fc.record({ metadata }), metadata, fc.record({ metadata }), (early, own, late) => {
      for (const object of [
        { metadata: own, late },
        { early, metadata: own, late },
      ]) {
        const expected = JSON.stringify({ ...object, metadata: { ...own, managedFields: undefined } });
        expect(JSON.stringify(parseWithoutManagedFields(Buffer.from(JSON.stringify(object))))).toBe(expected);
      }
    }),
  );
});

test("only the object's own sets of fields stay text, and nothing is lost", () => {
  const asValue = (_, value) => (value instanceof JsonText ? JSON.parse(value.text) : value);
  fc.assert(
    fc.property(metadata, fc.option(fc.record({ metadata })), (own, template) => {
      const json = JSON.stringify({ metadata: own, template });
      const parsed: any = parseAroundFieldSets(Buffer.from(json));
      expect(JSON.stringify(parsed, asValue)).toBe(json);
      expect(JSON.stringify(parsed.template)).toBe(JSON.stringify(template));
      const spared = (parsed.metadata.managedFields ?? []).filter(({ fieldsV1 }) => fieldsV1 instanceof JsonText);
      expect(spared).toHaveLength(template?.metadata.managedFields?.length ? 0 : (own.managedFields?.length ?? 0));
    }),
  );
});

test('an object is cut right after its metadata', () => {
  fc.assert(
    fc.property(metadata, text, (own, data) => {
      const head = { kind: 'ConfigMap', apiVersion: 'v1', metadata: own };
      expect(upToMetadata(Buffer.from(JSON.stringify({ ...head, data }))).toString()).toBe(JSON.stringify(head));
    }),
  );
});

test('the metadata is found however long it is, and wherever it stands', () => {
  fc.assert(
    fc.property(metadata, fc.integer({ min: 8050, max: 8200 }), text, (some, length, data) => {
      const own = { uid: 'x'.repeat(length), ...some };
      for (const object of [
        { kind: 'ConfigMap', apiVersion: 'v1', metadata: own, data },
        { data, metadata: own },
      ]) {
        expect(metadataOf(Buffer.from(JSON.stringify(object))).toString()).toBe(JSON.stringify(own));
      }
    }),
  );
});

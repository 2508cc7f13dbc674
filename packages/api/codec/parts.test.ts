import fc from 'fast-check';
import { expect, test } from 'vitest';
import { metadataOf, parseWithoutManagedFields, upToMetadata } from './parts.ts';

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

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseWithoutManagedFields } from './managed-fields.ts';

const text = fc.string({ unit: fc.constantFrom('"', '\\', '[', ']', ',"managedFields":[', 'é', 'a') });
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

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Cache } from './cache.ts';

const name = fc.constantFrom('a', 'b', 'c');
const draft = fc.record({ name, uid: fc.constantFrom('1', '2'), colour: fc.constantFrom('red', 'blue') });

test('through any relists, listeners and indexes agree with the cache', () => {
  fc.assert(
    fc.property(fc.array(fc.uniqueArray(draft, { selector: (each) => each.name })), (relists) => {
      const cache = new Cache<any>();
      const byColour = cache.index((object) => [object.colour]);
      const heard = new Map();
      cache.onChange((now, before) => {
        if (now && before) expect(now.metadata.uid).toBe(before.metadata.uid);
        expect(heard.get((now ?? before).metadata.name)).toBe(before);
        if (now) heard.set(now.metadata.name, now);
        else heard.delete(before.metadata.name);
      });
      for (const drafts of relists) {
        cache.replace(
          drafts.map(({ name, uid, colour }) => ({ metadata: { name, uid, resourceVersion: uid + colour }, colour })),
        );
        expect(new Set(heard.values())).toEqual(new Set(cache.list()));
        expect(new Set(byColour('red'))).toEqual(new Set(cache.list().filter(({ colour }) => colour === 'red')));
      }
    }),
  );
});

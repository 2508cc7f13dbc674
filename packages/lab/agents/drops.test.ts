import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cutsOf } from '../supervisor/link-faults.ts';
import { dropsAt, type End } from './drops.ts';

const ends: End[] = ['control', 'a', 'b', 'c'].map((name, index) => ({
  name,
  address: `192.0.2.${index + 1}`,
  hasAgent: name !== 'control',
}));
const names = fc.constantFrom(...ends.map(({ name }) => name));

test('a packet that a fault covers is dropped at exactly one end, and no other packet is', () => {
  fc.assert(
    fc.property(names, fc.uniqueArray(names), fc.boolean(), (target, named, oneWay) => {
      const peers = named.filter((peer) => peer !== target);
      const cuts = cutsOf({ action: 'partition', target, peers, oneWay });
      const isPeer = ({ name }: End) => peers.length === 0 || peers.includes(name);
      const count = (at: End, direction: string, { address }: End) =>
        at.hasAgent
          ? dropsAt(at, ends, cuts).filter((one) => one.direction === direction && one.peer === address).length
          : 0;
      for (const from of ends) {
        for (const to of ends) {
          const isCut = (from.name === target && isPeer(to)) || (!oneWay && to.name === target && isPeer(from));
          expect(count(from, 'out', to) + count(to, 'in', from)).toBe(from !== to && isCut ? 1 : 0);
        }
      }
    }),
  );
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FIRST_CONTACT_GRACE_MS, Liveness, type Verdict } from './liveness.ts';
import { trustedMs } from './monitor.ts';

const LEASE_MS = 2000;
const BEAT_MS = 250;
const ALL = ['a', 'b', 'c'];

function cluster(heardAtFirst = ALL) {
  const everLost = new Set<string>();
  const liveness = new Liveness((name, verdict) => {
    if (verdict === 'lost') everLost.add(name);
  });
  for (const name of ALL) liveness.track(name, LEASE_MS);
  function pass(durationMs: number, speaking: string[]): Verdict[] {
    for (let atMs = 0; atMs < durationMs; atMs += BEAT_MS) {
      for (const name of speaking) liveness.hear(name);
      liveness.advance(BEAT_MS);
    }
    return ALL.map((name) => liveness.verdictOn(name));
  }
  pass(BEAT_MS, heardAtFirst);
  return { liveness, pass, everLost };
}

test('nodes are lost when their lease has run out and not before, even two of three', () => {
  const { pass } = cluster();
  expect(pass(LEASE_MS - BEAT_MS, ['a'])).toEqual(['alive', 'alive', 'alive']);
  expect(pass(BEAT_MS, ['a'])).toEqual(['alive', 'lost', 'lost']);
  expect(pass(BEAT_MS, ['a', 'b'])).toEqual(['alive', 'alive', 'lost']);
});

test('nodes that fall silent within a renewal of each other are never lost, nor when they come back one by one', () => {
  fc.assert(
    fc.property(
      fc.nat(2),
      fc.integer({ min: 12, max: 60 }),
      fc.nat(FIRST_CONTACT_GRACE_MS / BEAT_MS),
      (apart, dark, straggle) => {
        const { pass, everLost } = cluster();
        pass(apart * BEAT_MS, ['a']);
        expect(pass(dark * BEAT_MS, [])).toEqual(['blackout', 'blackout', 'blackout']);
        pass(straggle * BEAT_MS, ['b']);
        pass(LEASE_MS, ALL);
        expect([...everLost]).toEqual([]);
      },
    ),
  );
});

test('a node that stays away after a blackout is lost in the end', () => {
  const { pass } = cluster();
  pass(10 * LEASE_MS, []);
  expect(pass(LEASE_MS + FIRST_CONTACT_GRACE_MS, ['a', 'b'])).toEqual(['alive', 'alive', 'lost']);
});

test('a gap gives every node a whole lease again, and a lost node stays lost', () => {
  const { liveness, pass } = cluster();
  pass(BEAT_MS, ['a', 'b']);
  pass(LEASE_MS - BEAT_MS, ['a']);
  liveness.restartClocks();
  expect(pass(LEASE_MS - BEAT_MS, ['a'])).toEqual(['alive', 'alive', 'lost']);
});

test('a node that a new controller has never heard gets longer', () => {
  const { pass } = cluster([]);
  expect(pass(LEASE_MS, ['a', 'b'])[2]).toBe('unproven');
  expect(pass(FIRST_CONTACT_GRACE_MS, ['a', 'b'])[2]).toBe('lost');
});

test('a node that renews within every lease is never lost, whatever the others do', () => {
  const rounds = fc.array(fc.tuple(fc.nat(LEASE_MS / BEAT_MS - 1), fc.subarray(['b', 'c']), fc.boolean()));
  fc.assert(
    fc.property(rounds, (plays) => {
      const { liveness, pass } = cluster();
      for (const [quiet, others, gap] of plays) {
        if (gap) liveness.restartClocks();
        expect(pass(quiet * BEAT_MS, others)[0]).toBe('alive');
        pass(BEAT_MS, ['a']);
      }
    }),
  );
});

test('no node is overdue while all renew in time, and each is long before it can be lost', () => {
  fc.assert(
    fc.property(fc.subarray(ALL, { maxLength: 2 }), (speaking) => {
      const { liveness, pass } = cluster();
      for (let renewals = 0; renewals < 4; renewals++) {
        expect(liveness.isAnyOverdue(BEAT_MS)).toBe(false);
        pass(BEAT_MS, []);
        pass(BEAT_MS, ALL);
      }
      pass(LEASE_MS / 4, speaking);
      for (const name of speaking) liveness.hear(name);
      expect(liveness.isAnyOverdue(BEAT_MS)).toBe(true);
    }),
  );
});

test('the later a heartbeat is, the less of its time counts as silence', () => {
  expect([255, 350, 900, 1300].map((tookMs) => trustedMs(250, tookMs))).toEqual([255, 150, 125, undefined]);
});

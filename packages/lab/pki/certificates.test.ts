import { createPrivateKey, X509Certificate } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { generateKey, issue, selfSign, signerOf } from './certificates.ts';

const NOW_MS = Date.UTC(2030, 0, 2);
const signer = signerOf('ca', generateKey());
const authority = new X509Certificate(selfSign(signer, NOW_MS));

test('a certificate says who its holder is and where, and cannot sign others', () => {
  const identity = {
    user: 'system:node:a',
    groups: ['system:nodes'],
    usages: ['server'],
    names: ['a', '10.0.0.1'],
  } as const;
  const { certificate, key } = issue(signer, identity, NOW_MS);
  const parsed = new X509Certificate(certificate);
  expect(parsed.subject).toBe('O=system:nodes\nCN=system:node:a');
  expect(parsed.subjectAltName).toBe('DNS:a, IP Address:10.0.0.1');
  expect(parsed.keyUsage).toEqual(['1.3.6.1.5.5.7.3.1']);
  expect(parsed.checkPrivateKey(createPrivateKey(key))).toBe(true);
  expect([parsed.ca, authority.ca]).toEqual([false, true]);
});

test('OpenSSL accepts a certificate of any size and date as its signer’s', () => {
  const names = fc.array(fc.domain(), { maxLength: 30 });
  const seconds = fc.integer({ min: Date.UTC(2020, 0) / 1000, max: Date.UTC(2060, 0) / 1000 });
  fc.assert(
    fc.property(names, seconds, (names, seconds) => {
      const { certificate } = issue(signer, { user: 'u', usages: ['client'], names }, seconds * 1000);
      const parsed = new X509Certificate(certificate);
      expect(parsed.checkIssued(authority) && parsed.verify(authority.publicKey)).toBe(true);
      expect(Date.parse(parsed.validFrom)).toBe((seconds - 86_400) * 1000);
      expect(Date.parse(parsed.validTo)).toBe((seconds + 3650 * 86_400) * 1000);
    }),
  );
});

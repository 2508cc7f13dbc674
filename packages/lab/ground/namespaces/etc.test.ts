import { expect, test } from 'vitest';
import { reachableResolvers } from './etc.ts';

test("a host is given no name server on the machine's loopback", () => {
  const stub = 'nameserver 127.0.0.53\nsearch lan\n';
  expect(reachableResolvers([stub, 'nameserver ::1\nnameserver 192.0.2.1\n'])).toBe('nameserver 192.0.2.1\n');
  expect(reachableResolvers([stub])).toBe('');
});

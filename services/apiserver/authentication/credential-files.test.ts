import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { tokenFile } from './credential-files.ts';

const folder = mkdtempSync(join(tmpdir(), 'pinnace-tokens-'));
const path = join(folder, 'tokens.csv');
afterAll(() => rmSync(folder, { recursive: true }));

function load(text: string) {
  writeFileSync(path, text);
  return tokenFile({ 'token-auth-file': path, 'basic-auth-file': undefined });
}

test.each([
  ['a clean file', 'secret,zoë,1,"a,b"\nother,bob,2\n'],
  ['CRLF', 'secret,zoë,1,"a,b"\r\nother,bob,2\r\n'],
  ['a byte order mark', '\uFEFFsecret,zoë,1,"a,b"'],
  ['blank lines and comments', '\n  \n# tokens\nsecret,zoë,1,"a,b"\n\n'],
  ['spaces', 'secret, zoë, 1, "a, b" '],
  ["a spreadsheet's empty cells", '"secret","zoë","1","a,b",,\n,,,,,\n'],
])('%s gives the same user', (_, text) => {
  expect(load(text)?.('secret', [])).toEqual({
    user: { name: 'zoë', uid: '1', groups: ['a', 'b', 'system:authenticated'] },
  });
});

test.each([
  'hunter22,bob',
  ',bob,2',
  'hunter22,bob,2,a,b',
  'hunter22,bob,2,"a',
  'first,bob,2',
  'token,user,uid',
  'hunter22;bob;2',
])('the line %s stops start-up with its number, and without its secret', (line) => {
  const start = () => load(`first,ann,1\r\n\r\n${line}\r\n`);
  expect(start).toThrow(`${path}, line 3: `);
  expect(start).not.toThrow(/hunter22/);
});

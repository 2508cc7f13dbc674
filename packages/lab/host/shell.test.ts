import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shellWord } from './shell.ts';

test('a shell reads any text back as it was', () => {
  const texts = [...fc.sample(fc.string(), 300), "it's", '$(id)', '`id`', '\n', '~', '*'];
  const printed = execFileSync('sh', ['-c', `printf '%s\\0' ${texts.map(shellWord).join(' ')}`], { encoding: 'utf8' });
  expect(printed.split('\0').slice(0, -1)).toEqual(texts);
});

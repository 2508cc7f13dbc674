import fc from 'fast-check';
import { appendFileSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { deferred } from '#process/deferred';
import { LogDecoder } from './format.ts';
import { type LogSelection, readLog } from './reader.ts';
import { rotateLog } from './rotation.ts';

const record = (second: number, tag: string, line: string) => `2030-01-01T00:00:0${second}.5Z stdout ${tag} ${line}\n`;
const LOG =
  record(1, 'F', 'one') + record(2, 'P', 'tw') + record(2, 'F', 'o') + record(3, 'F', '') + record(4, 'F', 'four');

function logFile(content: string) {
  const folder = mkdtempSync(join(tmpdir(), 'log-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, '0.log'), content);
  return join(folder, '0.log');
}

test.each<[LogSelection, string]>([
  [{}, 'one\ntwo\n\nfour\n'],
  [{ tailLines: 2 }, '\nfour\n'],
  [{ tailLines: 0 }, ''],
  [{ tailLines: 99, limitBytes: 5 }, 'one\nt'],
  [{ sinceMs: Date.parse('2030-01-01T00:00:04Z') }, 'four\n'],
  [{ timestamps: true, limitBytes: 70 }, '2030-01-01T00:00:01.500000000Z one\n2030-01-01T00:00:02.500000000Z two\n'],
])('%j selects %j, and never a record that is still being written', async (selection, expected) => {
  expect(await text(readLog(logFile(`${LOG}2030-01-01T00:00:05Z stdout F ha`), selection))).toBe(expected);
});

test('a tail is no longer than was asked, though the log grows while it is read', async () => {
  const path = logFile(LOG);
  let growing = setImmediate(function grow() {
    appendFileSync(path, record(5, 'F', 'more'));
    growing = setImmediate(grow);
  });
  onTestFinished(() => clearImmediate(growing));
  expect(await text(readLog(path, { tailLines: 1 }))).toMatch(/^(four|more)\n$/);
});

test('the text does not depend on where the reads end', () => {
  fc.assert(
    fc.property(fc.array(fc.string({ unit: 'grapheme' })), fc.integer({ min: 1, max: 99 }), (lines, size) => {
      const bytes = Buffer.from(lines.map((line) => record(1, 'F', line)).join(''));
      const [decoder, pieces] = [new LogDecoder({}), [] as Buffer[]];
      for (let at = 0; at < bytes.length; at += size) pieces.push(decoder.decode(bytes.subarray(at, at + size)));
      expect(Buffer.concat(pieces).toString()).toBe(lines.map((line) => `${line}\n`).join(''));
    }),
  );
});

test('a follower crosses a rotation and reads to the very end', async () => {
  const [path, exit] = [logFile(record(1, 'F', 'old')), deferred()];
  const log = readLog(path, { followUntil: exit.promise });
  expect(String((await log.next()).value)).toBe('old\n');
  await rotateLog(path, { maxBytes: 1, maxFiles: 2 }, async () => {
    appendFileSync(`${path}.1`, record(2, 'F', 'late'));
    writeFileSync(path, record(3, 'F', 'new'));
  });
  exit.resolve();
  expect(await text(log)).toBe('late\nnew\n');
});

test('rotation keeps no more files than it may', async () => {
  const path = logFile(LOG);
  for (let round = 0; round < 5; round++)
    await rotateLog(path, { maxBytes: 1, maxFiles: 3 }, async () => writeFileSync(path, LOG));
  expect(readdirSync(join(path, '..'))).toEqual(['0.log', '0.log.1', '0.log.2']);
});

import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { BATCH_SIZE, planBatches } from './batches.ts';
import { type Report, verdictsOf } from './report.ts';
import { Results } from './results.ts';
import { summarize } from './summary.ts';

test('every test is in one batch, and one that needs a lab to itself shares none', () => {
  const tags = fc.array(fc.constantFrom('', '[Slow]', '[Serial]', '[Disruptive]', '[Serial] [Slow]'), {
    size: 'medium',
  });
  fc.assert(
    fc.property(tags, fc.integer({ min: 1, max: 30 }), (drawn, workers) => {
      const names = drawn.map((tag, index) => `test ${index} ${tag}`);
      const { parallel, serial } = planBatches(names, workers);
      expect([...parallel, ...serial].flat().sort()).toEqual(names.toSorted());
      expect(parallel.flat().join()).not.toMatch(/Serial|Disruptive/);
      expect(parallel.filter(({ length }) => length === 0 || length > BATCH_SIZE)).toEqual([]);
    }),
  );
});

const spec = (text: string, State: string) => ({
  ContainerHierarchyTexts: ['[sig-a]'],
  LeafNodeType: 'It',
  LeafNodeText: text,
  State,
  RunTime: 2e9,
  ...(State === 'timedout' && { Failure: { Message: 'too slow', Location: {} } }),
});
const report: Report = [{ SpecReports: [spec('one', 'passed'), spec('two', 'skipped'), spec('three', 'timedout')] }];
const names = ['[sig-a] one', '[sig-a] two', '[sig-a] three', '[sig-b] four'];

test('a test that was skipped, timed out or never reported counts as failed', () => {
  const { text, allPassed } = summarize(names, new Map(verdictsOf(report, names).map((one) => [one.name, one])));
  expect(allPassed).toBe(false);
  expect(text.split('\n').slice(2)).toEqual([
    '| sig-a | 1 | 3 |',
    '| sig-b | 0 | 1 |',
    '| All | 1 | 4 |',
    '',
    'skipped: [sig-a] two',
    'timedout: [sig-a] three',
    'not run: [sig-b] four',
  ]);
});

test("a resumed run keeps the verdicts and the failures' text, and a new one neither", () => {
  const folder = mkdtempSync(join(tmpdir(), 'pinnace-results-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const first = new Results(folder, { resume: false });
  for (const verdict of verdictsOf(report, names)) first.record(verdict, 'suite.log');

  expect(new Results(folder, { resume: true }).verdicts).toEqual(first.verdicts);
  expect(readFileSync(join(first.failures, 'sig-a-three.txt'), 'utf8')).toContain('too slow');
  expect(new Results(folder, { resume: false }).verdicts.size).toBe(0);
  expect(readdirSync(first.failures)).toEqual([]);
});

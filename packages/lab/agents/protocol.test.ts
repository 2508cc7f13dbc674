import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseReport } from './protocol.ts';

const report = { address: '192.0.2.1', power: 'on', processes: [{ name: 'kubelet', pid: 7, state: 'running' }] };

test("a report loses its pids, which are another machine's", () => {
  expect(parseReport(JSON.stringify(report))).toEqual({
    ...report,
    processes: [{ ...report.processes[0], pid: null }],
  });
});

test.each([
  { address: '192.0.2.1 accept' },
  { address: ['192.0.2.1'] },
  { power: 'unreachable' },
  { bootId: {} },
  { processes: [null] },
  { processes: [{ name: 'sshd', state: 'running' }] },
  { answer: { id: 1, error: 1 } },
])('a report with %j is refused', (change) => {
  expect(parseReport(JSON.stringify({ ...report, ...change }))).toBeUndefined();
});

test('what is no report is refused, and never throws', () => {
  fc.assert(fc.property(fc.oneof(fc.json(), fc.string()), (text) => parseReport(text) === undefined));
});

import { expect, test } from 'vitest';
import { htmlReport, junitReport } from './reports.ts';
import { judgeTraffic, longestOutageMs } from './verdict.ts';

/** One request each 100 ms: `x` failed. */
const requests = (pattern: string) =>
  pattern.split('').map((mark, index) => ({ atMs: index * 100, error: mark === 'x' ? 'refused' : undefined }));

test.each([
  ['....', 0],
  ['.x.xx.', 200],
  ['.x.xxx', 300],
])('the longest outage of %s is %i ms', (pattern, expected) => {
  expect(longestOutageMs(requests(pattern), pattern.length * 100)).toBe(expected);
});

test.each([
  ['...x', [true, true]],
  ['x.x.', [false, true]],
  ['......xx', [true, false]],
  ['', [false, false]],
])('at most a quarter fail, for at most 100 ms: %j', (pattern, expected) => {
  const checks = judgeTraffic(
    { maxErrorPercent: 25, maxOutageMs: 100 },
    'web',
    requests(pattern),
    pattern.length * 100,
  );
  expect(checks.map(({ passed }) => passed)).toEqual(expected);
});

test.each([htmlReport, junitReport])("a report shows the user's text as text", (render) => {
  const text = '"><script>\u001B';
  const checks = [{ name: text, passed: false, found: text }];
  const rest = {
    faults: [{ atMs: 0, message: text }],
    readyPods: [],
    traffic: [{ name: text, requests: requests('.x') }],
  };
  const rendered = render({ name: text, seed: 1, passed: false, durationMs: 200, checks, ...rest });
  expect(rendered).toContain('&#60;script');
  expect(['<script', '\u001B', 'NaN'].filter((raw) => rendered.includes(raw))).toEqual([]);
});
